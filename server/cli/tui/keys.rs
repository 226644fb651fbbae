//! What each key does.

use std::time::Instant;

use anyhow::Result;
use margent_protocol::{CompleteParams, ConfigureParams, Empty, HistoryParams, Mode, ReviewAction};
use ratatui::crossterm::event::KeyCode::*;
use ratatui::crossterm::event::{Event, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};

use super::app::{App, Focus};
use super::palette::{self, Action, Menu, Palette};
use super::screen::Effect;

const WHEEL_ROWS: isize = 3;
const LEAVE_HINT: &str = "Ctrl+C again to leave";

impl App {
    pub async fn on_terminal(&mut self, event: Event) -> Result<()> {
        if let (Focus::Arming(since), Event::Key(_) | Event::Paste(_)) = (&mut self.focus, &event) {
            *since = Instant::now();
        }
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.on_key(key).await?,
            Event::Paste(text) if let Some(palette) = &mut self.palette => palette.query += text.trim(),
            Event::Paste(text) => {
                self.composer.insert(&text);
                if !matches!(self.focus, Focus::Reason { .. }) {
                    self.focus = Focus::Composer;
                }
            }
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => self.scroll(Some(mouse.row), |_| -WHEEL_ROWS).await?,
                MouseEventKind::ScrollDown => self.scroll(Some(mouse.row), |_| WHEEL_ROWS).await?,
                MouseEventKind::Down(MouseButton::Left) => self.transcript.toggle(mouse.row.into()),
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    async fn on_key(&mut self, key: KeyEvent) -> Result<()> {
        // Windows reports AltGr as Ctrl with Alt.
        let control = key.modifiers == KeyModifiers::CONTROL;
        let reasoning = matches!(self.focus, Focus::Reason { .. });
        let (hint, at_question) = (self.hint.take(), self.at_question());
        match key.code {
            F(12) if cfg!(debug_assertions) => panic!("asked for, with F12 in a debug build"),
            Char('z') if control => self.effects.push(Effect::Suspend),
            Char('l') if control => self.effects.push(Effect::Repaint),
            _ if self.palette.is_some() => self.in_palette(key, control)?,
            Char('k') if control && !reasoning => self.open(Menu::Root),
            Char('o') if control => self.transcript.toggle_all(),
            Char('g') if control => {
                self.action.take().into_iter().for_each(|action| self.send(action.prompt))
            }
            Char('d') if control && self.composer.area.is_empty() => self.leaving = true,
            Char('c') if control && !self.composer.area.is_empty() => _ = self.composer.take(),
            Char('c') if control && hint == Some(LEAVE_HINT) => self.leaving = true,
            Char('c') if control && self.status.activity.is_none() => self.hint = Some(LEAVE_HINT),
            Char('c') if control => self.cancel().await?,
            Esc if self.composer.completions.take().is_some() => {}
            Esc if matches!(self.focus, Focus::Held(..)) => self.focus = Focus::Question,
            Esc if reasoning => _ = self.end_reason(),
            Esc => self.cancel().await?,
            PageUp => self.scroll(None, |page| -page).await?,
            PageDown => self.scroll(None, |page| page).await?,
            BackTab => {
                let mode = match self.status.mode {
                    Mode::Ask => Mode::Edits,
                    Mode::Edits => Mode::Plan,
                    _ => Mode::Ask,
                };
                let params = ConfigureParams {
                    session_id: self.session.clone(),
                    mode: Some(mode),
                    ..Default::default()
                };
                self.status = self.service.configure(params).await?;
            }
            Tab if self.composer.completions.is_none() && !self.questions.is_empty() && !reasoning => {
                self.focus = if at_question { Focus::Composer } else { Focus::Question }
            }
            _ if at_question && key.modifiers.difference(KeyModifiers::SHIFT).is_empty() => {
                self.in_question(key.code).await?
            }
            _ if at_question => {}
            _ => self.in_composer(key, control).await?,
        }
        Ok(())
    }

    async fn cancel(&mut self) -> Result<()> {
        // What was queued would be stored and never answered.
        while let Some(text) = self.service.unqueue(self.reference()).await?.text {
            self.composer.set([text, self.composer.text()].join("\n").trim_end());
        }
        self.service.cancel(self.reference()).await.map(drop)
    }

    /// `rows` gets the size of a page. Keys move a question's text as far as it goes, and then the transcript.
    async fn scroll(&mut self, mouse_row: Option<u16>, rows: impl Fn(isize) -> isize) -> Result<()> {
        let on_question =
            mouse_row.map_or(self.transcript.follows(), |row| !self.transcript.covers(row.into()));
        let asked = self.questions.get_mut(self.current).filter(|_| on_question);
        if !asked.is_some_and(|asked| asked.scroll(rows(asked.page())))
            && self.transcript.scroll(rows(self.transcript.page()))
            && let Some(before) = self.before
        {
            let page =
                self.service.history(HistoryParams { session_id: self.session.clone(), before }).await?;
            self.before = page.before;
            self.transcript.prepend(page.events);
        }
        Ok(())
    }

    async fn in_composer(&mut self, key: KeyEvent, control: bool) -> Result<()> {
        let (composer, before) = (&mut self.composer, self.focus.clone());
        let key = match key.code {
            Char('p') if control => Up.into(),
            Char('n') if control => Down.into(),
            _ => key,
        };
        match key.code {
            Char('j') if control => composer.insert("\n"),
            Enter if !key.modifiers.is_empty() => composer.insert("\n"),
            Tab | Enter if composer.complete() => {}
            Tab => return Ok(()),
            Enter if let Focus::Reason { about_hunk, .. } = before => {
                let reason = Some(self.end_reason());
                return match about_hunk {
                    true => self.step(ReviewAction::Comment, reason).await,
                    false => self.refuse(reason).await,
                };
            }
            Enter if composer.text().trim().is_empty() || matches!(before, Focus::Arming(_)) => {}
            Enter => {
                let text = composer.take();
                self.send(text.trim_end().to_owned());
            }
            Up if key.modifiers == KeyModifiers::ALT => {
                if let Some(text) = self.service.unqueue(self.reference()).await?.text {
                    self.composer.insert(&text);
                }
            }
            Up | Down => {
                let up = key.code == Up;
                if let Some((completions, chosen)) = &mut composer.completions {
                    *chosen = step_round(*chosen, up, completions.items.len());
                } else if !composer.move_row(up) {
                    if composer.history.is_none() {
                        composer.history = Some(self.service.input_history(Empty {}).await?.inputs);
                    }
                    composer.recall(up);
                }
                return Ok(());
            }
            Char('u') if control => _ = composer.area.delete_line_by_head(),
            Char(c) if key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT) && cfg!(windows) => {
                composer.area.insert_char(c)
            }
            _ => _ = composer.area.input(key),
        }
        self.offer_completions();
        Ok(())
    }

