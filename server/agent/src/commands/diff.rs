//! `/diff`: reviewing what has already been applied, where rejecting a hunk reverts it.

use anyhow::{Result, ensure};
use futures::future::join_all;
use margent_protocol::{ChangeOp, Decision, FinalReason, Level};
use margent_workspace::diff;
use margent_workspace::output::bounded;
use margent_workspace::review::Review;

use super::say;
use super::undo::{self, Reverted};
use crate::change::{self, Landing};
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
    let files = undo::without(turn, turns.into_iter().flat_map(|past| past.checkpoints).collect())?;
    if files.is_empty() {
        return say(turn, "No change by the agent is in the files. What commands did is not tracked.");
    }
    join_all(files.into_iter().rev().map(|file| review_file(turn, file)))
        .await
        .into_iter()
        .collect::<Result<()>>()?;
    Ok(FinalReason::Done)
}

async fn review_file(turn: &Turn, Reverted { live, text, like, .. }: Reverted) -> Result<()> {
    let label = turn.workspace().label(&live.path);
    let op = match (&text, live.exists()) {
        (None, _) => ChangeOp::Create,
        (_, false) => ChangeOp::Delete,
        _ => ChangeOp::Modify,
    };
    let before = text.as_deref().unwrap_or_default().into();
    let ask =
        change::ask_about("Keep the changes to", Review::new(label.clone(), op, before, live.text.clone()));
    let ask = Ask { applied: true, ..ask }
        .detail("These are in the file already. Rejecting a hunk reverts it.".to_owned());
    let answered = turn.ask(ask.answer('n', "Close, changing nothing", Decision::Deny)).await?;
    let kept = &answered.decided.text;
    if !answered.allows() || **kept == *live.text {
        return Ok(());
    }
    let target = Some(kept.as_str()).filter(|kept| text.is_some() || !kept.is_empty());
    let Landing::Landed(landed) =
        change::land(turn, &live.path, Some(&live.text), target, like.as_ref().filter(|_| !live.exists()))
            .await?
    else {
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
    turn.record(Record::Note {
        text: format!("I reverted some of your changes to {label}:\n{reverted}{reasons}"),
        situation: None,
    })
    .await?;
    turn.note(
        Level::Info,
        format!("Reverted in {label}: {}.", diff::stat(&diff::hunks(&landed.before, &landed.written.text))),
    )
    .await
}
