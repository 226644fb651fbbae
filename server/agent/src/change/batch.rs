//! The changes of one reply, which are proposed together.
//!
//! [`Batch::run`] takes each call as far as [`propose`], where it adds its change and waits. Once all have got
//! there, every file is decided at once, and each call wakes with its outcome and travels on.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use futures::future::join_all;
use margent_protocol::ToolStatus;
use margent_workspace::output::bounded;
use margent_workspace::{Workspace, count};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

use super::decide::{Case, decide};
use super::{Proposal, check, report};
use crate::gate::Pass;
use crate::language::watch::Watch;
use crate::tools::Outcome;
use crate::turn::Turn;
use crate::turn::calls::Call;

#[derive(Default)]
pub struct Batch {
    files: Mutex<Vec<Staged>>,
    joined: Notify,
}

struct Staged {
    case: Case,
    /// One for each of the case's calls.
    outcomes: Vec<oneshot::Sender<Outcome>>,
}

/// Adds a call's proposals to the batch, and says what became of them once that is settled.
pub async fn propose(call: &Call, pass: Pass, proposals: Vec<Proposal>) -> Result<Outcome> {
    let (turn, several) = (&call.turn, proposals.len() > 1);
    let labels: Vec<_> = proposals.iter().map(|file| turn.workspace().label(&file.live.path)).collect();
    for (proposal, label) in proposals.iter().zip(&labels) {
        check(&proposal.live, proposal.draft()).with_context(|| format!("Cannot write {label}"))?;
    }
    let stage = |(index, proposal)| {
        let part = several.then_some(index);
        turn.batch.stage(Case { proposal, pass: pass.clone(), calls: vec![call.clone()], part })
    };
    let waiting: Vec<_> = proposals.into_iter().enumerate().map(stage).collect();
    turn.batch.joined.notify_one();
    let mut outcomes = join_all(waiting).await.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(if outcomes.len() == 1 { outcomes.remove(0) } else { combine(&labels, outcomes) })
}

impl Batch {
    /// The file at `path` as the calls so far leave it.
    pub fn current(&self, workspace: &Workspace, path: &Path) -> Result<Proposal> {
        match self.find(path) {
            Some(staged) if staged.place() == path => Ok(staged),
            Some(moved) => bail!(
                "An earlier call of this reply moves {} to {}. Use the old path again only in a later reply.",
                workspace.label(path),
                workspace.label(moved.place())
            ),
            None => workspace.live(path).map(Proposal::unchanged),
        }
    }

    pub fn find(&self, path: &Path) -> Option<Proposal> {
        let files = self.files.lock();
        let mut proposals = files.iter().map(|staged| &staged.case.proposal);
        proposals.find(|proposal| proposal.place() == path || proposal.live.path == path).cloned()
    }

    pub async fn run<T>(&self, turn: &Turn, calls: Vec<impl Future<Output = T>>) -> Vec<T> {
        let (mut finished, mut waiting) = (Vec::new(), Vec::new());
        for mut call in calls.into_iter().map(Box::pin) {
            tokio::select! {
                biased;
                done = &mut call => finished.push(done),
                () = self.joined.notified() => waiting.push(call),
            }
        }
        if !waiting.is_empty() {
            finished.extend(tokio::join!(Box::pin(self.settle(turn)), join_all(waiting)).1);
        }
        finished
    }

    fn stage(&self, case: Case) -> oneshot::Receiver<Outcome> {
        let ((sender, outcome), mut files) = (oneshot::channel(), self.files.lock());
        match files.iter_mut().find(|staged| staged.case.proposal.live.path == case.proposal.live.path) {
            Some(Staged { case: earlier, outcomes }) => {
                earlier.proposal = case.proposal;
                earlier.pass.review |= case.pass.review;
                earlier.pass.warning = earlier.pass.warning.take().or(case.pass.warning);
                earlier.calls.extend(case.calls);
                outcomes.push(sender);
            }
            None => files.push(Staged { case, outcomes: vec![sender] }),
        }
        outcome
    }

    /// Reviews every file at once. Each lands when it is answered, and the last brings the diagnostics.
    async fn settle(&self, turn: &Turn) {
        let files = std::mem::take(&mut *self.files.lock());
        let watch = &Watch::new(turn, files.iter().map(|staged| &staged.case.proposal.live));
        if files.iter().any(|staged| staged.case.pass.review) {
            watch.warm_up();
        }
        let left = &AtomicUsize::new(files.len());
        let settle = |Staged { case, mut outcomes }| async move {
            let label = turn.workspace().label(case.proposal.place());
            let mut outcome = decide(case, watch).await.unwrap_or_else(Outcome::from);
            if left.fetch_sub(1, Ordering::Relaxed) == 1 {
                watch.report(&mut outcome).await;
            }
            let last = outcomes.pop();
            let pointer =
                format!("This was proposed as one with your last change to {label}. See that call's result.");
            for earlier in outcomes {
                _ = earlier.send(Outcome {
                    status: outcome.status,
                    ..Outcome::new(&pointer, "joined with a later change")
                });
            }
            if let Some(last) = last {
                _ = last.send(outcome);
            }
        };
        join_all(files.into_iter().map(settle)).await;
    }
}

/// One outcome for a call that changed several files.
fn combine(labels: &[String], outcomes: Vec<Outcome>) -> Outcome {
    let applied = outcomes.iter().filter(|outcome| outcome.status == ToolStatus::Ok).count();
    let note = format!("{applied} of {}", count(outcomes.len(), "file"));
    let mut all = Outcome::new(format!("Applied to {note}.\n"), note);
    let mut diffs = String::new();
    for (label, outcome) in labels.iter().zip(outcomes) {
        if applied == 0 {
            all.status = outcome.status;
        }
        all.output += &format!("{}\n", outcome.output.trim_end());
        diffs.extend(outcome.diff.map(|diff| format!("--- {label}\n+++ {label}\n{diff}")));

        all.problems = all.problems.or(outcome.problems);
        all.seen.extend(outcome.seen);
    }
    Outcome { diff: (!diffs.is_empty()).then(|| bounded(&diffs, report::DIFF_BYTES)), ..all }
}
