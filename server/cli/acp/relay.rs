//! Passing each session's events on to the client, in order.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, anyhow};

use margent_protocol::*;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use super::client::{Peer, Project};
use super::updates::{self, block, fenced};

/// Each update replaces a call's whole output, so only this much of the end is sent.
const LIVE_OUTPUT_BYTES: usize = 8 << 10;
/// The client has its own way to do these.
const LEFT_TO_CLIENT: [&str; 4] = ["new", "resume", "save", "exit"];

pub enum Input {
    Event(SessionEvent),
    /// Replays the session, and says when it has.
    Open(Project, Opened, oneshot::Sender<()>),
    /// The client has been given the session.
    Ready(String),
    /// Gives the stop reason of the running turn.
    AwaitEnd(String, oneshot::Sender<Result<&'static str>>),
}

struct Relay {
    peer: Arc<Peer>,
    project: Project,
    session: String,
    seq: u64,
    status: Status,
    /// What is held until the client has the session.
    held: Option<Vec<SessionEvent>>,
    /// The output so far of each call that has no result.
    calls: HashMap<String, String>,
    /// For each open question, its request and the call that shows it.
    asking: HashMap<String, (AbortHandle, String)>,
    error: Option<String>,
    waiting: Vec<oneshot::Sender<Result<&'static str>>>,
}

pub fn start(peer: Arc<Peer>) -> UnboundedSender<Input> {
    let (sender, mut inputs) = unbounded_channel();
    tokio::spawn(async move {
        let mut relays: HashMap<String, Relay> = HashMap::new();
        while let Some(input) = inputs.recv().await {
            match input {
                Input::Open(project, opened, done) => {
                    let mut relay = Relay::replay(peer.clone(), project, opened);
                    if let Some(earlier) = relays.remove(&relay.session) {
                        earlier.asking.values().for_each(|(request, _)| request.abort());
                        relay.waiting = earlier.waiting;
                    }
                    relays.insert(relay.session.clone(), relay);
                    _ = done.send(());
                }
                Input::Event(event) if let Some(relay) = relays.get_mut(&event.session_id) => {
                    match &mut relay.held {
                        _ if event.seq <= relay.seq => {}
                        Some(held) => held.push(event),
                        None => relay.pass_on(event),
                    }
                }
                Input::Ready(session) if let Some(relay) = relays.get_mut(&session) => relay.ready().await,
                Input::AwaitEnd(session, sender) if let Some(relay) = relays.get_mut(&session) => {
                    relay.waiting.push(sender)
                }
                _ => {}
            }
        }
    });
    sender
}

impl Relay {
    fn replay(
        peer: Arc<Peer>,
        project: Project,
        Opened { session_id, events, seq, status, .. }: Opened,
    ) -> Self {
        let (questions, events) =
            events.into_iter().partition(|event| matches!(event.event, Event::ConfirmRequest(_)));
        let (calls, asking, waiting) = Default::default();
        let mut relay = Self {
            peer,
            project,
            session: session_id,
            seq,
            status,
            held: Some(questions),
            calls,
            asking,
            error: None,
            waiting,
        };
        events.into_iter().for_each(|event: SessionEvent| relay.pass_on(event));
        relay
    }

    async fn ready(&mut self) {
        let commands =
            self.project.service.complete(CompleteParams { text: "/".into() }).await.map(|found| found.items);
        let offered =
            commands.iter().flatten().filter(|command| !LEFT_TO_CLIENT.contains(&&command.text[1..]));
        let describe = |command: &Completion| {
            let input = command.argument.as_ref().map(|hint| json!({"hint": hint}));
            json!({"name": command.text[1..], "description": command.detail.as_deref().unwrap_or_default(), "input": input})
        };
        self.send(
            "available_commands_update",
            json!({"availableCommands": offered.map(describe).collect::<Vec<_>>()}),
        );
        let status = self.status.clone();
        (self.status.tasks, self.status.context_tokens, self.status.title) = Default::default();
        self.follow(status);
        self.held.take().into_iter().flatten().for_each(|event| self.pass_on(event));
    }

