//! The chat's state, and what the server's events do to it.

use std::time::{Duration, Instant};

use anyhow::Result;
use margent_agent::Service;
use margent_protocol::*;
use tokio::sync::mpsc::UnboundedSender;

use super::Input;
use super::composer::Composer;
use super::palette::Palette;
use super::question::Asked;
use super::screen::Effect;
use super::theme::{self, Theme};
use super::transcript::Transcript;

/// A question takes keys only once it has been on screen this long with none pressed.
const GUARD: Duration = Duration::from_millis(400);
/// A letter acts only if no other follows this soon, since it may start a message.
const HOLD: Duration = Duration::from_millis(300);
pub const SPIN: Duration = Duration::from_millis(200);
const THEME_FILE: &str = "terminal-theme";

pub struct App {
    pub service: Service,
    inputs: UnboundedSender<Input>,
    pub session: String,
    /// Events up to this one are drawn already.
    seq: u64,
    /// Where the earlier messages are.
    pub before: Option<u64>,
    pub has_messages: bool,
    pub status: Status,
    pub started: Instant,
    pub transcript: Transcript,
    pub composer: Composer,
    pub questions: Vec<Asked>,
    pub current: usize,
    pub focus: Focus,
    /// What the last notice offers.
    pub action: Option<Action>,
    pub palette: Option<Palette>,
    pub theme: Theme,
    pub effects: Vec<Effect>,
    pub leaving: bool,
    /// A word in the footer, until the next key.
    pub hint: Option<&'static str>,
}

#[derive(Clone, PartialEq)]
pub enum Focus {
    Composer,
    /// Keys still go to the composer, which was empty. They may have been on their way.
    Arming(Instant),
    Question,
    /// A letter was pressed at the question. With no time, it grants something lasting and waits for Enter.
    Held(char, Option<Instant>),
    /// The composer takes a reason, and `draft` comes back afterwards.
    Reason {
        about_hunk: bool,
        draft: String,
    },
}

impl App {
    pub fn new(service: Service, inputs: UnboundedSender<Input>, opened: Opened) -> Self {
        let theme = std::fs::read_to_string(service.data_folder().join(THEME_FILE)).unwrap_or_default();
        let mut app = Self {
            service,
            inputs,
            session: String::new(),
            seq: 0,
            before: None,
            has_messages: false,
            status: Status::default(),
            started: Instant::now(),
            transcript: Transcript::default(),
            composer: Composer::default(),
            questions: Vec::new(),
            current: 0,
            focus: Focus::Composer,
            action: None,
            palette: None,
            theme: Theme::named(&theme),
            effects: Vec::new(),
            leaving: false,
            hint: None,
        };
        app.show(opened);
        app
    }

    pub async fn take(&mut self, input: Input) {
        let done = match input {
            Input::Terminal(event) => self.on_terminal(event).await,
            Input::Session(event) if event.session_id != self.session || event.seq <= self.seq => Ok(()),
            Input::Session(event) => match event.event {
                Event::SessionChanged(SessionRef { session_id }) => {
                    let opened =
                        self.service.resume_session(ResumeParams { session_id: Some(session_id) }).await;
                    opened.map(|opened| self.show(opened))
                }
                _ => return self.on_event(*event),
            },
            Input::Answer(apply) => return apply(self),
            Input::Closed => return self.leaving = true,
        };
        self.report(done);
    }

    pub fn report<T>(&mut self, done: Result<T>) -> Option<T> {
        done.inspect_err(|error| self.transcript.say(Level::Error, &format!("{error:#}"))).ok()
    }

