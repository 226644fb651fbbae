//! `/undo`, `/rewind`, `/redo` and `/reset`: jumps in the log, with the files brought along.

use anyhow::{Context, Result, bail};
use margent_protocol::{Decision, FinalReason, Level, QuestionKind};
use margent_workspace::count;

use super::{say, sessions};
use crate::change::revert::{Reverted, without};
use crate::change::{Landing, land};
use crate::questions::Ask;
use crate::session::checkpoint::{Chain, Checkpoint};
use crate::session::log::{self, Walk};
use crate::session::record::Record;
use crate::turn::Turn;

const OFFERED_TURNS: usize = 9;

/// A turn that still stands.
pub struct Past {
    /// The record that started it.
    number: u64,
    typed: String,
    pub checkpoints: Vec<Checkpoint>,
}

/// The last `limit` turns, oldest first.
pub async fn past_turns(turn: &Turn, limit: usize) -> Result<Vec<Past>> {
    turn.open().await?;
    let read = turn.session.read(move |store, id, _| {
        let (mut walk, mut turns, mut checkpoints) =
            (Walk::standing(store, id, u64::MAX), Vec::new(), Vec::new());
        while turns.len() < limit
            && let Some((number, record)) = walk.previous()?
        {
            match record {
                Record::Checkpoint(checkpoint) => checkpoints.push(checkpoint),
                Record::User(user) if !user.steering => {
                    turns.push(Past {
                        number,
                        typed: user.typed,
                        checkpoints: Chain::unpack_all(std::mem::take(&mut checkpoints))?,
                    });
                }
                _ => {}
            }
        }
        turns.reverse();
        Ok(turns)
    });
    read.await
}

pub async fn undo(turn: &Turn, _: &str) -> Result<FinalReason> {
    take_back(turn, past_turns(turn, 1).await?).await
}

pub async fn rewind(turn: &Turn, number: &str) -> Result<FinalReason> {
    let mut turns = past_turns(turn, usize::MAX).await?;
    if turns.is_empty() {
        return take_back(turn, turns).await;
    }
    let mut chosen = number.to_owned();
    if chosen.is_empty() {
        let mut ask = Ask::new(QuestionKind::Choice, "Go back to before which turn?");
        for ((index, past), key) in turns.iter().enumerate().rev().take(OFFERED_TURNS).zip('1'..) {
            let label = format!("{} (turn {})", crate::one_line(&past.typed, 60), index + 1);
            ask = ask.option(key, &label, Decision::Allow, Some(&(index + 1).to_string()));
        }
        let older = (turns.len() > OFFERED_TURNS).then(|| "For an earlier turn, use /rewind N.".to_owned());
        let answered = turn.ask(ask.detail(older).answer('n', "Stay here", Decision::Deny)).await?;
        let Some(option) = answered.option.clone().filter(|_| answered.allows()) else {
            return Ok(FinalReason::Done);
        };
        chosen = option;
    }
    match chosen.parse::<usize>() {
        Ok(number) if (1..=turns.len()).contains(&number) => {
            take_back(turn, turns.split_off(number - 1)).await
        }
        _ => bail!("/rewind takes a turn from 1 to {}, not {chosen:?}.", turns.len()),
    }
}

pub async fn reset(turn: &Turn, _: &str) -> Result<FinalReason> {
    if past_turns(turn, 1).await?.is_empty() {
        return say(turn, "The conversation is empty already.");
    }
    let from = turn.session.read(|_, _, head| Ok(head)).await?;
    jump(
        turn,
        0,
        Some(from),
        "The conversation is cleared, and files are as they were. /redo brings it back.".into(),
    )
    .await
}

