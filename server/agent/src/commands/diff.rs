//! `/diff`: reviewing what has already been applied, where rejecting a hunk reverts it.

use anyhow::{Result, ensure};
use futures::future::join_all;
use margent_protocol::{ChangeOp, Decision, FinalReason, Level, ReviewAction};
use margent_workspace::diff;
use margent_workspace::output::bounded;
use margent_workspace::review::Review;

use super::say;
use super::undo;
use crate::change::revert;
use crate::change::{self, Landing, Proposal, land};
use crate::questions::Ask;
use crate::session::record::Record;
use crate::turn::Turn;

pub async fn review(turn: &Turn, scope: &str) -> Result<FinalReason> {
    ensure!(["", "turn", "session"].contains(&scope), "/diff takes nothing, or `session`.");
    let mut turns = undo::past_turns(turn, usize::MAX).await?;
    turns.retain(|past| !past.checkpoints.is_empty());
    if scope != "session" {
        turns.drain(..turns.len().saturating_sub(1));
    }
    let files = revert::without(turn, turns.into_iter().flat_map(|past| past.checkpoints).collect())?;
    if files.is_empty() {
        return say(turn, "No change by the agent is in the files. What commands did is not tracked.");
    }
    let needed: Vec<_> =
        files.iter().filter(|file| file.conflicted).filter_map(|file| file.origin.clone()).collect();
    let review = |revert::Reverted { file, conflicted, .. }| {
        let shared = conflicted || needed.contains(&file.live.path);
        review_file(turn, file, shared)
    };
    join_all(files.into_iter().rev().map(review)).await.into_iter().collect::<Result<()>>()?;
    Ok(FinalReason::Done)
}

/// `back` takes the changes out of the file, which is `shared` if the user has worked on it since.
async fn review_file(turn: &Turn, back: Proposal, shared: bool) -> Result<()> {
    let label = turn.workspace().label(&back.live.path);
    let op = match &back {
        Proposal { to: Some(_), .. } => ChangeOp::Move,
        Proposal { text: None, .. } => ChangeOp::Create,
        Proposal { live, .. } if live.exists() => ChangeOp::Modify,
        _ => ChangeOp::Delete,
    };
    let mut review = Review::new(label.clone(), op, back.draft().into(), back.live.text.clone());
    review.from = back.to.as_ref().map(|to| turn.workspace().label(to));
    let ask = change::ask_about(
        if review.from.is_some() { "Keep the move of" } else { "Keep the changes to" },
        review,
    );
    let detail = match shared {
        true => {
            "You have changed this since, or the file that it came from. Rejecting may drop your work too."
        }
        false => "These are in the file already. Rejecting a hunk reverts it.",
    };
    let ask = Ask { by_itself: shared.then_some(ReviewAction::RejectRest), ..ask.detail(detail.to_owned()) };
    let answered = turn.ask(ask.answer('n', "Close, changing nothing", Decision::Deny)).await?;
    let kept = &answered.decided.text;
    let file = match answered.decided.accepted {
        _ if !answered.allows() => return Ok(()),
        false => back,
        true if **kept == *back.live.text => return Ok(()),
        true => Proposal {
            to: None,
            like: back.like.clone().filter(|_| !back.live.exists()),
            ..back.with_text(kept)
        },
    };
    let Landing::Landed(landed) = land::proposal(turn, &file).await? else {
        return turn
            .note(
                Level::Warning,
                format!("{label} changed in the same place meanwhile, so nothing was reverted."),
            )
            .await;
    };
    let reasons = answered.decided.comments.iter().map(|comment| &comment.text).chain(&answered.feedback);
    let reasons: String = reasons.map(|reason| format!("My reason: \"{reason}\"\n")).collect();
    let reverted = bounded(&diff::unified(&landed.before, &landed.written.text, 1), 8 << 10);
    let label = file
        .to
        .map_or(label.clone(), |to| format!("{label}, moving it back to {}", turn.workspace().label(&to)));
    turn.record(Record::Note {
        text: format!("I reverted some of your changes to {label}:\n{reverted}{reasons}"),
        situation: None,
    })
    .await?;
    let stat = diff::stat(&diff::hunks(&landed.before, &landed.written.text));
    turn.note(
        Level::Info,
        if landed.deleted { format!("Deleted {label}.") } else { format!("Reverted in {label}: {stat}.") },
    )
    .await
}
