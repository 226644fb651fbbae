//! The one road for every tool call: validate, pre hooks, gate, run, post hooks, audit, record.

use std::panic::AssertUnwindSafe;

use anyhow::{Context, Result, anyhow};
use futures::future::join_all;
use futures::{FutureExt, StreamExt, stream};
use margent_llm::Message;
use margent_protocol::{Event, ToolDelta, ToolResult, ToolStatus};
use margent_workspace::anchor::hash;
use margent_workspace::clip;
use margent_workspace::output::bounded;
use serde_json::{Value, json};

use super::{Cancelled, Turn};
use crate::extensions::hooks;
use crate::questions::{Answered, Ask};
use crate::session::record::{CallResult, Record};
use crate::session::transcript;
use crate::tools::{self, Outcome, Pace, Toolbox};
use crate::{audit, gate, mcp};

const SIDE_BY_SIDE: usize = 8;
const AUDITED_BYTES: usize = 4 << 10;

#[derive(Clone)]
pub struct Call {
    pub turn: Turn,
    pub item: String,
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// It was waiting for the user when its process died, so it asks again whatever the mode.
    pub reoffered: bool,
}

/// The user, the mode or a rule said no. The text is for the model.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

impl Refused {
    pub fn by_user(what: &str, feedback: Option<&str>) -> Self {
        let reason =
            feedback.map(|feedback| format!(" The reason given: \"{feedback}\"")).unwrap_or_default();
        Self(format!("Permission was denied for {what}.{reason}"))
    }
}

/// The calls of the last reply that have no result yet.
pub fn pending(turn: &Turn) -> Vec<Call> {
    let conversation = turn.session.conversation.lock();
    let Some(Message::Assistant(reply, results)) = conversation.messages.last() else { return Vec::new() };
    let calls =
        reply.calls().zip(results).zip(&conversation.call_items).filter(|((_, result), _)| result.is_none());
    let call = |((call, _), item): ((margent_llm::Call, _), &String)| Call {
        turn: turn.clone(),
        item: item.clone(),
        id: call.id.into(),
        name: call.name.into(),
        arguments: call.arguments.into(),
        reoffered: conversation.asking.contains(item),
    };
    calls.map(call).collect()
}

/// The calls in the order that they run. Reads among changes wait for those, so as not to part them.
pub fn groups(calls: Vec<Call>, tools: &Toolbox) -> Vec<(Pace, Vec<Call>)> {
    let mut groups: Vec<(Pace, Vec<Call>)> = Vec::new();
    for call in calls {
        match (tools.pace(&call.name), &mut groups[..]) {
            (Pace::Beside, [.., (Pace::Beside, group)])
            | (
                Pace::Batched,
                [.., (Pace::Batched, group)] | [.., (Pace::Batched, group), (Pace::Beside, _)],
            ) => group.push(call),
            (pace, _) => groups.push((pace, vec![call])),
        }
    }
    groups
}

/// Gives a hash of each call with its result.
pub async fn run_pending(turn: &Turn, tools: &Toolbox, cut_off: bool) -> Result<Vec<u64>> {
    let (calls, mut fingerprints) = (pending(turn), Vec::new());
    let last = calls.last().map(|call| call.item.clone());
    for (pace, group) in groups(calls, tools) {
        let runs: Vec<_> = group
            .iter()
            .map(|call| call.travel(tools, cut_off && Some(&call.item) == last.as_ref()))
            .collect();
        // None is dropped halfway, so each gets its result.
        let finished: Vec<_> = match pace {
            Pace::Beside => stream::iter(runs).buffer_unordered(SIDE_BY_SIDE).collect().await,
            Pace::Batched | Pace::Alone => in_order(turn, runs).await,
        };
        for finished in finished {
            fingerprints.push(finished?.fingerprint);
        }
    }
    if turn.cancel.is_cancelled() {
        return Err(Cancelled.into());
    }
    Ok(fingerprints)
}