pub async fn redo(turn: &Turn, _: &str) -> Result<FinalReason> {
    turn.open().await?;
    let found = turn.session.read(|store, id, _| {
        let mut walk = Walk::standing(store, id, u64::MAX);
        let (number, from) = loop {
            match walk.previous()? {
                Some((number, Record::Jump { from: Some(from), .. })) => break (number, from),
                None | Some((_, Record::User(_))) => return Ok(None),
                Some(_) => {}
            }
        };
        // The undo wrote checkpoints of its own, between where it started and its jump.
        let (mut walk, mut checkpoints) = (Walk::everything(store, id, number), Vec::new());
        while let Some((_, record)) = walk.previous()?.filter(|(number, _)| *number > from) {
            if let Record::Checkpoint(checkpoint) = record {
                checkpoints.push(checkpoint);
            }
        }
        Ok(Some((from, Chain::unpack_all(checkpoints)?)))
    });
    let Some((from, checkpoints)) = found.await? else { return say(turn, "There is nothing to redo.") };
    let files = revert(turn, checkpoints).await?;
    jump(turn, from, None, format!("Redone. {files}")).await
}

async fn take_back(turn: &Turn, turns: Vec<Past>) -> Result<FinalReason> {
    let Some(first) = turns.first() else { return say(turn, "There is nothing to undo.") };
    let (to, from) = (first.number - 1, turn.session.read(|_, _, head| Ok(head)).await?);
    let what =
        format!("Took back {}, from \"{}\".", count(turns.len(), "turn"), crate::one_line(&first.typed, 60));
    let files = revert(turn, turns.into_iter().flat_map(|past| past.checkpoints).collect()).await?;
    jump(turn, to, Some(from), format!("{what} {files} What commands did is not undone. /redo returns."))
        .await
}

async fn jump(turn: &Turn, to: u64, from: Option<u64>, message: String) -> Result<FinalReason> {
    turn.session.jobs.cancel();
    turn.record(Record::Jump { to, from }).await?;
    let tasks = turn.session.read(move |store, id, _| log::tasks_at(store, id, to)).await?;
    turn.session.state.lock().prefs.tasks = tasks;
    turn.session.recount();
    turn.note(Level::Info, message).await?;
    sessions::switch(turn, &turn.session.id)
}

/// Reverts the files, and says in a sentence or two how that went.
async fn revert(turn: &Turn, checkpoints: Vec<Checkpoint>) -> Result<String> {
    turn.session.conversation.lock().chain = Chain::default();
    let mut files = without(turn, checkpoints)?;
    let (mut restored, mut left) = (Vec::new(), Vec::new());
    // All questions come first, so that a cancel changes nothing.
    for Reverted { file, conflicted, .. } in &mut files {
        let guarded = [&file.live.path, file.place()]
            .into_iter()
            .find_map(|path| crate::gate::write_warning(turn, path, turn.session.mode()));
        let warning = match (*conflicted, file.live.exists()) {
            (true, false) => {
                Some("You have moved or deleted this file since. Accepting makes it again.".to_owned())
            }
            (true, true) => {
                Some("You have changed these lines since. Accepting drops your change there.".to_owned())
            }
            (false, _) => guarded,
        };
        if warning.is_some() {
            let answered = turn
                .ask(file.review(turn).detail(warning).answer('n', "Leave the file as it is", Decision::Deny))
                .await?;
            *conflicted = !(answered.allows() && answered.decided.accepted);
            let text = answered.decided.text;
            file.text = (file.text.is_some() || !text.is_empty()).then(|| text.into());
        }
    }
    let mut needed = Vec::new();
    for Reverted { file, conflicted, origin } in files {
        let label = turn.workspace().label(file.place());
        let landing = match conflicted || needed.contains(&file.live.path) {
            true => Ok(Landing::Conflict(file.live)),
            false => land::proposal(turn, &file).await,
        };
        needed.extend(origin.filter(|_| !matches!(landing, Ok(Landing::Landed(_)))));
        match landing.context("it could not be written") {
            Ok(Landing::Landed(_)) => restored.push(label),
            Ok(Landing::Conflict(_)) => {
                left.push(format!("{label} is left as it is, because of a conflict with your own changes."))
            }
            Err(error) => left.push(format!("{label} is left as it is: {}.", error.root_cause())),
        }
    }
    let restored = if restored.is_empty() {
        "No file changed.".into()
    } else {
        format!("Restored {}.", restored.join(", "))
    };
    Ok([restored].into_iter().chain(left).collect::<Vec<_>>().join(" "))
}
