//! What each key does.

use std::time::Instant;

use anyhow::Result;
use margent_protocol::{
    CompleteParams, ConfigureParams, ConfirmParams, Decision, Empty, HistoryParams, Level, Mode,
    ReviewAction, ReviewAllParams, ReviewParams, Side,
};
use ratatui::crossterm::event::KeyCode::*;
use ratatui::crossterm::event::{Event, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind};

use super::app::{App, Focus};
use super::palette::{self, Action, Menu, Palette};
use super::screen::Effect;

const WHEEL_ROWS: isize = 3;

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
                MouseEventKind::ScrollUp => self.scroll(|_| -WHEEL_ROWS).await?,
                MouseEventKind::ScrollDown => self.scroll(|_| WHEEL_ROWS).await?,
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
        match key.code {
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
            Char('c') if control && self.status.activity.is_none() => self.leaving = true,
            Char('c') if control => _ = self.service.cancel(self.reference()).await?,
            Esc if self.composer.completions.take().is_some() => {}
            Esc if reasoning => _ = self.end_reason(),
            Esc => _ = self.service.cancel(self.reference()).await?,
            PageUp => self.scroll(|page| -page).await?,
            PageDown => self.scroll(|page| page).await?,
            BackTab => {
                let mode = match self.status.mode {
                    Mode::Ask => Mode::Edits,
                    Mode::Edits => Mode::Plan,
                    _ => Mode::Ask,
                };
                let params = ConfigureParams {
                    session_id: self.session.clone(),
                    mode: Some(mode),
                    model: None,
                    effort: None,
                };
                self.status = self.service.configure(params).await?;
            }
            Tab if self.composer.completions.is_none() && !self.questions.is_empty() && !reasoning => {
                self.focus = if self.focus == Focus::Question { Focus::Composer } else { Focus::Question }
            }
            _ if self.focus == Focus::Question
                && key.modifiers.difference(KeyModifiers::SHIFT).is_empty() =>
            {
                self.in_question(key).await?
            }
            _ if self.focus == Focus::Question => {}
            _ => self.in_composer(key, control).await?,
        }
        Ok(())
    }

    /// `rows` gets the size of a page.
    async fn scroll(&mut self, rows: impl Fn(isize) -> isize) -> Result<()> {
        if let Some(asked) = self.questions.get_mut(self.current).filter(|_| self.focus != Focus::Composer) {
            asked.scroll(rows(asked.page()));
        } else if self.transcript.scroll(rows(self.transcript.page()))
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

    async fn in_question(&mut self, key: KeyEvent) -> Result<()> {
        let (open, asked) = (self.questions.len(), &self.questions[self.current]);
        let pressed = key.code.as_char().map(String::from);
        if let Some(answer) =
            asked.question.options.iter().find(|answer| Some(&answer.key) == pressed.as_ref()).cloned()
        {
            return match answer.decision {
                Decision::Deny if answer.option.is_none() => self.refuse(None).await,
                decision => self.confirm(decision, answer.option, None).await,
            };
        }
        let (on_hunk, is_edit) = (asked.current().is_some(), asked.question.change.is_some());
        let asked = &mut self.questions[self.current];
        match key.code {
            Char(kind @ ('f' | 'c')) if kind == 'f' || on_hunk => {
                self.focus = Focus::Reason { about_hunk: kind == 'c', draft: self.composer.text() };
                self.composer.set("");
            }
            Char('+' | '=') if on_hunk => self.step(ReviewAction::Accept, None).await?,
            Char('-') if on_hunk => self.step(ReviewAction::Reject, None).await?,
            Char('u') if is_edit => self.step(ReviewAction::Undo, None).await?,
            Down | Char('j') if on_hunk => asked.go_to(asked.hunk + 1),
            Up | Char('k') if on_hunk => asked.go_to(asked.hunk.saturating_sub(1)),
            Down => asked.scroll(1),
            Up => asked.scroll(-1),
            Char(way @ ('[' | ']')) => self.current = step_round(self.current, way == '[', open),
            Char(all @ ('Y' | 'N')) if is_edit && open > 1 => {
                let edits = self
                    .questions
                    .iter()
                    .map(|asked| &asked.question)
                    .filter(|question| question.change.is_some());
                let ids: Vec<_> = edits.map(|question| question.id.clone()).collect();
                let left = self
                    .service
                    .review_all(ReviewAllParams { ids: ids.clone(), accept: all == 'Y' })
                    .await?
                    .left;
                ids.iter().filter(|id| !left.contains(id)).for_each(|id| self.close(id));
                if !left.is_empty() {
                    self.transcript
                        .say(Level::Warning, "A change with a warning is only accepted by itself.");
                }
            }
            // Someone who starts to write a message must not answer with one of its letters.
            Char(c) if c.is_alphanumeric() || "/@!".contains(c) => {
                self.focus = Focus::Composer;
                self.in_composer(key, false).await?;
            }
            _ => {}
        }
        Ok(())
    }

    fn end_reason(&mut self) -> String {
        let reason = self.composer.text();
        if let Focus::Reason { draft, .. } = std::mem::replace(&mut self.focus, Focus::Question) {
            self.composer.set(&draft);
        }
        reason
    }

    /// The hunks that were accepted stay so.
    async fn refuse(&mut self, reason: Option<String>) -> Result<()> {
        match self.questions[self.current].question.change.as_ref().is_some_and(|change| change.accepted > 0)
        {
            true => self.step(ReviewAction::RejectRest, reason).await,
            false => self.confirm(Decision::Deny, None, reason).await,
        }
    }

    async fn confirm(
        &mut self,
        decision: Decision,
        option: Option<String>,
        feedback: Option<String>,
    ) -> Result<()> {
        let id = self.questions[self.current].question.id.clone();
        self.service
            .confirm(ConfirmParams { id: id.clone(), decision, option, feedback, hunks: None, content: None })
            .await?;
        self.close(&id);
        Ok(())
    }

    async fn step(&mut self, action: ReviewAction, comment: Option<String>) -> Result<()> {
        let asked = &mut self.questions[self.current];
        let (side, line) = match asked.current() {
            Some(hunk) if hunk.after_lines == 0 => (Some(Side::Before), Some(hunk.before_start)),
            hunk => (None, hunk.map(|hunk| hunk.after_start)),
        };
        let (id, revision) =
            (asked.question.id.clone(), asked.question.change.as_ref().map_or(0, |change| change.revision));
        let params = ReviewParams {
            id: id.clone(),
            revision,
            action: Some(action),
            side,
            line,
            comment,
            ..Default::default()
        };
        let state = self.service.review(params).await?;
        asked.question.change = Some(state.change);
        asked.go_to(asked.hunk);
        if state.done {
            self.close(&id);
        } else if action == ReviewAction::Comment {
            self.transcript.say(Level::Info, "The model will get your comment on this hunk.");
        }
        Ok(())
    }

    fn open(&mut self, menu: Menu) {
        self.palette = Some(Palette { query: String::new(), choices: None, chosen: 0 });
        self.later(palette::choices(menu, self.service.clone(), self.session.clone()), |app, choices| {
            let choices = app.report(choices).unwrap_or_default();
            app.palette.iter_mut().for_each(|palette| palette.choices = Some(choices.clone()));
        });
    }

    fn in_palette(&mut self, key: KeyEvent, control: bool) -> Result<()> {
        let Some(palette) = &mut self.palette else { return Ok(()) };
        let matches = palette.matches();
        let (count, chosen) =
            (matches.len(), matches.get(palette.chosen).map(|choice| choice.action.clone()));
        match (key.code, chosen) {
            (Esc, _) => self.palette = None,
            (Char('c' | 'k' | 'd'), _) if control => self.palette = None,
            (Up | Down, _) => palette.chosen = step_round(palette.chosen, key.code == Up, count),
            (Backspace, _) => (_, palette.chosen) = (palette.query.pop(), 0),
            (Char(c), _) if !control => (_, palette.chosen) = (palette.query.push(c), 0),
            (Enter, Some(action)) => {
                self.palette = None;
                match action {
                    Action::Open(menu) => self.open(menu),
                    Action::Send(text) => self.send(text),
                    Action::Insert(text) => self.composer.set(&(text + &self.composer.text())),
                    Action::Theme(name) => self.choose_theme(name)?,
                    Action::CopyReply => self.effects.extend(self.transcript.last_reply().map(Effect::Copy)),
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn step_round(place: usize, back: bool, count: usize) -> usize {
    (place + if back { count.saturating_sub(1) } else { 1 }) % count.max(1)
}