/// Runs a call that is in no reply, and gives its result.
pub async fn run_aside(call: &Call, tools: &Toolbox) -> Result<ToolResult> {
    Ok(in_order(&call.turn, vec![call.travel(tools, false)]).await.remove(0)?.result)
}

/// Each runs until it ends or has added its change to the batch, which is then settled.
async fn in_order<T>(turn: &Turn, runs: Vec<impl Future<Output = T>>) -> Vec<T> {
    let (mut finished, mut waiting) = (Vec::new(), Vec::new());
    for mut run in runs.into_iter().map(Box::pin) {
        tokio::select! {
            biased;
            done = &mut run => finished.push(done),
            () = turn.batch.joined() => waiting.push(run),
        }
    }
    if !waiting.is_empty() {
        finished.extend(tokio::join!(Box::pin(turn.batch.settle(turn)), join_all(waiting)).1);
    }
    finished
}

/// Asks on behalf of the calls. The log brackets the wait, so that a crash in it can ask again.
/// `topic` tells the last call's questions apart.
pub async fn ask(calls: &[Call], topic: &str, mut ask: Ask) -> Result<Answered> {
    let last @ Call { turn, item, .. } = calls.last().context("no call asks")?;
    (ask.question.id, ask.question.item_id) = (format!("{item}.{topic}"), Some(item.clone()));
    let in_turn = turn.opening.lock().await;
    for call in calls {
        turn.record(Record::Asked { item: call.item.clone() }).await?;
    }
    drop(in_turn);
    let answered = turn.ask(ask).await?;
    for call in calls {
        turn.record(Record::Answered { item: call.item.clone() }).await?;
    }
    last.audit(
        "answer",
        json!({"decision": answered.decision, "option": answered.option, "feedback": answered.feedback}),
    );
    Ok(answered)
}

pub struct Finished {
    fingerprint: u64,
    result: ToolResult,
}

impl Call {
    /// Shows a call that the user made.
    pub fn by_user(turn: &Turn, name: &str, input: Value) -> Self {
        let (item, arguments) = (crate::random_id(4), input.to_string());
        let input = serde_json::from_str(&turn.host.mask.hide(&arguments)).ok();
        turn.session
            .outbox
            .send(Some(item.clone()), Event::ToolUseStart(transcript::tool_use(&item, name, input)));
        Self { turn: turn.clone(), id: item.clone(), item, name: name.into(), arguments, reoffered: false }
    }

    async fn travel(&self, tools: &Toolbox, cut_off: bool) -> Result<Finished> {
        let ran = AssertUnwindSafe(self.attempt(tools, cut_off)).catch_unwind().await;
        let outcome =
            ran.unwrap_or_else(|_| Err(anyhow!("The tool hit a bug in Margent; its outcome is unknown.")));
        self.finish(outcome.unwrap_or_else(Outcome::from)).await
    }

