//! A file's text on either side of a change. Within a turn each text is stored as edits to the one
//! before it, so that many changes to a large file cost little more than one.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use margent_protocol::LineEdit;
use margent_workspace::diff;
use margent_workspace::encoding::Form;
use serde::{Deserialize, Serialize};

/// `None` is no file. Texts keep their line endings, so that an undo gives the same bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint<T = String> {
    /// Relative inside the workspace, so that another machine can undo it.
    pub path: PathBuf,
    pub before: Option<T>,
    pub after: Option<T>,
    /// How the file was stored, if this deleted it or changed that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<Form>,
    /// This deletion ends a move, whose copy is the checkpoint before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Packed {
    Whole(String),
    Edits(Vec<LineEdit>),
}

/// The last text of each file in a run of checkpoints.
#[derive(Default)]
pub struct Chain(HashMap<PathBuf, String>);

impl Chain {
    pub fn pack(
        &mut self,
        Checkpoint { path, before, after, form, moved_to }: Checkpoint,
    ) -> Checkpoint<Packed> {
        let [before, after] = [before, after].map(|text| {
            let text = text?;
            Some(match self.0.insert(path.clone(), text.clone()) {
                Some(last) => Packed::Edits(diff::line_edits(&last, &text)),
                None => Packed::Whole(text),
            })
        });
        Checkpoint { path, before, after, form, moved_to }
    }

    pub fn unpack(
        &mut self,
        Checkpoint { path, before, after, form, moved_to }: Checkpoint<Packed>,
    ) -> Result<Checkpoint> {
        let mut unpack = |packed| {
            let text = match packed {
                Packed::Whole(text) => Some(text),
                Packed::Edits(edits) => {
                    self.0.get(&path).and_then(|last| diff::apply_line_edits(last, &edits))
                }
            };
            let text =
                text.with_context(|| format!("The stored history of {} is damaged.", path.display()))?;
            self.0.insert(path.clone(), text.clone());
            anyhow::Ok(text)
        };
        Ok(Checkpoint {
            before: before.map(&mut unpack).transpose()?,
            after: after.map(&mut unpack).transpose()?,
            path,
            form,
            moved_to,
        })
    }

    /// A run that was found last first, in order and whole.
    pub fn unpack_all(newest_first: Vec<Checkpoint<Packed>>) -> Result<Vec<Checkpoint>> {
        let mut chain = Self::default();
        newest_first.into_iter().rev().map(|packed| chain.unpack(packed)).collect()
    }
}
