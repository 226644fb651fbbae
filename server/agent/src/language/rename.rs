//! A language server's rename, as proposals.

use anyhow::{Context, Result, bail, ensure};
use lsp_types::TextEdit;
use margent_workspace::buffers::{Units, apply_edits};
use margent_workspace::editor::path_of;
use serde_json::Value;

use crate::change::{self, Proposal};
use crate::gate::{self, Pass};
use crate::tools::Outcome;
use crate::turn::Turn;
use crate::turn::calls::Call;

const MAX_FILES: usize = 500;

/// `edit` is LSP's `WorkspaceEdit`.
pub async fn propose(
    call: &Call,
    pass: Pass,
    symbol: &str,
    edit: &Value,
    encoding: Option<&str>,
) -> Result<Outcome> {
    let units = encoding.and_then(Units::named).unwrap_or_default();
    let mut rename = Rename { turn: &call.turn, symbol, units, files: Vec::new() };
    rename.read(edit).context("Nothing was renamed")?;
    ensure!(!rename.files.is_empty(), "The language server cannot rename this. Use grep and edit_file.");
    rename.files.sort_by(|a, b| a.live.path.cmp(&b.live.path));
    change::propose(call, pass, rename.files).await
}

struct Rename<'a> {
    turn: &'a Turn,
    symbol: &'a str,
    units: Units,
    files: Vec<Proposal>,
}

impl Rename<'_> {
    fn read(&mut self, edit: &Value) -> Result<()> {
        let Some(steps) = edit["documentChanges"].as_array().filter(|steps| !steps.is_empty()) else {
            let mut changes = edit["changes"].as_object().into_iter().flatten();
            return changes.try_for_each(|(uri, edits)| self.edit(uri, edits));
        };
        for step in steps {
            let uri = |pointer| step.pointer(pointer).and_then(Value::as_str).context("a step names no file");
            match step["kind"].as_str() {
                None => self.edit(uri("/textDocument/uri")?, &step["edits"])?,
                Some("rename") => {
                    let (turn, to) = (self.turn, self.path(uri("/newUri")?)?);
                    crate::tools::files::move_to(turn, self.file(uri("/oldUri")?)?, to)?;
                }
                Some(kind) => bail!("the language server wants to {kind} a file as well"),
            }
        }
        Ok(())
    }

    fn edit(&mut self, uri: &str, edits: &Value) -> Result<()> {
        let edits: Vec<TextEdit> =
            serde_json::from_value(edits.clone()).context("its edits are not valid")?;
        let (turn, units) = (self.turn, self.units);
        let name = self.symbol.rsplit(['.', ':']).next().unwrap_or_default();
        let file = self.file(uri)?;
        let text = file.text.as_deref().unwrap_or_default();
        let lines: Vec<_> = text.split('\n').collect();
        // A server that has not heard of a change on disk gives places that now hold something else.
        let in_place = |TextEdit { range, .. }: &TextEdit| {
            let mut touched = lines.iter().take(range.end.line as usize + 1).skip(range.start.line as usize);
            touched.any(|line| line.contains(name))
        };
        let label = turn.workspace().label(&file.live.path);
        let on_its_lines = edits.iter().all(in_place);
        let (text, replaced) =
            apply_edits(text, edits, units).with_context(|| format!("its edits to {label} overlap"))?;
        let beside = |replaced: &String| replaced.chars().count() == name.chars().count() && replaced != name;
        ensure!(
            on_its_lines && !replaced.iter().any(beside),
            "the language server's view of {label} is out of date"
        );
        file.text = Some(text.into());
        Ok(())
    }

    fn path(&self, uri: &str) -> Result<std::path::PathBuf> {
        let path = path_of(uri).with_context(|| format!("{uri} is not a file"))?;
        match gate::read_warning(self.turn, &path) {
            Some(why) => bail!("it would change {}, which {why}", self.turn.workspace().label(&path)),
            None => Ok(path),
        }
    }

    fn file(&mut self, uri: &str) -> Result<&mut Proposal> {
        let (path, workspace) = (self.path(uri)?, self.turn.workspace());
        if let Some(known) =
            self.files.iter().position(|file| file.live.path == path || file.to.as_ref() == Some(&path))
        {
            return Ok(&mut self.files[known]);
        }
        ensure!(self.files.len() < MAX_FILES, "it would change over {MAX_FILES} files");
        let live = workspace.live(&path)?;
        ensure!(live.exists(), "{} does not exist", workspace.label(&path));
        Ok(self.files.push_mut(Proposal::unchanged(live)))
    }
}
