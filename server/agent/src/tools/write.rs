//! `edit_file` and `write_file`, which only propose. [`crate::change`] does the rest.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use margent_protocol::ToolStatus;
use margent_workspace::edit::{self, Edit};
use margent_workspace::encoding::plain;
use margent_workspace::live::Like;
use margent_workspace::seen::{Belief, View};
use margent_workspace::{diff, disk};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Prepared, Tool};
use crate::change::{self, Proposal};
use crate::gate::{Need, Pass};
use crate::turn::Turn;
use crate::turn::calls::Call;

#[derive(Deserialize)]
struct EditFile {
    path: String,
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
struct WriteFile {
    path: String,
    content: String,
}

pub fn edit() -> Tool {
    let description = "Change parts of a file. Each edit either replaces whole lines, from anchor `from` to anchor `to`, or replaces \
        the one exact match of `old`. To insert, replace a line with itself and the new lines. All edits refer to the file as you last \
        saw it, and apply together or not at all. The result has fresh anchors, so there is no need to read the file again.";
    let properties = json!({
        "path": {"type": "string"},
        "edits": {"type": "array", "items": {"type": "object", "required": ["text"], "properties": {
            "from": {"type": "string", "description": "Anchor of the first line, such as 12#ab"},
            "to": {"type": "string", "description": "Anchor of the last line; `from` by default"},
            "old": {"type": "string", "description": "Exact text, instead of anchors"},
            "all": {"type": "boolean", "description": "Replace every match of `old`"},
            "text": {"type": "string", "description": "The new text, without anchors; empty to delete"},
        }}},
    });
    Tool::new("edit_file", description, (properties, &["path", "edits"]), |turn, input| {
        prepare_edit(turn, input, None)
    })
    .batched()
}

/// `edit_file` for an inline edit, whose request `showed` this text.
pub fn inline(showed: Arc<str>) -> Tool {
    let prepare = move |turn: &Turn, input| {
        let input = serde_json::from_value(input).context("Bad arguments")?;
        prepare_edit(turn, input, Some(showed.clone()))
    };
    Tool::foreign(edit().spec, false, prepare)
}

fn prepare_edit(
    turn: &Turn,
    EditFile { path, edits }: EditFile,
    inline: Option<Arc<str>>,
) -> Result<Prepared> {
    ensure!(!edits.is_empty(), "`edits` is empty.");
    let path = super::read::existing(turn, &path)?;
    Prepared::new(Need::Write { path: path.clone(), reads: true }, async move |call, pass: Pass| {
        let pass = Pass { review: pass.review || inline.is_some(), inline: inline.is_some(), ..pass };
        edit_file(&call, pass, &path, edits, inline).await
    })
}

pub fn write() -> Tool {
    let description =
        "Create a file, and its folders, or replace all of one. To change part of a file, use edit_file.";
    let properties = json!({"path": {"type": "string"}, "content": {"type": "string"}});
    Tool::new(
        "write_file",
        description,
        (properties, &["path", "content"]),
        |turn, WriteFile { path, content }| {
            ensure!(!path.ends_with('/'), "{path} names a folder, not a file.");
            let path = turn.workspace().resolve(&path)?;
            let exists = disk::regular_file(&path)
                .with_context(|| format!("Cannot write {}", path.display()))?
                .is_some();
            // The result of a partial accept would show a secret file's other lines.
            let reads = exists && turn.settings.secret_files().holds(&path);
            Prepared::new(Need::Write { path: path.clone(), reads }, async move |call, pass| {
                write_file(&call, pass, &path, &content).await
            })
        },
    )
    .batched()
}

async fn edit_file(
    call: &Call,
    mut pass: Pass,
    path: &Path,
    edits: Vec<Edit>,
    inline: Option<Arc<str>>,
) -> Result<Outcome> {
    let (turn, file) = (&call.turn, call.turn.batch.current(call.turn.workspace(), path)?);
    // An inline edit may fill a new buffer that has no file yet.
    let current = file
        .text
        .clone()
        .or(inline.as_ref().map(|_| "".into()))
        .with_context(|| format!("{} does not exist.", turn.workspace().label(path)))?;
    let (base, view) = match inline {
        Some(shown) => (shown.clone(), View::of_all(&shown)),
        None => (current.clone(), turn.session.conversation.lock().seen.view(&file.live.path, &current)),
    };
    let text = base.clone();
    match turn
        .unless_cancelled(tokio::task::spawn_blocking(move || edit::apply(&text, &edits, &view)))
        .await??
    {
        Ok(text) => {
            let merged = diff::merge(&base, &text, &current).unwrap_or_else(|| {
                pass.warning.get_or_insert(change::CONFLICT.into());
                diff::merge_favouring_ours(&base, &text, &current)
            });
            let proposal = file.with_text(&merged);
            // Every call of a batch waits here, and must not hold its own copies of the file.
            drop((base, current, text, merged));
            change::propose(call, pass, vec![proposal]).await
        }
        Err(refusal) => {
            let mut sighting =
                turn.session.conversation.lock().seen.look(&file.live.path, &base, refusal.shown);
            // Its anchors hold for a draft that the user may yet refuse.
            if base != file.live.text {
                sighting = sighting.believing(change::belief(turn, &file.live).or(Some(file.live.text)));
            }
            let seen = if pass.inline { Vec::new() } else { vec![sighting] };
            Ok(Outcome { status: ToolStatus::Error, seen, ..Outcome::new(refusal.message, "did not match") })
        }
    }
}

async fn write_file(call: &Call, mut pass: Pass, path: &Path, content: &str) -> Result<Outcome> {
    let (file, label) =
        (call.turn.batch.current(call.turn.workspace(), path)?, call.turn.workspace().label(path));
    let live = &file.live;
    let text = plain(if live.exists() { content.trim_start_matches('\u{feff}') } else { content });
    let belief = call.turn.session.conversation.lock().seen.belief(&live.path, &live.text);
    let merged = match belief {
        Belief::Earlier(base) if live.exists() => diff::merge(&base, &text, &live.text),
        Belief::Lost if live.exists() => None,
        Belief::Unread if live.is_unsaved() => {
            pass.warning
                .get_or_insert("This replaces your unsaved changes, which the model has not read.".into());
            Some(text.to_string())
        }
        _ => Some(text.to_string()),
    };
    // A write that only puts back what the model read would merge into nothing.
    let Some(merged) = merged.filter(|merged| *merged == text || *merged != *live.text) else {
        bail!(
            "Nothing was written: {label} has changed since you read it, and your text conflicts with that change. Read it again."
        );
    };
    let like = (!live.exists()).then(|| Like { raw: content.to_owned(), ..Like::default() });
    let mut outcome = change::propose(call, pass, vec![Proposal { like, ..file.with_text(&merged) }]).await?;
    if merged != text && outcome.status == ToolStatus::Ok {
        let kept = margent_workspace::output::bounded(&diff::unified(&text, &merged, 1), 4 << 10);
        outcome.output += &format!(
            "\nThe file had changed since you read it. These changes were kept on top of your text:\n{kept}"
        );
        outcome.seen = outcome.seen.into_iter().map(|sighting| sighting.believing(None)).collect();
    }
    Ok(outcome)
}
