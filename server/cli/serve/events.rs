//! Handing each event to every reader, without waiting for any.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use margent_protocol::{Event, SessionEvent};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::sync::Notify;

/// A reader that is further behind is dropped. It can catch up from the session itself.
const MAX_BACKLOG_BYTES: usize = 16 << 20;

#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<Vec<Weak<Reader>>>>);

pub struct Encoded {
    pub json: Box<RawValue>,
    pub ends_turn: bool,
}

pub struct Reader {
    /// The only session that it follows, if it follows one.
    session: Option<String>,
    /// The events and their size. `None` once it has fallen behind.
    backlog: Mutex<Option<(VecDeque<Arc<Encoded>>, usize)>>,
    arrived: Notify,
    dropped: Notify,
}

impl Hub {
    pub fn sink(&self) -> impl Fn(SessionEvent) + Send + Sync + 'static {
        let hub = self.clone();
        move |event| hub.publish(&event)
    }

    pub fn reader(&self, session: Option<String>) -> Arc<Reader> {
        let backlog = Mutex::new(Some(Default::default()));
        let reader = Arc::new(Reader { session, backlog, arrived: Notify::new(), dropped: Notify::new() });
        self.0.lock().push(Arc::downgrade(&reader));
        reader
    }

    fn publish(&self, event: &SessionEvent) {
        let encoded = std::cell::LazyCell::new(|| {
            let json = serde_json::value::to_raw_value(event).expect("an event is valid JSON");
            Arc::new(Encoded { json, ends_turn: matches!(event.event, Event::Final(_)) })
        });
        self.0.lock().retain(|reader| {
            reader.upgrade().is_some_and(|reader| {
                reader.session.as_ref().is_some_and(|only| *only != event.session_id)
                    || reader.add(Arc::clone(&encoded))
            })
        });
    }
}

impl Reader {
    /// False if it has fallen behind.
    fn add(&self, event: Arc<Encoded>) -> bool {
        let mut backlog = self.backlog.lock();
        // The oldest and the newest do not count, since one question can hold more than the limit.
        backlog.take_if(|(events, bytes)| {
            *bytes - events.front().map_or(0, |oldest| oldest.json.get().len()) > MAX_BACKLOG_BYTES
        });
        match &mut *backlog {
            Some((events, bytes)) => {
                *bytes += event.json.get().len();
                events.push_back(event);
            }
            None => self.dropped.notify_one(),
        }
        self.arrived.notify_one();
        backlog.is_some()
    }

    /// `None` if it has fallen behind.
    pub async fn next(&self) -> Option<Arc<Encoded>> {
        loop {
            if let (events, bytes) = self.backlog.lock().as_mut()?
                && let Some(event) = events.pop_front()
            {
                *bytes -= event.json.get().len();
                return Some(event);
            }
            self.arrived.notified().await;
        }
    }

    /// Drops what belongs to turns that are over.
    pub fn skip_ended_turns(&self) {
        if let Some((events, bytes)) = &mut *self.backlog.lock()
            && let Some(last) = events.iter().rposition(|event| event.ends_turn)
        {
            *bytes -= events.drain(..=last).map(|event| event.json.get().len()).sum::<usize>();
        }
    }

    pub async fn fallen_behind(&self) {
        self.dropped.notified().await;
    }
}
