//! The model's view of the log.

use std::collections::HashSet;
use std::sync::Arc;

use margent_llm::{Content, Message, ToolOutput};
use margent_workspace::seen::Seen;

use super::checkpoint::Chain;
use super::record::{CallResult, Record, Setup, User, block_item};

#[derive(Default)]
pub struct Conversation {
    pub setup: Option<Arc<Setup>>,
    /// Shared with a request in flight, during which nothing is added.
    pub messages: Arc<Vec<Message>>,
    pub seen: Seen,
    /// The date and mode that the model last heard.
    pub situation: Option<String>,
    /// What the user has asked in this turn, which compaction keeps word for word.
    pub request: Vec<Content>,
    /// The transcript item of each call in the last reply.
    pub call_items: Vec<String>,
    /// The calls that were waiting for the user.
    pub asking: HashSet<String>,
    /// What the next checkpoint is packed against. It starts afresh with each turn and each undo.
    pub chain: Chain,
    /// Messages that were queued and never reached the model.
    pub queued: Vec<String>,
    /// The size that the provider last reported, and our own estimate at that time.
    measured: Option<(u64, u64)>,
}

impl Conversation {
    pub fn add(&mut self, record: Record) {
        match record {
            Record::Setup(setup) => {
                self.setup = Some(Arc::new(setup));
                self.unsign();
            }
            Record::User(User { content, situation, steering, seen, typed, .. }) => {
                self.queued.retain(|text| *text != typed);
                if !steering {
                    self.request.clear();
                    self.chain = Chain::default();
                }
                seen.into_iter().for_each(|sighting| self.seen.add(sighting));
                if !content.text.is_empty() {
                    self.request.push(content.clone());
                    self.tell(content, situation);
                }
            }
            Record::Note { text, situation } => self.tell(text.into(), situation),
            Record::Assistant { item, reply, usage } => {
                self.seen.deliver();
                self.call_items = reply.calls().map(|call| block_item(&item, call.block)).collect();
                Arc::make_mut(&mut self.messages)
                    .push(Message::Assistant(reply, vec![None; self.call_items.len()]));
                self.measured = (usage.input_tokens > 0)
                    .then(|| (usage.input_tokens + usage.output_tokens, self.estimate()));
            }
            Record::Asked { item } => _ = self.asking.insert(item),
            Record::Answered { item } => _ = self.asking.remove(&item),
            Record::Result(result) => self.answer(result),
            Record::Compaction { summary, pinned, keep, situation } => {
                let summary =
                    format!("{situation}\n\nThis summary replaces the conversation so far:\n\n{summary}");
                let messages = Arc::make_mut(&mut self.messages);
                let replaced = ..messages.len().saturating_sub(keep);
                messages.splice(replaced, [summary.into()].into_iter().chain(pinned).map(Message::User));
                (self.measured, self.situation) = (None, Some(situation));
                self.unsign();
            }
            Record::Unsign => self.unsign(),
            Record::Queued { typed } => self.queued.push(typed),
            Record::End { .. } => (self.request, self.queued, self.chain) = Default::default(),
            Record::Checkpoint(_) | Record::Shown { .. } | Record::Jump { .. } | Record::Prefs(_) => {}
        }
    }

    /// Our own guess at the tokens in a request.
    pub fn estimate(&self) -> u64 {
        self.setup.as_ref().map_or(0, |setup| setup.tokens)
            + self.messages.iter().map(Message::tokens).sum::<u64>()
    }

    /// The provider's last count plus a guess at what was added since, if there is such a count.
    pub fn measured(&self) -> Option<u64> {
        self.measured.map(|(counted, estimate)| counted + self.estimate().saturating_sub(estimate))
    }

    fn tell(&mut self, content: Content, situation: Option<String>) {
        self.situation = situation.or(self.situation.take());
        self.call_items.clear();
        Arc::make_mut(&mut self.messages).push(Message::User(content));
    }

    fn answer(&mut self, CallResult { item, result, images, seen }: CallResult) {
        self.asking.remove(&item);
        seen.into_iter().for_each(|sighting| self.seen.add(sighting));
        let place = self.call_items.iter().position(|call| *call == item);
        if let (Some(place), Some(Message::Assistant(_, results))) =
            (place, Arc::make_mut(&mut self.messages).last_mut())
        {
            results[place] = Some(ToolOutput {
                content: Content { text: result.output, images },
                is_error: result.is_error,
            });
        }
    }

    fn unsign(&mut self) {
        for message in Arc::make_mut(&mut self.messages) {
            if let Message::Assistant(reply, _) = message {
                reply.unsign();
            }
        }
    }
}
