//! Picking up a turn whose process died. Nothing that may have run is run again.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use margent_protocol::{FinalReason, Level, ToolStatus};

use super::calls::Call;
use super::{Turn, agent_loop, lifecycle, order};
use crate::host::Host;
use crate::session::{Busy, Phase, Session};
use crate::tools::{Outcome, Toolbox};

const UNKNOWN: &str = "Margent was interrupted before this call finished, so its outcome is unknown. It was not run again; check before you repeat it.";
const UNANSWERED: &str = "Margent was interrupted while this call waited for the user. It did not run.";

/// Gives every call that was left open its result.
pub async fn close_calls(turn: &Turn) -> Result<()> {
    close(&order::pending(turn)).await
}

async fn close(calls: &[Call]) -> Result<()> {
    for call in calls {
        let output = if call.reoffered { UNANSWERED } else { UNKNOWN };
        call.finish(Outcome { status: ToolStatus::Cancelled, ..Outcome::new(output, "interrupted") }).await?;
    }
    Ok(())
}

/// Returns once the turn is closed, or its question is on offer again.
pub async fn recover(host: &Arc<Host>, session: &Arc<Session>) {
    let Ok(cancel) = lifecycle::claim(session, Phase::Recovering) else { return };
    let turn = Turn::new(host.clone(), session.clone(), cancel.clone());
    let running =
        tokio::spawn(lifecycle::run(host.clone(), session.clone(), cancel, async { resume(turn?).await }));
    while !running.is_finished() && !host.questions.any(&session.id) {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

async fn resume(turn: Turn) -> Result<FinalReason> {
    match turn.open().await {
        Err(error) if error.is::<Busy>() => return Ok(FinalReason::Done),
        opened => opened?,
    }
    let unsent = std::mem::take(&mut turn.session.conversation.lock().queued);
    for typed in unsent {
        turn.note(Level::Warning, format!("This queued message never reached the model:\n{typed}")).await?;
    }
    let calls = order::pending(&turn);
    if !calls.iter().any(|call| call.reoffered) {
        close(&calls).await?;
        turn.note(Level::Warning, "The last turn was interrupted. Send a message to go on.").await?;
        return Ok(FinalReason::Cancelled);
    }
    // Calls after a question never began, unless they were in its group.
    let tools = Toolbox::load(&turn).await?;
    for (_, group) in order::groups(calls, &tools) {
        let (asking, begun): (Vec<_>, Vec<_>) = group.into_iter().partition(|call| call.reoffered);
        close(&begun).await?;
        if !asking.is_empty() {
            break;
        }
    }
    order::run_pending(&turn, &tools, false).await?;
    // Only the user's answer sets the model going again.
    let answered = turn.session.phase() == Some(Phase::Working);
    if answered { agent_loop::converse(&turn).await } else { Ok(FinalReason::Cancelled) }
}
