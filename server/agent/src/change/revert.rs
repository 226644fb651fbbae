//! Working out the files without a run of changes, keeping what the user did since.

use std::path::{Path, PathBuf};

use anyhow::Result;
use margent_workspace::diff;
use margent_workspace::encoding::plain;
use margent_workspace::live::Like;

use super::Proposal;
use crate::session::checkpoint::Checkpoint;
use crate::turn::Turn;

pub struct Reverted {
    pub file: Proposal,
    /// The user has since changed the same lines, and the proposal drops that work.
    pub conflicted: bool,
    /// The file that holds this text now, which must not go unless this one lands.
    pub origin: Option<PathBuf>,
}

pub fn without(turn: &Turn, checkpoints: Vec<Checkpoint>) -> Result<Vec<Reverted>> {
    let mut files = Files { turn, all: Vec::new() };
    let reveal = |text: Option<String>| text.map(|text| turn.host.mask.reveal(text));
    let mut checkpoints = checkpoints.into_iter().rev().peekable();
    while let Some(Checkpoint { path, before, after, form, moved_to }) = checkpoints.next() {
        let (raw, mut after, mut moved) = (reveal(before), reveal(after), None);
        // A move is a copy and then a deletion. The copy goes back, with whatever was done to it.
        if let Some(copy) = checkpoints.next_if(|copy| Some(&copy.path) == moved_to.as_ref()) {
            let Reverted { file, origin, .. } = files.at(&copy.path)?;
            after = reveal(copy.after);
            moved = Some((file.text.take(), origin.take().unwrap_or_else(|| file.live.path.clone())));
        }
        let Reverted { file, conflicted, origin } = files.at(&path)?;
        if let Some((text, from)) = moved {
            *conflicted |= std::mem::replace(&mut file.text, text).is_some();
            *origin = Some(from).filter(|from| *from != file.live.path);
        }
        let [before, after] = [&raw, &after].map(|text| text.as_deref().map(plain));
        let form = form.or_else(|| file.like.take()?.form);
        file.like = raw.clone().map(|raw| Like { raw, form });
        if file.text.is_none() && before.is_some() && after.is_some() {
            // The user has moved or deleted it, and it is not brought back unasked.
            (file.text, *conflicted) = (before.as_deref().map(Into::into), true);
            continue;
        }
        let (base, ours, theirs) =
            (after.unwrap_or_default(), before.as_deref().unwrap_or_default(), file.draft());
        let merged = diff::merge(&base, ours, theirs);
        *conflicted |= merged.is_none();
        let merged = merged.unwrap_or_else(|| diff::merge_favouring_ours(&base, ours, theirs));
        file.text = (before.is_some() || !merged.is_empty()).then(|| merged.into());
    }
    Ok(files.into_changes())
}

struct Files<'a> {
    turn: &'a Turn,
    all: Vec<Reverted>,
}

impl Files<'_> {
    fn at(&mut self, path: &Path) -> Result<&mut Reverted> {
        let path = self.turn.workspace().resolve(&path.to_string_lossy())?;
        if let Some(place) = self.all.iter().position(|known| known.file.live.path == path) {
            return Ok(&mut self.all[place]);
        }
        let file = Proposal::unchanged(self.turn.workspace().live(&path)?);
        Ok(self.all.push_mut(Reverted { file, conflicted: false, origin: None }))
    }

    /// Joins the two ends of each plain move. What takes its text from another file comes before that file.
    fn into_changes(mut self) -> Vec<Reverted> {
        for place in 0..self.all.len() {
            let Reverted { file, conflicted: false, origin: Some(origin) } = &self.all[place] else {
                continue;
            };
            let vacated = |other: &Reverted| {
                let Proposal { live, text, .. } = &other.file;
                live.path == *origin && live.exists() && text.is_none()
            };
            if let Some(source) =
                self.all.iter().position(vacated).filter(|_| !file.live.exists() && file.text.is_some())
            {
                let moved = Proposal {
                    to: Some(file.live.path.clone()),
                    live: self.all[source].file.live.clone(),
                    ..file.clone()
                };
                (self.all[source].file, self.all[place].file.text) = (moved, None);
            }
        }
        self.all.retain(|Reverted { file, .. }| !file.is_unchanged());
        self.all.sort_by_key(|reverted| reverted.origin.is_none());
        self.all
    }
}
