//! The one road for every file change: propose, review, merge with the live text, checkpoint, apply.

mod report;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use margent_protocol::{ChangeOp, Decision, Mode, QuestionKind};
use margent_workspace::diff;
use margent_workspace::live::{Live, Written};
use margent_workspace::review::Review;
use margent_workspace::seen::Belief;

use self::report::Report;
use crate::gate::Pass;
use crate::mask::MASK;
use crate::questions::Ask;
use crate::session::checkpoint::Checkpoint;
use crate::session::record::Record;
use crate::tools::Outcome;
use crate::turn::Turn;
use crate::turn::calls::Call;

/// How often to merge again for a buffer that changes faster than we can edit it.
const MERGES: usize = 8;
const VANISHED: &str =
    "The file was moved or deleted meanwhile, so nothing was written. Accepting makes it again.";
const CONFLICT: &str = "The file changed in the same place meanwhile, so nothing was written. This is the draft against the file as it is now.";

pub struct Proposal {
    pub live: Live,
    pub text: String,
    /// For a new file, the text whose line endings it takes.
    pub like: Option<String>,
}

pub enum Landing {
    Landed(Landed),
    /// Nothing was written. This is the file now.
    Conflict(Live),
}

pub struct Landed {
    /// The live text that was replaced.
    pub before: Arc<str>,
    pub merged: String,
    pub written: Written,
}

/// Takes a tool's proposal down the whole road, and says what became of it.
pub async fn propose(call: &Call, pass: Pass, proposal: Proposal) -> Result<Outcome> {
    let (turn, Proposal { live: original, text: proposed, like }) = (&call.turn, proposal);
    let label = turn.workspace().label(&original.path);
    if original.exists() && *original.text == *proposed {
        return Ok(Outcome::new(format!("{label} already has this text; nothing changed."), "no change"));
    }
    check(&original, &proposed).with_context(|| format!("Cannot write {label}"))?;
    let mut report = Report::new(turn, &original, &proposed);
    let mut warning = pass.warning.or_else(|| placeholder_warning(&original.text, &proposed));
    let (mut live, mut draft) = (original.clone(), proposed.clone());
    let mut attempt = 0;
    loop {
        attempt += 1;
        if pass.review || warning.is_some() {
            report.warning = warning.take();
            let ask = review(turn, &live, &draft, report.warning.clone());
            let answered = call
                .ask(
                    &format!("edit{attempt}"),
                    ask.answer('a', "Accept, and stop asking about edits (mode edits)", Decision::Always)
                        .answer('n', "Reject all", Decision::Deny),
                )
                .await?;
            if answered.decision == Decision::Always && turn.session.mode() == Mode::Ask {
                turn.choose(|prefs| prefs.mode = Some(Mode::Edits)).await?;
            }
            let kept = answered.allows()
                && answered.decided.accepted
                && (answered.decided.text != *live.text || !live.exists());
            draft = report.reviewed(answered);
            if !kept {
                return Ok(report.refused());
            }
            // The user's own edit may not fit the file's encoding, and must not be lost for it.
            if let Err(why) = check(&live, &draft) {
                warning = Some(format!("This cannot be written: {why:#}."));
                continue;
            }
        }
        match land(turn, &live.path, Some(&live.text), Some(&draft), like.as_deref()).await? {
            Landing::Landed(landed) => return Ok(report.landed(landed)),
            Landing::Conflict(now) if !now.exists() => {
                (live, warning, report.conflicted) = (now, Some(VANISHED.into()), true);
            }
            Landing::Conflict(now) => {
                draft = diff::merge_favouring_ours(&live.text, &draft, &now.text);
                (live, warning, report.conflicted) = (now, Some(CONFLICT.into()), true);
            }
        }
    }
}

/// A question that reviews `draft` against the live text. The caller adds the other answers.
pub fn review(turn: &Turn, live: &Live, draft: &str, warning: Option<String>) -> Ask {
    let (verb, op) = if live.exists() { ("Edit", ChangeOp::Modify) } else { ("Create", ChangeOp::Create) };
    review_texts(verb, turn.workspace().label(&live.path), op, live.text.clone(), draft.into())
        .detail(warning)
}

pub fn review_texts(verb: &str, label: String, op: ChangeOp, before: Arc<str>, after: Arc<str>) -> Ask {
    let summary =
        format!("{verb} {} ({})", crate::one_line(&label, 200), diff::stat(&diff::hunks(&before, &after)));
    let ask = Ask::new(QuestionKind::Edit, summary).answer('y', "Accept all", Decision::Allow);
    Ask { review: Some(Review::new(label, op, before, after)), ..ask }
}

/// Merges the change from `base` to `target` into the live text, and writes it. `None` is no file.
pub async fn land(
    turn: &Turn,
    path: &Path,
    base: Option<&str>,
    target: Option<&str>,
    like: Option<&str>,
) -> Result<Landing> {
    let (workspace, _turn_to_write) = (turn.workspace(), turn.host.writing.lock().await);
    let label = workspace.label(path);
    for _ in 0..MERGES {
        ensure!(
            margent_workspace::real_path(path)? == path,
            "Nothing was written: {label} now links elsewhere."
        );
        let live = workspace.live(path)?;
        let vanished = !live.exists() && target.is_some() && base.is_some_and(|base| !base.is_empty());
        let Some(merged) = diff::merge(base.unwrap_or_default(), target.unwrap_or_default(), &live.text)
            .filter(|_| !vanished)
        else {
            return Ok(Landing::Conflict(live));
        };
        // A file to delete that holds more than we put there holds the user's work.
        let deleting = target.is_none() && merged.is_empty();
        let checkpoint = |before: Option<&str>, after: Option<&str>| {
            let [before, after] = [before, after].map(|text| text.map(|text| live.with_endings(text)));
            let (owner, checkpoint) =
                (turn.owner(), Checkpoint { path: label.clone().into(), before, after });
            owner.record_aside(&turn.host, &turn.settings, || {
                Record::Checkpoint(owner.conversation.lock().chain.pack(checkpoint))
            })
        };
        let (before, after) = (live.exists().then_some(&*live.text), (!deleting).then_some(merged.as_str()));
        let unchanged = || Written { text: merged.clone(), unsaved: None };
        let written = if before == after {
            Some(unchanged())
        } else {
            let write = async {
                check(&live, &merged)?;
                checkpoint(before, after).await?;
                if deleting {
                    Ok(workspace.delete(&live)?.then(unchanged))
                } else {
                    workspace.write(&live, &merged, like).await
                }
            };
            write.await.with_context(|| format!("Cannot write {label}"))?
        };
        if let Some(written) = written {
            if written.text != merged {
                checkpoint(Some(&merged), Some(&written.text)).await?;
            }
            return Ok(Landing::Landed(Landed { before: live.text, merged, written }));
        }
    }
    bail!("Nothing was written: {label} kept changing, or the editor would not take the edit.")
}

/// What the model takes a file to hold, if that is not its live text.
pub fn belief(turn: &Turn, live: &Live) -> Option<Arc<str>> {
    match turn.session.conversation.lock().seen.belief(&live.path, &live.text) {
        Belief::Earlier(text) => Some(text),
        _ => None,
    }
}

fn check(live: &Live, text: &str) -> Result<()> {
    ensure!(
        text.matches(MASK).count() <= live.text.matches(MASK).count(),
        "the text has the mask `[key …{MASK}` where a key belongs; leave that line as it is"
    );
    live.can_hold(text)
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
