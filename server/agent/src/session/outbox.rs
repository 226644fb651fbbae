//! A session's events on their way out: numbered, with neighbouring deltas joined.

use std::sync::Arc;
use std::time::Duration;

use margent_protocol::{Event, SessionEvent};
use parking_lot::Mutex;
use tokio::time::Instant;

use super::transcript::Drawn;
use crate::host::Sink;

const FRAME: Duration = Duration::from_millis(33);

#[derive(Clone)]
pub struct Outbox(Arc<Mutex<State>>);

struct State {
    session: String,
    sink: Sink,
    seq: u64,
    /// Deltas that wait for the next frame.
    waiting: Vec<Drawn>,
    next_frame: Instant,
    /// What has been sent and is not in the log yet, for a client that joins now.
    unrecorded: Vec<Drawn>,
    recorded: Option<u64>,
}

/// One consistent moment of a session.
pub struct Snapshot {
    pub seq: u64,
    pub unrecorded: Vec<Drawn>,
    /// The last record whose events were sent, while this process is writing the log.
    pub recorded: Option<u64>,
}

impl Outbox {
    pub fn new(session: String, sink: Sink) -> Self {
        let next_frame = Instant::now();
        Self(Arc::new(Mutex::new(State {
            session,
            sink,
            seq: 0,
            waiting: Vec::new(),
            next_frame,
            unrecorded: Vec::new(),
            recorded: None,
        })))
    }

    pub fn send(&self, item: Option<String>, mut event: Event) {
        let mut state = self.0.lock();
        if text_of(&mut event).is_none() {
            state.flush();
            return state.deliver((item, event));
        }
        let first_waiting = state.waiting.is_empty();
        join(&mut state.waiting, (item, event));
        if first_waiting && state.next_frame <= Instant::now() {
            state.flush();
        } else if first_waiting {
            let (outbox, frame) = (self.clone(), state.next_frame);
            tokio::spawn(async move {
                tokio::time::sleep_until(frame).await;
                let mut state = outbox.0.lock();
                if state.next_frame == frame {
                    state.flush();
                }
            });
        }
    }

    /// Sends a record's events, except those that were streamed already.
    pub fn commit(&self, number: u64, events: Vec<Drawn>) {
        let mut state = self.0.lock();
        state.flush();
        state.recorded = Some(number);
        for (item, event) in events {
            state.unrecorded.retain(|(other, _)| *other != item);
            if !matches!(
                event,
                Event::TextDelta(_) | Event::ReasoningDelta(_) | Event::ToolUseStart(_) | Event::Final(_)
            ) {
                state.deliver((item, event));
            }
        }
    }

    /// This process has stopped writing the log, so others may.
    pub fn release(&self) {
        self.0.lock().recorded = None;
    }

    /// The turn is over: what it did not record is no longer part of the transcript.
    pub fn settle(&self) {
        let mut state = self.0.lock();
        state.flush();
        state.recorded = None;
        state.unrecorded.clear();
    }

    pub fn snapshot(&self) -> Snapshot {
        let state = self.0.lock();
        Snapshot { seq: state.seq, unrecorded: state.unrecorded.clone(), recorded: state.recorded }
    }
}

impl State {
    fn flush(&mut self) {
        for drawn in std::mem::take(&mut self.waiting) {
            self.next_frame = Instant::now() + FRAME;
            self.deliver(drawn);
        }
    }

    fn deliver(&mut self, (item_id, event): Drawn) {
        match &event {
            Event::TextDelta(_)
            | Event::ReasoningDelta(_)
            | Event::ToolUseStart(_)
            | Event::ToolOutput(_) => {
                join(&mut self.unrecorded, (item_id.clone(), event.clone()));
            }
            Event::UserMessage(message) if message.queued => {
                self.unrecorded.push((item_id.clone(), event.clone()))
            }
            Event::ItemRemoved(_) => self.unrecorded.retain(|(other, _)| *other != item_id),
            _ => {}
        }
        self.seq += 1;
        (self.sink)(SessionEvent { session_id: self.session.clone(), seq: self.seq, item_id, event });
    }
}

fn text_of(event: &mut Event) -> Option<&mut String> {
    match event {
        Event::TextDelta(delta) | Event::ReasoningDelta(delta) => Some(&mut delta.text),
        Event::ToolUseDelta(delta) | Event::ToolOutput(delta) => Some(&mut delta.text),
        _ => None,
    }
}

fn join(events: &mut Vec<Drawn>, (item, mut event): Drawn) {
    let kind = std::mem::discriminant(&event);
    let earlier =
        events.iter_mut().rfind(|(other, earlier)| *other == item && std::mem::discriminant(earlier) == kind);
    match earlier.and_then(|(_, earlier)| text_of(earlier)).zip(text_of(&mut event)) {
        Some((so_far, more)) => so_far.push_str(more),
        None => events.push((item, event)),
    }
}