    fn send(&self, kind: &str, update: Value) {
        self.peer.update(&self.session, kind, update);
    }

    fn say(&self, text: &str) {
        // It is plain text, which must not become a link or an image.
        let text = text.replace('<', "\\<").replace("](", "]\\(");
        self.send("agent_message_chunk", json!({"content": block(&format!("\n\n{text}\n\n"))}));
    }

    fn pass_on(&mut self, SessionEvent { item_id, event, seq, .. }: SessionEvent) {
        let (item, replayed) = (item_id.unwrap_or_default(), seq == 0);
        match event {
            Event::UserMessage(message) if replayed => {
                let attached = message
                    .attachments
                    .iter()
                    .filter(|name| !message.text.contains(*name))
                    .map(|name| format!("\n[{name}]"));
                let text = message.text.clone() + &attached.collect::<String>();
                self.send(
                    "user_message_chunk",
                    json!({"messageId": item, "content": block(text.trim_start())}),
                )
            }
            Event::TextDelta(delta) => {
                self.send("agent_message_chunk", json!({"messageId": item, "content": block(&delta.text)}))
            }
            Event::ReasoningDelta(delta) => {
                self.send("agent_thought_chunk", json!({"messageId": item, "content": block(&delta.text)}))
            }
            Event::ToolUseStart(call) | Event::ToolUseEnd(call) => {
                self.show_call(&item, updates::call(&self.project, &call))
            }
            Event::ChangePreview(preview) => self.show_call(
                &item,
                json!({"title": preview.summary, "content": [fenced("diff", &preview.diff)]}),
            ),
            Event::ToolOutput(delta) if let Some(output) = self.calls.get_mut(&item) => {
                *output += &delta.text;
                output.drain(..output.floor_char_boundary(output.len().saturating_sub(LIVE_OUTPUT_BYTES)));
                let update = json!({"status": "in_progress", "content": [fenced("", output)]});
                self.show_call(&item, update);
            }
            Event::ToolResult(result) => self.end_call(&item, updates::result(&self.project, &result)),
            Event::ItemRemoved(_) if self.calls.contains_key(&item) => {
                self.end_call(&item, json!({"status": "failed"}))
            }
            Event::ConfirmRequest(question) => self.ask(question),
            Event::ConfirmResolved(Resolved { id, decision })
                if let Some((request, call)) = self.asking.remove(&id) =>
            {
                request.abort();
                match (call == id, decision.is_some_and(|decision| decision != Decision::Deny)) {
                    (true, allowed) => {
                        self.end_call(&call, json!({"status": if allowed { "completed" } else { "failed" }}))
                    }
                    (false, true) => self.show_call(&call, json!({"status": "in_progress"})),
                    (false, false) => {}
                }
            }
            Event::Notice(Notice { message, action, .. }) => {
                let action =
                    action.filter(|action| !LEFT_TO_CLIENT.contains(&action.prompt.trim_start_matches('/')));
                self.say(
                    &(message
                        + &action
                            .map(|action| format!(" {}: {}", action.label, action.prompt))
                            .unwrap_or_default()),
                )
            }
            Event::Error(Failure { message }) if replayed || self.waiting.is_empty() => self.say(&message),
            Event::Error(Failure { message }) => self.error = Some(message),
            Event::SessionChanged(other) if other.session_id != self.session => {
                self.say("This chat stays on its session. Start or pick another in your editor.")
            }
            Event::Status(status) => self.follow(status),
            Event::Final(Final { reason }) => self.end_turn(reason),
            _ => {}
        }
    }

    fn show_call(&mut self, item: &str, mut fields: Value) {
        let known = self.calls.contains_key(item);
        self.calls.entry(item.to_owned()).or_default();
        fields["toolCallId"] = item.into();
        self.send(if known { "tool_call_update" } else { "tool_call" }, fields);
    }