    /// For a request that may be slow, so that keys are still taken.
    pub fn later<T: Send + 'static>(
        &self,
        request: impl Future<Output = T> + Send + 'static,
        apply: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let inputs = self.inputs.clone();
        tokio::spawn(async move {
            let answer = request.await;
            _ = inputs.send(Input::Answer(Box::new(|app| apply(app, answer))));
        });
    }

    fn show(&mut self, Opened { session_id, events, before, seq, status }: Opened) {
        (self.session, self.before, self.seq, self.status) = (session_id, before, seq, status);
        (self.transcript, self.action, self.has_messages) = (Transcript::default(), None, false);
        self.questions.clear();
        self.turn_to(0);
        events.into_iter().for_each(|event| self.on_event(event));
    }

    fn on_event(&mut self, event: SessionEvent) {
        match &event.event {
            Event::Status(status) => {
                if self.status.activity.is_none() {
                    self.started = Instant::now();
                }
                self.status = status.clone();
            }
            Event::ConfirmRequest(question) => {
                self.questions.push(Asked::new(question.clone()));
                if self.questions.len() == 1 {
                    self.effects.push(Effect::Bell);
                    self.turn_to(0);
                }
            }
            Event::ConfirmResolved(Resolved { id, .. }) => self.close(id),
            Event::UserMessage(_) | Event::Notice(Notice { action: None, .. }) => self.action = None,
            Event::MessageEnd(_) => self.has_messages = true,
            Event::Notice(Notice { action: Some(action), .. }) => self.action = Some(action.clone()),
            Event::Final(Final { reason: FinalReason::Cancelled }) => {
                self.transcript.say(Level::Info, "Cancelled.")
            }
            Event::Exit(_) => self.leaving = true,
            _ => {}
        }
        self.transcript.take(event);
    }

    pub fn close(&mut self, id: &str) {
        let Some(place) = self.questions.iter().position(|asked| asked.question.id == id) else { return };
        self.questions.remove(place);
        match place.cmp(&self.current) {
            std::cmp::Ordering::Less => self.current -= 1,
            std::cmp::Ordering::Equal => self.turn_to(place.min(self.questions.len().saturating_sub(1))),
            std::cmp::Ordering::Greater => {}
        }
    }

    /// A question that appears by itself never takes the keys from someone who is writing.
    fn turn_to(&mut self, question: usize) {
        if let Focus::Reason { draft, .. } = &self.focus {
            let both = [draft.clone(), self.composer.text()].join("\n");
            self.composer.set(both.trim_matches('\n'));
        }
        let free = self.composer.area.is_empty() && !self.questions.is_empty();
        (self.current, self.focus) =
            (question, if free { Focus::Arming(Instant::now()) } else { Focus::Composer });
    }

    /// Does what was waiting for a pause in the typing.
    pub async fn after_pause(&mut self) {
        if let Focus::Held(key, Some(since)) = self.focus
            && since.elapsed() >= HOLD
        {
            let done = self.act_on(key).await;
            self.report(done);
        }
        if !matches!(self.focus, Focus::Arming(since) if since.elapsed() >= GUARD) || self.palette.is_some() {
            return;
        }
        // One key pressed too soon is a hasty answer. Anything more is the start of a message.
        let typed = self.composer.text();
        let options = &self.questions[self.current].question.options;
        self.focus =
            match options.iter().any(|answer| typed.trim_matches(|c| answer.key.starts_with(c)).is_empty()) {
                true => Focus::Question,
                false => Focus::Composer,
            };
        if self.focus == Focus::Question {
            self.composer.set("");
        }
    }

    /// When the screen changes by itself. Never, while nothing runs.
    pub fn next_change(&self) -> Option<Duration> {
        match self.focus {
            Focus::Arming(since) if self.palette.is_none() => Some(GUARD.saturating_sub(since.elapsed())),
            Focus::Held(_, Some(since)) => Some(HOLD.saturating_sub(since.elapsed())),
            _ => (self.status.activity.is_some() && self.questions.is_empty()).then_some(SPIN),
        }
    }

    pub fn send(&mut self, text: String) {
        self.transcript.follow();
        let service = self.service.clone();
        let prompt =
            PromptParams { session_id: self.session.clone(), text: text.clone(), ..Default::default() };
        self.later(async move { service.prompt(prompt).await }, move |app, sent| {
            if app.report(sent).is_none() && app.composer.area.is_empty() {
                app.composer.set(&text);
            }
        });
    }

    pub fn at_question(&self) -> bool {
        matches!(self.focus, Focus::Question | Focus::Held(..))
    }

    pub fn reference(&self) -> SessionRef {
        SessionRef { session_id: self.session.clone() }
    }

    pub fn choose_theme(&mut self, name: &str) -> Result<()> {
        self.theme = Theme::named(name);
        let path = self.service.data_folder().join(THEME_FILE);
        margent_store::private::open(&path)?;
        margent_workspace::disk::write(&path, theme::NAMES[self.theme.index].as_bytes())
    }
}
