//! The one road for every tool call: validate, pre hooks, gate, run, post hooks, audit, record.

use std::panic::AssertUnwindSafe;

use anyhow::{Context, Result, anyhow};
use futures::FutureExt;
use margent_protocol::{Event, ToolDelta, ToolResult, ToolStatus};
use margent_workspace::anchor::hash;
use margent_workspace::clip;
use margent_workspace::output::bounded;
use serde_json::{Value, json};

use super::{Cancelled, Turn};
use crate::extensions::hooks;
use crate::questions::{Answered, Ask};
use crate::session::record::{CallResult, Record};
use crate::session::{Phase, transcript};
use crate::tools::{self, Outcome, Toolbox};
use crate::{audit, gate, mcp};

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

/// Asks on behalf of the calls. The log brackets the wait, so that a crash in it can ask again.
/// `topic` tells the last call's questions apart.
pub async fn ask(calls: &[Call], topic: &str, mut ask: Ask) -> Result<Answered> {
    let last @ Call { turn, item, .. } = calls.last().context("no call asks")?;
    (ask.question.id, ask.question.item_id) = (format!("{item}.{topic}"), Some(item.clone()));
    let in_turn = turn.asking.lock().await;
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
    /// A hash of the call with its result.
    pub fingerprint: u64,
    pub result: ToolResult,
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

    pub async fn travel(&self, tools: &Toolbox, cut_off: bool) -> Result<Finished> {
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
        // Opening a session must run nothing but what it asks again.
        let unprompted = self.turn.session.phase() == Some(Phase::Recovering) && !self.reoffered;
        anyhow::ensure!(!unprompted, "Nothing ran: Margent was interrupted before this call.");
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
