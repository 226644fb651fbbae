//! `!command`: the user's own command, which needs no permission.

use anyhow::Result;
use margent_protocol::{FinalReason, PromptParams};
use serde_json::json;

use crate::session::record::Record;
use crate::tools::{Outcome, command};
use crate::turn::calls::Call;
use crate::turn::{Turn, input};

pub async fn run(turn: &Turn, prompt: &PromptParams, line: &str) -> Result<FinalReason> {
    // A key that comes from a command must be known before it can be hidden.
    _ = turn.model().await;
    input::begin_aside(turn, prompt, Vec::new()).await?;
    let call = Call::by_user(turn, "run_command", json!({"command": line}));
    call.audit("call", json!({"input": call.arguments, "by": "user"}));
    let shell = std::env::var_os("SHELL").and_then(|shell| which::which(shell).ok());
    turn.session.set_activity("running");
    let outcome =
        command::run(&call, line, command::MAX_SECONDS, false, shell).await.unwrap_or_else(Outcome::from);
    let text = format!("I ran `{line}` myself:\n{}", outcome.output);
    call.finish(outcome).await?;
    turn.record(Record::Note { text, situation: None }).await?;
    Ok(if turn.cancel.is_cancelled() { FinalReason::Cancelled } else { FinalReason::Done })
}
