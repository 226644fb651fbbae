//! What a status line shows of a session.

use margent_protocol::{Effort, Event, Mode, Status};

use super::Session;
use crate::config::Settings;

impl Session {
    pub fn mode(&self) -> Mode {
        if let Some(parent) = &self.parent {
            return if parent.role == crate::agents::Role::Worker {
                parent.session.mode()
            } else {
                Mode::Plan
            };
        }
        let state = self.state.lock();
        state
            .prefs
            .mode
            .or(state.settings.as_ref().and_then(|settings| settings.config.permissions.mode))
            .unwrap_or_default()
    }

    pub fn status(&self) -> Status {
        let (mode, state) = (self.mode(), self.state.lock());
        let prefs = &state.prefs;
        let entry = state.settings.as_deref().and_then(|Settings { models, .. }| match &prefs.model {
            Some(name) => models.find(name),
            None => models.entries.first().cloned(),
        });
        let mut status = Status {
            model: entry.as_ref().map(|entry| entry.label().to_owned()),
            title: Some(prefs.title.clone()).filter(|title| !title.is_empty()),
            mode,
            effort: prefs
                .effort
                .or(entry.as_ref().and_then(|entry| entry.effort))
                .filter(|effort| *effort != Effort::Default),
            activity: state.running.as_ref().map(|running| running.activity.to_owned()),
            usage: prefs.usage,
            context_tokens: prefs.context_tokens,
            context_window: entry.map_or(0, |entry| entry.window()),
            usage_summary: String::new(),
            tasks: prefs.tasks.clone(),
        };
        status.usage_summary = summary(&status);
        status
    }

    /// Sends the status, if it has changed.
    pub fn announce(&self) {
        let status = self.status();
        if self.state.lock().announced.replace(status.clone()).as_ref() != Some(&status) {
            self.outbox.send(None, Event::Status(status));
        }
    }

    /// Brings the context figure up to date with the conversation.
    pub fn recount(&self) {
        let tokens = {
            let conversation = self.conversation.lock();
            conversation.measured().unwrap_or_else(|| conversation.estimate())
        };
        self.state.lock().prefs.context_tokens = tokens;
        self.announce();
    }

    pub fn set_activity(&self, activity: &'static str) {
        let before = self
            .state
            .lock()
            .running
            .as_mut()
            .map(|running| std::mem::replace(&mut running.activity, activity));
        if before != Some(activity) {
            self.announce();
        }
    }
}

fn summary(Status { usage, context_tokens, context_window, .. }: &Status) -> String {
    let mut parts = Vec::new();
    if *context_tokens > 0 && *context_window > 0 {
        parts.push(format!(
            "{}% of {}",
            (context_tokens * 100).div_ceil(*context_window),
            short(*context_window)
        ));
    }
    if usage.input_tokens > 0 {
        parts.push(format!("↑{} ↓{}", short(usage.input_tokens), short(usage.output_tokens)));
    }
    if usage.cache_read_tokens > 0 {
        parts.push(format!("{}% cached", usage.cache_read_tokens * 100 / usage.input_tokens.max(1)));
    }
    parts.extend(usage.cost.map(|cost| format!("${cost:.*}", if cost < 0.1 { 4 } else { 2 })));
    parts.join(" · ")
}

pub fn short(tokens: u64) -> String {
    match tokens {
        ..1000 => tokens.to_string(),
        1000..10_000 => format!("{:.1}k", tokens as f64 / 1e3),
        10_000..1_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{:.1}M", tokens as f64 / 1e6),
    }
}
