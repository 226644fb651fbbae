//! Merging a change with a file's live text, and writing it after a checkpoint.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use margent_workspace::diff;
use margent_workspace::live::{Like, Live, Written};

use super::{Proposal, check};
use crate::mask;
use crate::session::checkpoint::Checkpoint;
use crate::session::record::Record;
use crate::turn::Turn;

/// How often to merge again for a buffer that changes faster than we can edit it.
const MERGES: usize = 8;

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
    pub deleted: bool,
}

pub async fn proposal(turn: &Turn, file: &Proposal) -> Result<Landing> {
    // Sessions take turns from here until the file is written.
    let _writing = turn.host.writing.lock().await;
    let Proposal { live, text, to, like } = file;
    match (text, to) {
        (Some(text), None) => land(turn, &live.path, Some(&live.text), Some(text), like.as_ref(), None).await,
        (Some(_), Some(to)) => move_to(turn, file, to).await,
        (None, _) => match saved(turn, &live.path).await? {
            now if now.exists() && now.text != live.text => Ok(Landing::Conflict(now)),
            now => land(turn, &now.path, Some(&now.text), None, None, None).await,
        },
    }
}

async fn saved(turn: &Turn, path: &Path) -> Result<Live> {
    let workspace = turn.workspace();
    workspace.refresh(Some(path)).await;
    let now = workspace.live(path)?;
    ensure!(!now.is_unsaved(), "Nothing changed: {} has unsaved work in the editor.", workspace.label(path));
    Ok(now)
}

/// The copy comes first, so that a failure loses nothing.
async fn move_to(turn: &Turn, file: &Proposal, to: &Path) -> Result<Landing> {
    let (now, label) = (saved(turn, &file.live.path).await?, turn.workspace().label(to));
    ensure!(now.exists(), "Nothing changed: {} is gone.", turn.workspace().label(&now.path));
    ensure!(!turn.workspace().live(to)?.exists(), "Nothing changed: {label} exists now.");
    let Some(merged) = diff::merge(&file.live.text, file.draft(), &now.text) else {
        return Ok(Landing::Conflict(now));
    };
    let like = file.like.clone().unwrap_or_else(|| now.like());
    let Landing::Landed(copy) = land(turn, to, None, Some(&merged), Some(&like), None).await? else {
        bail!("Nothing changed: {label} exists now.");
    };
    let stays = || format!("It was copied to {label}, but the original stays");
    match land(turn, &now.path, Some(&now.text), None, None, Some(to)).await.with_context(stays)? {
        Landing::Landed(removed) if removed.deleted => {
            Ok(Landing::Landed(Landed { before: now.text, ..copy }))
        }
        _ => bail!("{}: it changed meanwhile.", stays()),
    }
}

/// Merges the change from `base` to `target` into the live text, and writes it. `None` is no file.
async fn land(
    turn: &Turn,
    path: &Path,
    base: Option<&str>,
    target: Option<&str>,
    like: Option<&Like>,
    moved_to: Option<&Path>,
) -> Result<Landing> {
    let workspace = turn.workspace();
    let label = workspace.label(path);
    for _ in 0..MERGES {
        ensure!(
            margent_workspace::real_path(path)? == path,
            "Nothing was written: {label} now links elsewhere."
        );
        workspace.refresh(Some(path)).await;
        let live = workspace.live(path)?;
        let vanished = !live.exists() && target.is_some() && base.is_some_and(|base| !base.is_empty());
        let Some(merged) = diff::merge(base.unwrap_or_default(), target.unwrap_or_default(), &live.text)
            .filter(|_| !vanished)
        else {
            return Ok(Landing::Conflict(live));
        };
        // A file to delete that holds more than we put there holds the user's work.
        let (deleting, reforming) = (target.is_none() && merged.is_empty(), live.differs_in_form(like));
        let checkpoint = |before: Option<&str>, after: Option<&str>| {
            let checkpoint = Checkpoint {
                path: label.clone().into(),
                before: before.map(|text| mask::escape(&live.with_endings(text, None))),
                after: after.map(|text| mask::escape(&live.with_endings(text, like))),
                form: (deleting || reforming).then(|| live.like().form).flatten(),
                moved_to: moved_to.filter(|_| deleting).map(|to| workspace.label(to).into()),
            };
            let owner = turn.owner();
            owner.record_aside(&turn.host, &turn.settings, || {
                Record::Checkpoint(owner.conversation.lock().chain.pack(checkpoint))
            })
        };
        let (before, after) = (live.exists().then_some(&*live.text), (!deleting).then_some(merged.as_str()));
        let unchanged = || Written { text: merged.clone(), unsaved: None };
        let written = if before == after && !reforming {
            Some(unchanged())
        } else {
            let write = async {
                check(&live, &merged)?;
                checkpoint(before, after).await?;
                if deleting {
                    Ok(workspace.delete(&live, moved_to)?.then(unchanged))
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
            return Ok(Landing::Landed(Landed { before: live.text, merged, written, deleted: deleting }));
        }
    }
    bail!("Nothing was written: {label} kept changing, or the editor would not take the edit.")
}