    fn offer_completions(&mut self) {
        let (text, service) = (self.composer.before_cursor(), self.service.clone());
        // Until the new ones come, the old ones cannot be taken, since their prefix no longer fits.
        if !text.starts_with('/') && !text.contains('@') || matches!(self.focus, Focus::Reason { .. }) {
            return self.composer.completions = None;
        }
        let params = CompleteParams { text: text.clone() };
        self.later(async move { service.complete(params).await }, move |app, found| {
            if app.composer.before_cursor() == text {
                app.composer.completions =
                    found.ok().filter(|found| !found.items.is_empty()).map(|found| (found, 0));
            }
        });
    }

    fn open(&mut self, menu: Menu) {
        self.palette = Some(Palette { menu, query: String::new(), choices: None, chosen: 0 });
        let current = palette::current(menu, self);
        self.later(
            palette::choices(menu, self.service.clone(), self.session.clone()),
            move |app, choices| {
                let mut choices = app.report(choices).unwrap_or_default();
                choices
                    .iter_mut()
                    .filter(|choice| choice.label == current)
                    .for_each(|choice| choice.detail = format!("current  {}", choice.detail));
                if let Some(palette) = app.palette.as_mut().filter(|palette| palette.menu == menu) {
                    palette.choices = Some(choices);
                }
            },
        );
    }

    fn in_palette(&mut self, key: KeyEvent, control: bool) -> Result<()> {
        let Some(palette) = &mut self.palette else { return Ok(()) };
        let matches = palette.matches();
        let (count, chosen) =
            (matches.len(), matches.get(palette.chosen).map(|choice| choice.action.clone()));
        match (key.code, chosen) {
            (Esc, _) if palette.menu != Menu::Root => self.open(Menu::Root),
            (Esc, _) => self.palette = None,
            (Char('c' | 'k' | 'd'), _) if control => self.palette = None,
            (Up | Down, _) => palette.chosen = step_round(palette.chosen, key.code == Up, count),
            (Backspace, _) => {
                palette.query.pop();
                palette.chosen = 0;
            }
            (Char(c), _) if !control => {
                palette.query.push(c);
                palette.chosen = 0;
            }
            (Enter, Some(action)) => {
                self.palette = None;
                match action {
                    Action::Open(menu) => self.open(menu),
                    Action::Send(text) => self.send(text),
                    Action::Insert(text) => self.composer.set(&(text + &self.composer.text())),
                    Action::Theme(name) => self.choose_theme(name)?,
                    Action::CopyReply => {
                        let reply = self.transcript.last_reply();
                        self.hint = Some(if reply.is_some() { "Copied" } else { "There is no reply yet" });
                        self.effects.extend(reply.map(Effect::Copy));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn step_round(place: usize, back: bool, count: usize) -> usize {
    (place + if back { count.saturating_sub(1) } else { 1 }) % count.max(1)
}
