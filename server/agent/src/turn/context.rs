//! What goes to the model with a message, besides the user's words and attachments.

use std::path::Path;

use anyhow::Result;
use margent_protocol::{Cursor, Selection};
use margent_workspace::diff::Hunk;
use margent_workspace::encoding::plain;
use margent_workspace::{clip, diff};

use super::Turn;
use crate::tools::{self, Outcome};
use crate::{gate, language, mcp};

const SELECTION_BYTES: usize = 2 << 10;
/// Each is read at the start of every turn.
const WATCHED_FILES: usize = 100;
const NAMED_HUNKS: usize = 6;

/// The mentions that name no file, and what they attach.
pub const SPECIAL: [(&str, &str); 2] =
    [("diff", "changes since the last commit"), ("diagnostics", "errors and warnings")];

/// What `@mention` attaches. `None` if it names nothing, as with a decorator or a person.
pub async fn mentioned(turn: &Turn, mention: &str) -> Result<Option<Outcome>> {
    match mention {
        "diagnostics" => language::diagnostics(turn, turn.workspace().root()).await.map(Some),
        "diff" => {
            let own = turn.clone();
            let find = move || own.workspace().uncommitted(own.settings.secret_files(), own.result_bytes());
            let diff = turn.unless_cancelled(tokio::task::spawn_blocking(find)).await???;
            Ok(Some(Outcome::new(if diff.is_empty() { "Nothing has changed." } else { &diff }, "")))
        }
        _ => match mcp::content::resource(turn, mention).await? {
            None => tools::read::mentioned(turn, mention).await,
            resource => Ok(resource),
        },
    }
}

/// Where the user is. Nothing was attached on purpose, so a file that the model would have to ask for is left out.
pub fn cursor(turn: &Turn, Cursor { path, line, selection }: &Cursor) -> Option<String> {
    let (workspace, named) = (turn.workspace(), path);
    let path = workspace.resolve(named).ok().filter(|path| gate::read_warning(turn, path).is_none())?;
    if turn.settings.secret_files().holds(&workspace.spelt(named)) {
        return None;
    }
    let selected = selection.as_ref().map(|Selection { start_line, end_line, text }| {
        format!(
            " Lines {start_line}-{end_line} are selected:\n{}\n",
            clip(plain(text).trim_end(), SELECTION_BYTES)
        )
    });
    let label = workspace.label(&path);
    Some(format!("<editor>The user's cursor is at {label}:{line}.{}</editor>", selected.unwrap_or_default()))
}

/// Names the files that are no longer as the model saw them, once for each change.
pub async fn changed_files(turn: &Turn) -> Result<Option<String>> {
    let (paths, turn) = (turn.session.conversation.lock().seen.files(WATCHED_FILES), turn.clone());
    if paths.is_empty() {
        return Ok(None);
    }
    let describe =
        move || paths.iter().filter_map(|path| change_in(&turn, Path::new(path))).collect::<Vec<_>>();
    let changed = tokio::task::spawn_blocking(describe).await?;
    let told =
        || format!("<changed>These files have changed since you saw them: {}.</changed>", changed.join("; "));
    Ok((!changed.is_empty()).then(told))
}

/// No text is quoted, because that would pass by the hooks that guard reads.
fn change_in(turn: &Turn, path: &Path) -> Option<String> {
    let (live, label) = (turn.workspace().live(path).ok()?, turn.workspace().label(path));
    let earlier = turn.session.conversation.lock().seen.point_out(path, &live.text)?;
    let lines = |Hunk { new, .. }: &Hunk| match new.len() {
        0 | 1 => (new.start + 1).to_string(),
        _ => format!("{}-{}", new.start + 1, new.end),
    };
    Some(match earlier.map(|earlier| diff::hunks(&earlier, &live.text)) {
        _ if !live.exists() => format!("{label} (gone)"),
        Some(hunks) if (1..=NAMED_HUNKS).contains(&hunks.len()) => {
            format!("{label} (at lines {})", hunks.iter().map(lines).collect::<Vec<_>>().join(", "))
        }
        _ => label,
    })
}
