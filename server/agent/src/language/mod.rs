//! What the user's language servers know, reached through the editor.

pub mod navigate;
mod rename;
pub mod watch;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use margent_protocol::{Diagnostic, Level};
use margent_workspace::count;
use margent_workspace::editor::{Language, path_of};
use serde::Deserialize;
use serde_json::json;

use crate::gate::{self, Need};
use crate::tools::{Outcome, Prepared, Tool, read};
use crate::turn::Turn;

const MAX_LISTED: usize = 50;
const MESSAGE_BYTES: usize = 400;

#[derive(Deserialize)]
struct Diagnose {
    path: Option<String>,
}

/// The tools that this client can serve.
pub fn tools(turn: &Turn) -> Vec<Tool> {
    if turn.workspace().language().is_none() {
        return Vec::new();
    }
    let description = "Errors and warnings from the editor's language servers, for a file, a folder, or all they have looked at. \
        Those that your edits cause come with the edit's result.";
    let schema = (json!({"path": {"type": "string"}}), &[][..]);
    let diagnostics = Tool::new("diagnostics", description, schema, |turn, Diagnose { path }| {
        let path = read::existing_or_root(turn, path)?;
        if let Some(why) = gate::read_warning(turn, &path) {
            anyhow::bail!("That path {why}, so its diagnostics are not given.");
        }
        Prepared::new(Need::Nothing, async move |call, _| diagnostics(&call.turn, &path).await)
    });
    vec![diagnostics.read_only(), navigate::tool()]
}

fn servers(turn: &Turn) -> Result<&dyn Language> {
    turn.workspace().language().context("This client has no language servers to ask.")
}

/// The diagnostics at or under `path`.
pub async fn diagnostics(turn: &Turn, path: &Path) -> Result<Outcome> {
    let files = if path.is_dir() { Vec::new() } else { vec![path.to_owned()] };
    let now = watch::once_reported(turn, &files, watch::patience(turn)).await?;
    let mut found = readable(turn, &now.diagnostics);
    found.retain(|(file, _)| file.starts_with(path));
    let label = turn.workspace().label(path);
    Ok(match (found.is_empty(), now.served.first()) {
        (false, _) => Outcome::new(list(turn, &found), tally(&found)),
        (true, _) if files.is_empty() => {
            Outcome::new("No errors or warnings in the files looked at so far.", "none")
        }
        (true, None) => Outcome::new(format!("No language server looks at {label}."), "no language server"),
        (true, Some(served)) if served.reports == 0 => {
            Outcome::new(format!("The language server has reported nothing on {label} so far."), "none yet")
        }
        (true, Some(_)) => Outcome::new(format!("No errors or warnings in {label}."), "none"),
    })
}

type Found<'a> = (PathBuf, &'a Diagnostic);

/// Errors, then warnings. A message can quote its file, so only files that the model may read count.
fn readable<'a>(turn: &Turn, diagnostics: &'a [Diagnostic]) -> Vec<Found<'a>> {
    let mut found = Vec::new();
    for of_file in diagnostics.chunk_by(|a, b| a.uri == b.uri) {
        if let Some(path) = path_of(&of_file[0].uri).filter(|path| gate::read_warning(turn, path).is_none()) {
            let serious = of_file.iter().filter(|diagnostic| diagnostic.level != Level::Info);
            found.extend(serious.map(|diagnostic| (path.clone(), diagnostic)));
        }
    }
    found.sort_by_cached_key(|(path, diagnostic)| {
        (diagnostic.level != Level::Error, path.clone(), diagnostic.line)
    });
    found
}

fn list(turn: &Turn, found: &[Found]) -> String {
    let line = |(path, Diagnostic { line, level, message, source, .. }): &Found| {
        let source =
            source.as_ref().map(|source| format!(" ({})", crate::one_line(source, 40))).unwrap_or_default();
        let (label, message) = (turn.workspace().label(path), crate::one_line(message, MESSAGE_BYTES));
        format!("{label}:{}: {level}: {message}{source}\n", line.saturating_add(1))
    };
    let more =
        (found.len() > MAX_LISTED).then(|| format!("[{} more are left out.]\n", found.len() - MAX_LISTED));
    found.iter().take(MAX_LISTED).map(line).chain(more).collect()
}

/// `1 error, 2 warnings`.
fn tally(found: &[Found]) -> String {
    let errors = found.iter().filter(|(_, diagnostic)| diagnostic.level == Level::Error).count();
    let kinds =
        [(errors, "error"), (found.len() - errors, "warning")].into_iter().filter(|(number, _)| *number > 0);
    kinds.map(|(number, noun)| count(number, noun)).collect::<Vec<_>>().join(", ")
}
