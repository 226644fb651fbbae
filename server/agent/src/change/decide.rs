//! Taking one file's proposal through review until it lands or is refused.

use anyhow::Result;
use margent_protocol::{Decision, Mode};
use margent_workspace::diff;

use super::report::Report;
use super::{Landing, Proposal, check, land};
use crate::gate::{self, Pass};
use crate::language::watch::Watch;
use crate::tools::Outcome;
use crate::turn::Cancelled;
use crate::turn::calls::{self, Call};

const VANISHED: &str =
    "The file was moved or deleted meanwhile, so nothing was written. Accepting makes it again.";
pub const CONFLICT: &str = "The file changed in the same place meanwhile, so nothing was written. This is the draft against the file as it is now.";

pub struct Case {
    pub proposal: Proposal,
    pub pass: Pass,
    /// The calls that made it, in order.
    pub calls: Vec<Call>,
    /// Its place among the files of a call that changes several.
    pub part: Option<usize>,
}

pub async fn decide(Case { proposal: first, pass, calls, part }: Case, watch: &Watch) -> Result<Outcome> {
    let turn = &calls[0].turn;
    if first.is_unchanged() {
        let label = turn.workspace().label(&first.live.path);
        return Ok(Outcome::new(format!("{label} already has this text; nothing changed."), "no change"));
    }
    let mut report = Report::new(turn, &first, part.is_some());
    let guarded = |path| gate::write_warning(turn, path, turn.session.mode());
    let mut warning = guarded(first.place()).or(pass.warning);
    warning = warning.or_else(|| placeholder_warning(&first.live.text, first.draft()));
    let (mut proposal, part) = (first.clone(), part.map(|part| format!(".{part}")).unwrap_or_default());
    let mut attempt = 0;
    loop {
        attempt += 1;
        let reviewed = pass.review || warning.is_some();
        if reviewed {
            report.warning = warning.take();
            let mut ask = proposal.review(turn).detail(report.warning.clone());
            ask.question.inline = pass.inline.then_some(true);
            let ask = ask
                .answer('a', "Accept, and stop asking about edits (mode edits)", Decision::Always)
                .answer('n', "Reject file", Decision::Deny);
            let answered = calls::ask(&calls, &format!("edit{attempt}{part}"), ask).await?;
            if answered.decision == Decision::Always && turn.session.mode() == Mode::Ask {
                turn.choose(|prefs| prefs.mode = Some(Mode::Edits)).await?;
            }
            let accepted = answered.allows() && answered.decided.accepted;
            let draft = report.reviewed(answered);
            // Whatever the user kept of a file to delete stays.
            if first.text.is_some() || !draft.is_empty() {
                proposal = proposal.with_text(&draft);
            }
            let Proposal { live, text, to, .. } = &proposal;
            if !accepted || live.exists() && to.is_none() && text.as_ref() == Some(&live.text) {
                return Ok(report.refused());
            }
            // The user's own edit may not fit the file's encoding, and must not be lost for it.
            if let Err(why) = check(live, &draft) {
                warning = Some(format!("This cannot be written: {why:#}."));
                continue;
            }
        }
        watch.before_landing(&proposal.live.path).await;
        if !reviewed && turn.cancel.is_cancelled() {
            return Err(Cancelled.into());
        }
        let now = match land::proposal(turn, &proposal).await {
            Ok(Landing::Landed(landed)) => {
                watch.landed(&proposal, &landed);
                return Ok(report.landed(landed));
            }
            Ok(Landing::Conflict(now)) => now,
            // The user's work on the draft must not be lost with it.
            Err(why) if proposal.text != first.text => {
                warning = Some(format!("This cannot be written: {why:#}"));
                continue;
            }
            Err(why) => return Err(why),
        };
        if let (Some(draft), true) = (&mut proposal.text, now.exists()) {
            *draft = diff::merge_favouring_ours(&proposal.live.text, draft, &now.text).into();
        }
        warning = Some(if now.exists() { CONFLICT } else { VANISHED }.into());
        (proposal.live, report.conflicted) = (now, true);
    }
}

/// Models sometimes swap real code for a comment that says it is still there.
fn placeholder_warning(before: &str, after: &str) -> Option<String> {
    const PHRASES: [&str; 8] =
        ["existing", "rest of", "unchanged", "the same", "as before", "omitted", "remaining", "previous"];
    let (hunks, lines) = (diff::hunks(before, after), diff::lines(after));
    let removed = hunks.iter().map(|hunk| hunk.old.len().saturating_sub(hunk.new.len())).sum::<usize>();
    let is_placeholder = |line: &&&str| {
        let line = line.trim().to_lowercase();
        let is_comment = ["//", "#", "--", "/*", "<!--", "{/*", ";", "...", "…"]
            .iter()
            .any(|start| line.starts_with(start));
        is_comment && (line.contains("...") || PHRASES.iter().any(|phrase| line.contains(phrase)))
    };
    let placeholder = hunks
        .iter()
        .filter(|hunk| hunk.old.len() > hunk.new.len())
        .flat_map(|hunk| &lines[hunk.new.clone()])
        .find(is_placeholder)?;
    (removed >= 10).then(|| {
        format!(
            "This removes {removed} lines and adds what looks like a placeholder: {}",
            crate::one_line(placeholder, 100)
        )
    })
}
