//! The loop: stream a reply, run its calls, repeat.

use std::collections::HashSet;

use anyhow::Result;
use margent_llm::Stop;
use margent_protocol::{Action, Decision, Event, FinalReason, Level, Mode, Notice, QuestionKind};
use margent_workspace::count;

use super::reply::Replies;
use super::{Turn, input, instructions, order};
use crate::extensions::hooks;
use crate::questions::Ask;
use crate::session::record::Record;
use crate::tools::Toolbox;

/// So many rounds in a row that show the model nothing new look like a loop.
const STALE_ROUNDS: usize = 8;

pub async fn converse(turn: &Turn) -> Result<FinalReason> {
    let ended = rounds(turn).await;
    if turn.session.parent.is_none() {
        let failure = if turn.cancel.is_cancelled() { FinalReason::Cancelled } else { FinalReason::Error };
        hooks::turn_end(turn, *ended.as_ref().unwrap_or(&failure)).await;
    }
    ended
}

async fn rounds(turn: &Turn) -> Result<FinalReason> {
    let tools = Toolbox::load(turn).await?;
    let mut replies = Replies::new(turn, &tools).await?;
    let mut progress = Progress::default();
    loop {
        input::take_queued(turn).await?;
        if let Some(situation) = instructions::new_situation(turn) {
            turn.record(Record::Note { text: situation.clone(), situation: Some(situation) }).await?;
        }
        let stop = replies.next().await?;
        let fingerprints = order::run_pending(turn, &tools, stop == Stop::CutOff).await?;
        if fingerprints.is_empty() && stop != Stop::Paused && turn.session.state.lock().queue.is_empty() {
            offer_plan(turn).await?;
            return Ok(FinalReason::Done);
        }
        if let Some(doubt) = progress.doubt(fingerprints, turn.settings.max_rounds()) {
            let ask = Ask::new(QuestionKind::Continue, format!("{doubt} Go on?"));
            if !turn
                .ask(ask.answer('y', "Go on", Decision::Allow).answer('n', "Stop", Decision::Deny))
                .await?
                .allows()
            {
                return Ok(FinalReason::MaxRounds);
            }
        }
    }
}

async fn offer_plan(turn: &Turn) -> Result<()> {
    if turn.session.mode() != Mode::Plan || turn.session.parent.is_some() {
        return Ok(());
    }
    let action = Some(Action { label: "Carry out the plan".into(), prompt: "/go".into() });
    turn.keep(Event::Notice(Notice {
        level: Level::Info,
        message: "Plan mode: nothing was changed.".into(),
        action,
    }))
    .await
}

#[derive(Default)]
struct Progress {
    rounds: usize,
    stale_rounds: usize,
    /// Each call so far, with its result.
    seen: HashSet<u64>,
}

impl Progress {
    /// Counts a round, and says why to ask before another, if there is a reason.
    fn doubt(&mut self, fingerprints: Vec<u64>, max_rounds: usize) -> Option<String> {
        let known = self.seen.len();
        self.seen.extend(fingerprints);
        self.rounds += 1;
        self.stale_rounds = if self.seen.len() > known { 0 } else { self.stale_rounds + 1 };
        if self.rounds.is_multiple_of(max_rounds) {
            Some(format!("This turn has taken {}.", count(self.rounds, "round")))
        } else if self.stale_rounds == STALE_ROUNDS {
            self.stale_rounds = 0;
            Some(format!(
                "For {STALE_ROUNDS} rounds the model has repeated the same calls with the same results."
            ))
        } else {
            None
        }
    }
}
