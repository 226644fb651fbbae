//! The moments at which hooks run, and what their answers do.

use anyhow::{Context, Result};
use margent_llm::Message;
use margent_protocol::{FinalReason, ToolStatus};
use serde::Deserialize;
use serde_json::{Value, json};

use super::manifest::{Hook, HookEvent};
use crate::tools::Outcome;
use crate::turn::calls::{Call, Refused};
use crate::turn::{Cancelled, Turn, compaction};

#[derive(Default, Deserialize)]
struct Answer {
    action: Option<Action>,
    reason: Option<String>,
    input: Option<Value>,
    context: Option<String>,
    output: Option<String>,
    keep: Option<usize>,
    summary: Option<String>,
    #[serde(flatten)]
    unknown: serde_json::Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Allow,
    Deny,
    Modify,
}

fn matching<'a>(
    turn: &'a Turn,
    event: HookEvent,
    tool: &'a str,
) -> impl Iterator<Item = (&'a String, &'a Hook)> {
    turn.extensions().hooks.iter().filter(move |(_, hook)| hook.event == event && hook.matches(tool))
}

/// The outer error is a cancel. The inner one is the hook's failure, which the user is shown.
async fn ask(
    turn: &Turn,
    (name, hook): (&String, &Hook),
    mut message: Value,
) -> Result<Result<Answer, String>> {
    message["event"] = json!(hook.event);
    let answer = hook.program.run(turn, message).await.and_then(|printed| match printed.trim() {
        "" => Ok(Answer::default()),
        printed => serde_json::from_str(printed).context("its answer is not the JSON expected"),
    });
    match answer {
        Err(error) if error.is::<Cancelled>() => Err(error),
        answer => Ok(answer.map_err(|error| {
            let failure = turn
                .host
                .mask
                .hide(&format!("The {} hook {name} failed: {error:#}", hook.event))
                .into_owned();
            turn.owner().warn(&failure);
            failure
        })),
    }
}

/// Gives the input as rewritten, if it was. A guard that fails denies.
pub async fn pre_tool(call: &Call, tool: &str, input: &Value) -> Result<Option<Value>> {
    let mut rewritten = None;
    for hook @ (name, _) in matching(&call.turn, HookEvent::PreTool, tool) {
        let answer =
            ask(&call.turn, hook, json!({"tool": tool, "input": rewritten.as_ref().unwrap_or(input)}))
                .await?;
        let answer = answer.map_err(|failure| Refused(format!("Denied. {failure}")))?;
        match (answer.action, answer.input) {
            (None, input) if input.is_some() || answer.reason.is_some() || !answer.unknown.is_empty() => {
                let failure = format!("The pre_tool hook {name} failed: its answer has no `action`.");
                call.turn.owner().warn(&failure);
                return Err(Refused(format!("Denied. {failure}")).into());
            }
            (None | Some(Action::Allow), _) => {}
            (Some(Action::Modify), Some(input @ Value::Object(_))) => rewritten = Some(input),
            (Some(Action::Modify), _) => {
                return Err(Refused(format!(
                    "Denied. The hook {name} said \"modify\" and gave no `input` object."
                ))
                .into());
            }
            (Some(Action::Deny), _) => {
                return Err(Refused(format!(
                    "Denied by the hook {name}. {}",
                    answer.reason.unwrap_or_default()
                ))
                .into());
            }
        }
    }
    Ok(rewritten)
}

pub async fn post_tool(call: &Call, tool: &str, input: &Value, outcome: &mut Outcome) {
    for hook @ (name, _) in matching(&call.turn, HookEvent::PostTool, tool) {
        let result = json!({"output": outcome.output, "isError": outcome.status != ToolStatus::Ok});
        let answer = ask(&call.turn, hook, json!({"tool": tool, "input": input, "result": result})).await;
        // It may be there to redact, so what it has not passed goes no further.
        let withheld = || Answer {
            output: Some(format!(
                "The call ran, but its output is withheld because the hook {name} did not finish."
            )),
            ..Answer::default()
        };
        let answer = answer.ok().and_then(Result::ok).unwrap_or_else(withheld);
        if let Some(output) = answer.output.filter(|output| *output != outcome.output) {
            (outcome.output, outcome.images) = (output, Vec::new());
        }
        outcome.output.extend(answer.context.map(|context| format!("\n{context}")));
    }
}

/// What the hooks want the model to know.
pub async fn session_start(turn: &Turn) -> Result<Vec<String>> {
    let mut contexts = Vec::new();
    for hook in matching(turn, HookEvent::SessionStart, "") {
        contexts.extend(ask(turn, hook, json!({})).await?.ok().and_then(|answer| answer.context));
    }
    Ok(contexts)
}

pub async fn turn_end(turn: &Turn, reason: FinalReason) {
    let mut turn = turn.clone();
    if turn.cancel.is_cancelled() {
        // They still run, but a cancel does not wait for them.
        turn.cancel = Default::default();
        tokio::spawn(async move { notify_of_end(&turn, reason).await });
    } else {
        notify_of_end(&turn, reason).await;
    }
}

async fn notify_of_end(turn: &Turn, reason: FinalReason) {
    for hook in matching(turn, HookEvent::TurnEnd, "") {
        _ = ask(turn, hook, json!({"result": {"reason": reason}})).await;
    }
}

pub async fn before_request(turn: &Turn) -> Result<()> {
    for hook @ (name, _) in matching(turn, HookEvent::BeforeLlmRequest, "") {
        let input = {
            let conversation = turn.session.conversation.lock();
            let describe = |message: &Message| json!({"role": if matches!(message, Message::User(_)) { "user" } else { "assistant" }, "text": compaction::render(message, 4000)});
            json!({"tokens": conversation.estimate(), "messages": conversation.messages.iter().map(describe).collect::<Vec<_>>()})
        };
        if let Ok(Answer { keep: Some(keep), summary, .. }) = ask(turn, hook, json!({"input": input})).await?
        {
            compaction::trim(turn, keep, summary, name).await?;
        }
    }
    Ok(())
}
