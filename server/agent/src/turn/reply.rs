//! Getting the model's next reply into the log, whatever it takes: retries, compaction, or
//! dropping stale reasoning.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use margent_llm::{BlockKind, Delta, Draft, Kind, Request, Stop};
use margent_protocol::{self as protocol, Empty, Event, Level, ToolDelta};
use margent_workspace::anchor::hash;

use super::{Turn, compaction, instructions};
use crate::change::preview::Previews;
use crate::host::Model;
use crate::session::record::{Record, Setup, block_item};
use crate::session::status::short;
use crate::session::transcript;
use crate::tools::Toolbox;

const COMPACTIONS_PER_REPLY: usize = 2;

pub struct Replies<'a> {
    turn: &'a Turn,
    tools: &'a Toolbox,
    setup: Arc<Setup>,
    compaction_failed: bool,
    warned_of_truncation: bool,
}

impl<'a> Replies<'a> {
    pub async fn new(turn: &'a Turn, tools: &'a Toolbox) -> Result<Self> {
        let specs = serde_json::to_string(tools.specs())?;
        let stored =
            turn.session.conversation.lock().setup.clone().filter(|setup| setup.tools == hash(&specs));
        if stored.is_none() {
            let system = instructions::system_prompt(turn);
            let tokens = (system.len() + specs.len()) as u64 / 4;
            turn.record(Record::Setup(Setup { system, tools: hash(&specs), tokens })).await?;
        }
        let setup =
            turn.session.conversation.lock().setup.clone().context("the system prompt was not stored")?;
        Ok(Self { turn, tools, setup, compaction_failed: false, warned_of_truncation: false })
    }

    pub async fn next(&mut self) -> Result<Stop> {
        let (turn, model) = (self.turn, self.turn.model().await?);
        crate::extensions::hooks::before_request(turn).await?;
        self.compact_if_full(&model).await?;
        let (mut compactions, mut unsigned) = (0, false);
        loop {
            let error = match self.stream(&model).await? {
                Ok(stop) => return Ok(stop),
                Err(error) => error,
            };
            match error.kind {
                Kind::StaleReasoning if !std::mem::replace(&mut unsigned, true) => {
                    turn.record(Record::Unsign).await?
                }
                Kind::Overflow => {
                    compactions += 1;
                    if compactions > COMPACTIONS_PER_REPLY || !compaction::compact(turn, None, 0).await? {
                        let request: u64 = turn
                            .session
                            .conversation
                            .lock()
                            .request
                            .iter()
                            .map(|content| content.tokens())
                            .sum();
                        bail!(
                            "{error} It is too big even after compacting: your message is about {} tokens, and the instructions and tools {}. \
                             Send a shorter message, or pick a model with a larger window.",
                            short(request),
                            short(self.setup.tokens)
                        );
                    }
                }
                _ => {
                    turn.host.forget_keys();
                    return Err(error.into());
                }
            }
        }
    }

    fn estimate(&self) -> u64 {
        self.turn.session.conversation.lock().estimate()
    }

    async fn compact_if_full(&mut self, model: &Model) -> Result<()> {
        let (turn, window) = (self.turn, model.entry.window());
        let measured = turn.session.conversation.lock().measured().unwrap_or(0);
        let limit = window as f64 * turn.settings.config.compaction.threshold.unwrap_or(0.8);
        if self.compaction_failed || measured.max(self.estimate()) as f64 <= limit {
            return Ok(());
        }
        // A summary of next to nothing would be paid for again at every round.
        let least =
            if measured as f64 > limit && measured > 2 * self.estimate() { 0 } else { (limit / 10.0) as u64 };
        match compaction::compact(turn, None, least).await {
            Err(error) if !error.is::<super::Cancelled>() => {
                self.compaction_failed = true;
                turn.note(Level::Warning, format!("{error:#}")).await
            }
            other => other.map(drop),
        }
    }

