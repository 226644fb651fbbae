//! `delete_file` and `move_file`, which only propose.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use margent_workspace::seen::Belief;
use serde::Deserialize;
use serde_json::json;

use super::{Prepared, Tool, read};
use crate::change::{self, Proposal};
use crate::gate::{self, Need, Pass};
use crate::turn::Turn;
use crate::turn::calls::Call;

#[derive(Deserialize)]
struct DeleteFile {
    path: String,
}

#[derive(Deserialize)]
struct MoveFile {
    from: String,
    to: String,
}

pub fn delete_file() -> Tool {
    let schema = (json!({"path": {"type": "string"}}), &["path"][..]);
    let tool = Tool::new("delete_file", "Delete a text file.", schema, |turn, DeleteFile { path }| {
        let path = source(turn, &path)?;
        Prepared::new(need(turn, &path), async move |call: Call, mut pass: Pass| {
            let file = current(&call.turn, &path)?;
            ensure!(!file.live.is_unsaved(), "It has unsaved work in the editor, so it is not deleted.");
            let belief = call.turn.session.conversation.lock().seen.belief(&file.live.path, &file.live.text);
            if let Belief::Earlier(_) | Belief::Lost = belief {
                pass.warning.get_or_insert("This file has changed since the model read it.".into());
            }
            change::propose(&call, pass, vec![Proposal { text: None, to: None, ..file }]).await
        })
    });
    tool.batched()
}

pub fn move_file() -> Tool {
    let schema = (json!({"from": {"type": "string"}, "to": {"type": "string"}}), &["from", "to"][..]);
    let tool =
        Tool::new("move_file", "Move or rename a text file.", schema, |turn, MoveFile { from, to }| {
            ensure!(!to.ends_with('/'), "`to` names a folder. Give the file's whole new path.");
            let (from, to) = (source(turn, &from)?, turn.workspace().resolve(&to)?);
            Prepared::new(need(turn, &from), async move |call: Call, pass: Pass| {
                let mut file = current(&call.turn, &from)?;
                move_to(&call.turn, &mut file, to)?;
                change::propose(&call, pass, vec![file]).await
            })
        });
    tool.batched()
}

pub fn move_to(turn: &Turn, file: &mut Proposal, to: PathBuf) -> Result<()> {
    let [from_label, to_label] = [&file.live.path, &to].map(|path| turn.workspace().label(path));
    ensure!(file.live.exists(), "{from_label} is new in this reply. Write it to {to_label} instead.");
    ensure!(!file.live.is_unsaved(), "{from_label} has unsaved work in the editor, so it is not moved.");
    ensure!(read::existing(turn, &to.to_string_lossy()).is_err(), "{to_label} already exists.");
    margent_workspace::disk::regular_file(&to).with_context(|| format!("Cannot write {to_label}"))?;
    file.to = Some(to);
    Ok(())
}

/// Paths are resolved, so acting on a link would act on what it leads to.
fn source(turn: &Turn, path: &str) -> Result<PathBuf> {
    let spelt = turn.workspace().spelt(path);
    if let Some((folder, name)) = spelt.parent().zip(spelt.file_name()) {
        ensure!(
            !margent_workspace::real_path(folder)?.join(name).is_symlink(),
            "{path} is a link. Use run_command."
        );
    }
    read::existing(turn, path)
}

/// The result of a partial accept would show some of the file.
fn need(turn: &Turn, path: &Path) -> Need {
    Need::Write { path: path.to_owned(), reads: gate::read_warning(turn, path).is_some() }
}

fn current(turn: &Turn, path: &Path) -> Result<Proposal> {
    let file = turn
        .batch
        .current(turn.workspace(), path)
        .context("This takes one text file; for others use run_command")?;
    ensure!(file.text.is_some(), "{} does not exist.", turn.workspace().label(path));
    ensure!(
        !change::looks_masked(&file.live.text),
        "It holds the words that hide a key, so this could not be undone. Use run_command."
    );
    Ok(file)
}
