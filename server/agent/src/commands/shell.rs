//! `!command`: the user's own command, which needs no permission.

use anyhow::Result;
use margent_llm::Content;
use margent_protocol::{Event, FinalReason, PromptParams};
use serde_json::json;

use crate::session::record::{Record, User};
use crate::session::transcript::tool_use;
use crate::tools::{Outcome, command};
use crate::turn::calls::Call;
use crate::turn::{Turn, input};

pub async fn run(turn: &Turn, prompt: &PromptParams, line: &str) -> Result<FinalReason> {
    // A key that comes from a command must be known before it can be hidden.
    _ = turn.model().await;
    input::open(turn, prompt).await?;
    let (item, typed, content) = (crate::random_id(4), prompt.text.clone(), Content::default());
    turn.record(Record::User(User {
        item,
        typed,
        attachments: Vec::new(),
        content,
        situation: None,
        steering: false,
        seen: Vec::new(),
    }))
    .await?;
    let (item, input) = (crate::random_id(4), json!({"command": line}));
    let call = Call {
        turn: turn.clone(),
        id: item.clone(),
        item,
        name: "run_command".into(),
        arguments: input.to_string(),
        reoffered: false,
    };
    call.audit("call", json!({"input": call.arguments, "by": "user"}));
    turn.session
        .outbox
        .send(Some(call.item.clone()), Event::ToolUseStart(tool_use(&call.id, &call.name, Some(input))));
    turn.session.set_activity("running");
    let outcome = command::run(&call, line, command::MAX_SECONDS, false).await.unwrap_or_else(Outcome::from);
    let text = format!("I ran `{line}` myself:\n{}", outcome.output);
    call.finish(outcome).await?;
    turn.record(Record::Note { text, situation: None }).await?;
    Ok(if turn.cancel.is_cancelled() { FinalReason::Cancelled } else { FinalReason::Done })
}