    /// The outer error ends the turn; the inner one is the provider's.
    async fn stream(&mut self, model: &Model) -> Result<Result<Stop, margent_llm::Error>> {
        let (turn, session, item) = (self.turn, &self.turn.session, crate::random_id(4));
        let estimate = self.estimate();
        let messages = session.conversation.lock().messages.clone();
        let effort = session.status().effort;
        let request = Request {
            system: &self.setup.system,
            tools: self.tools.specs(),
            messages: &messages,
            cache_key: &session.id,
            effort,
            max_output_tokens: None,
        };
        session.set_activity("thinking");
        let previews = Previews::default();
        let mut watcher = |delta: Delta| {
            previews.follow(&delta);
            show(turn, &item, delta)
        };
        let mut draft = Draft::new(&mut watcher);
        let streamed = tokio::select! {
            biased;
            streamed = turn.complete(model, &request, &mut draft) => streamed,
            never = previews.show(turn, &item) => match never {},
        };
        drop(messages);
        let stop = match streamed {
            Ok(Ok(())) => draft.stop.clone().unwrap_or(Stop::Finished),
            Ok(Err(error)) => return Ok(Err(error)),
            Err(cancelled) => {
                // What was read stays. An unfinished call is taken back, with all that follows it.
                let mut reply = draft.reply;
                let whole = reply.calls().next().map_or(reply.blocks.len(), |call| call.block);
                take_back(turn, &item, whole..reply.blocks.len());
                reply.blocks.truncate(whole);
                reply.unsign();
                if !reply.blocks.is_empty() {
                    turn.record(Record::Assistant { item: item.clone(), reply, usage: draft.usage }).await?;
                }
                return Err(cancelled);
            }
        };
        if let Stop::Refused(why) = &stop {
            draft.discard();
            bail!("The provider refused to answer: {why}. Rephrase, or take the message back with /undo.");
        }
        let (reply, usage) = (draft.reply, draft.usage);
        let silent = reply.text().trim().is_empty() && reply.calls().next().is_none();

        turn.record(Record::Assistant { item, reply, usage }).await?;
        session.recount();
        turn.spend(usage);
        if stop == Stop::CutOff {
            turn.note(Level::Warning, "The reply was cut off at the model's output limit.").await?;
        } else if silent && stop != Stop::Paused {
            turn.note(Level::Warning, "The model ended its turn without a reply.").await?;
        }
        let truncated = (1000..estimate / 2).contains(&usage.input_tokens);
        if truncated && !std::mem::replace(&mut self.warned_of_truncation, true) {
            session.warn(format!(
                "The server counted {} of about {} prompt tokens, so it may be dropping the start. Raise its window \
                 (OLLAMA_CONTEXT_LENGTH for Ollama), and set context_tokens to match.",
                short(usage.input_tokens),
                short(estimate)
            ));
        }
        Ok(Ok(stop))
    }
}

fn show(turn: &Turn, item: &str, delta: Delta) {
    let session = &turn.session;
    match delta {
        Delta::Grew { index, block, text } => {
            let send = |event| session.outbox.send(Some(block_item(item, index)), event);
            // A block is drawn from its first visible character, with the blanks before it.
            let starts = || block.text[..block.text.len() - text.len()].trim_start().is_empty();
            match &block.kind {
                BlockKind::Call { name, .. } if name.is_empty() => {}
                BlockKind::Call { id, name } if text.is_empty() => {
                    send(Event::ToolUseStart(transcript::tool_use(id, name, None)))
                }
                BlockKind::Call { id, name } => {
                    send(Event::ToolUseDelta(ToolDelta {
                        id: id.clone(),
                        name: name.clone(),
                        text: text.into(),
                    }));
                }
                _ if starts() && text.trim().is_empty() => {}
                BlockKind::Text if starts() => {
                    session.set_activity("writing");
                    send(Event::text(&block.text));
                }
                BlockKind::Text => send(Event::text(text)),
                BlockKind::Reasoning => {
                    send(Event::ReasoningDelta(protocol::Delta {
                        text: if starts() { &block.text } else { text }.into(),
                    }));
                }
            }
        }
        Delta::Discarded { blocks } => take_back(turn, item, 0..blocks),
        Delta::Retrying { .. } => show_retry(turn, delta),
        Delta::Warning(message) => session.warn(turn.host.mask.hide(message)),
    }
}

pub fn show_retry(turn: &Turn, delta: Delta) {
    if let Delta::Retrying { cause, attempt, attempts, wait } = delta {
        turn.session.set_activity("retrying");
        let (cause, seconds) = (turn.host.mask.hide(cause), wait.as_secs_f32().ceil());
        turn.session.warn(format!("{cause} Retrying in {seconds} s (attempt {attempt} of {attempts})."));
    }
}

fn take_back(turn: &Turn, item: &str, blocks: std::ops::Range<usize>) {
    for block in blocks {
        turn.session.outbox.send(Some(block_item(item, block)), Event::ItemRemoved(Empty {}));
    }
}