    fn end_call(&mut self, item: &str, fields: Value) {
        self.show_call(item, fields);
        self.calls.remove(item);
    }

    fn end_turn(&mut self, reason: FinalReason) {
        // A background sub-agent's question outlives the turn.
        let unasked = self.calls.keys().filter(|item| !self.asking.contains_key(*item));
        for item in unasked.cloned().collect::<Vec<_>>() {
            self.end_call(&item, json!({"status": "failed"}));
        }
        let error = self.error.take().unwrap_or_else(|| "The turn failed.".into());
        for waiting in self.waiting.drain(..) {
            _ = waiting.send(match reason {
                FinalReason::Done => Ok("end_turn"),
                FinalReason::Cancelled => Ok("cancelled"),
                FinalReason::MaxRounds => Ok("max_turn_requests"),
                FinalReason::Error => Err(anyhow!(error.clone())),
            });
        }
    }

    fn follow(&mut self, now: Status) {
        let was = std::mem::replace(&mut self.status, now.clone());
        if now.mode != was.mode {
            self.send("current_mode_update", json!({"currentModeId": now.mode}));
        }
        if (now.mode, &now.model, now.effort) != (was.mode, &was.model, was.effort) {
            self.send(
                "config_option_update",
                json!({"configOptions": updates::config_options(&self.project.service, &now)}),
            );
        }
        if now.title != was.title {
            self.send("session_info_update", json!({"title": now.title}));
        }
        // Calls run in order, so the one that has started is the first with no result.
        let block_of = |item: &&String| item.rsplit('.').next().and_then(|block| block.parse::<usize>().ok());
        let started =
            now.activity != was.activity && matches!(now.activity.as_deref(), Some("running" | "fetching"));
        if let Some(first) = self.calls.keys().min_by_key(block_of).filter(|_| started).cloned() {
            self.show_call(&first, json!({"status": "in_progress"}));
        }
        if now.tasks != was.tasks {
            self.send("plan", updates::plan(&now.tasks));
        }
        if (now.context_tokens, now.usage.cost) != (was.context_tokens, was.usage.cost) {
            let cost = now.usage.cost.map(|amount| json!({"amount": amount, "currency": "USD"}));
            self.send(
                "usage_update",
                json!({"used": now.context_tokens, "size": now.context_window, "cost": cost}),
            );
        }
    }

    /// A client shows one question on a call, so any other gets a call of its own.
    fn ask(&mut self, question: Question) {
        let taken: HashSet<_> = self.asking.values().map(|(_, call)| call).collect();
        let own =
            question.item_id.clone().filter(|item| self.calls.contains_key(item) && !taken.contains(item));
        let (call, mut shown) =
            (own.unwrap_or(question.id.clone()), updates::question(&self.project, &question));
        self.show_call(&call, shown.clone());
        shown["toolCallId"] = call.clone().into();
        let params =
            json!({"sessionId": self.session, "toolCall": shown, "options": updates::options(&question)});
        let (peer, service, session_id, id) =
            (self.peer.clone(), self.project.service.clone(), self.session.clone(), question.id.clone());
        let request = tokio::spawn(async move {
            let answer = peer.request("session/request_permission", params).await;
            // An editor that has gone leaves the question to be offered again.
            if peer.connection.is_incoming_closed() {
                return;
            }
            let outcome = &answer.unwrap_or_default()["outcome"];
            let chosen = question
                .options
                .into_iter()
                .find(|answer| outcome["outcome"] == "selected" && outcome["optionId"] == answer.key);
            let (decision, option) =
                chosen.map_or((Decision::Deny, None), |answer| (answer.decision, answer.option));
            _ = match outcome["outcome"] == "cancelled" {
                true => service.cancel(SessionRef { session_id }).await,
                false => service.confirm(ConfirmParams::new(question.id, decision, option, None)).await,
            };
        });
        self.asking.insert(id, (request.abort_handle(), call));
    }
}