    async fn attempt(&self, tools: &Toolbox, cut_off: bool) -> Result<Outcome> {
        let input = tools::parse_arguments(&self.arguments);
        self.audit("call", json!({"input": clip(&self.turn.host.mask.hide(&self.arguments), AUDITED_BYTES)}));
        if self.turn.cancel.is_cancelled() {
            return Err(Cancelled.into());
        }
        anyhow::ensure!(
            !cut_off,
            "Nothing ran: the reply was cut off at the output limit during this call. Send less at a time."
        );
        let (name, mut input) = mcp::tools::unwrap(&self.name, input?);
        if let Some(missing) = input["path"]
            .as_str()
            .and_then(|path| self.turn.workspace().resolve(path).ok())
            .filter(|path| !path.exists())
        {
            self.turn.unless_cancelled(self.turn.workspace().refresh(Some(&missing))).await?;
        }
        let mut prepared = tools.prepare(&self.turn, &name, input.clone())?;
        let mut title = None;
        let admitted = async {
            if let Some(rewritten) = hooks::pre_tool(self, &name, &input).await? {
                self.audit(
                    "rewrite",
                    json!({"input": clip(&self.turn.host.mask.hide(&rewritten.to_string()), AUDITED_BYTES)}),
                );
                title = Some(tools::title(&name, Some(&rewritten)));
                (prepared, input) = (tools.prepare(&self.turn, &name, rewritten.clone())?, rewritten);
            }
            let need = std::mem::replace(&mut prepared.need, gate::Need::Nothing);
            let pass = gate::admit(self, &need).await?;
            self.turn.session.set_activity(need.activity());
            self.turn.unless_cancelled(self.turn.workspace().refresh(need.path())).await.map(|()| pass)
        };
        let pass = admitted.await;
        let (decision, why) = match &pass {
            Ok(pass) => (if pass.review { "review" } else { "allow" }, pass.why.to_owned()),
            Err(error) => ("deny", error.to_string()),
        };
        self.audit("decision", json!({"decision": decision, "why": why}));
        let mut outcome = (prepared.run)(self.clone(), pass?).await.unwrap_or_else(Outcome::from);
        if let Some(title) = title {
            outcome.output = format!(
                "[A hook changed the arguments to {}]\n{}",
                clip(&input.to_string(), 1000),
                outcome.output
            );
            outcome.title = Some(title + " (changed by a hook)");
        }
        hooks::post_tool(self, &name, &input, &mut outcome).await;
        Ok(outcome)
    }

    /// Stores the call's one result.
    pub async fn finish(&self, outcome: Outcome) -> Result<Finished> {
        let (input, mask) = (tools::parse_arguments(&self.arguments).ok(), &self.turn.host.mask);
        // Tools keep within the budget by themselves; this catches whatever does not.
        let output = bounded(&mask.hide_pieces(&outcome.output), self.turn.result_bytes() + (8 << 10));
        self.audit("result", json!({"status": outcome.status, "output": clip(&output, AUDITED_BYTES)}));
        let fingerprint =
            hash(&self.name) ^ hash(&self.arguments).rotate_left(16) ^ hash(&output).rotate_left(32);
        let title = outcome.title.unwrap_or_else(|| tools::title(&self.name, input.as_ref()));
        let summary =
            [title, outcome.note].into_iter().chain(outcome.problems).filter(|part| !part.is_empty());
        let result = ToolResult {
            id: self.id.clone(),
            name: self.name.clone(),
            summary: summary.collect::<Vec<_>>().join(" · "),
            status: outcome.status,
            is_error: outcome.status != ToolStatus::Ok,
            output,
            diff: outcome.diff,
            location: outcome.location,
        };
        self.turn
            .record(Record::Result(CallResult {
                item: self.item.clone(),
                result: result.clone(),
                images: outcome.images,
                seen: outcome.seen,
            }))
            .await?;
        Ok(Finished { fingerprint, result })
    }

    pub async fn ask(&self, topic: &str, question: Ask) -> Result<Answered> {
        ask(std::slice::from_ref(self), topic, question).await
    }

    /// Live output for the user, with keys already hidden.
    pub fn show(&self, text: String) {
        self.turn.session.outbox.send(
            Some(self.item.clone()),
            Event::ToolOutput(ToolDelta { id: self.id.clone(), name: self.name.clone(), text }),
        );
    }

    pub fn audit(&self, event: &str, details: Value) {
        let Turn { host, session, settings, .. } = &self.turn;
        if settings.config.audit == Some(false) {
            return;
        }
        let mut line = json!({
            "time": jiff::Timestamp::now().to_string(),
            "workspace": host.workspace.root().to_string_lossy(),
            "session": session.id,
            "call": self.item,
            "tool": self.name,
            "event": event,
        });
        if let (Value::Object(line), Value::Object(details)) = (&mut line, details) {
            line.extend(details);
        }
        if let (Err(error), "result") =
            (audit::append(&host.home.data, &host.mask.hide(&line.to_string())), event)
        {
            session.warn(format!("The audit log is missing this call: {error:#}."));
        }
    }
}
