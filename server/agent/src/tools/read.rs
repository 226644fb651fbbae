//! `read_file` and `list_dir`, which `@` mentions use too.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use margent_llm::Image;
use margent_protocol::Location;
use margent_workspace::anchor::{Listing, MAX_LINE_BYTES};

use margent_workspace::{count, diff, disk};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Prepared, Tool};
use crate::gate::{self, Need};
use crate::turn::Turn;

const PAGE_LINES: usize = 2000;
const MAX_ENTRIES: usize = 500;

#[derive(Deserialize)]
struct ReadFile {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct ListDir {
    path: Option<String>,
}

pub fn file() -> Tool {
    let description = "Read a text file, unsaved changes included, or an image. Each line comes back as `12#ab|text`, \
        where `12#ab` is its anchor for edit_file. A long file comes in pages.";
    let properties = json!({
        "path": {"type": "string"},
        "offset": {"type": "integer", "description": "First line, from 1"},
        "limit": {"type": "integer", "description": "Number of lines"},
    });
    Tool::new("read_file", description, (properties, &["path"]), |turn, ReadFile { path, offset, limit }| {
        // A link with a secret's name asks, wherever it leads.
        let named =
            Some(turn.workspace().spelt(&path)).filter(|named| turn.settings.secret_files().holds(named));
        let path = found(turn, &path)?;
        let judged =
            named.filter(|_| gate::read_warning(turn, &path).is_none()).unwrap_or_else(|| path.clone());
        Prepared::blocking(Need::Read(judged), move |turn| read(turn, &path, offset, limit))
    })
    .read_only()
}

pub fn folder() -> Tool {
    let properties = json!({"path": {"type": "string", "description": "The workspace root by default"}});
    Tool::new(
        "list_dir",
        "List a folder. Names of folders end in `/`.",
        (properties, &[]),
        |turn, ListDir { path }| {
            let path = existing_or_root(turn, path)?;
            Prepared::blocking(Need::Read(path.clone()), move |turn| list(turn, &path))
        },
    )
    .read_only()
}

/// The real path of something that is on disk or in a buffer.
pub fn existing(turn: &Turn, path: &str) -> Result<std::path::PathBuf> {
    let (real, named) =
        (found(turn, path)?, turn.settings.secret_files().holds(&turn.workspace().spelt(path)));
    // The gate sees only the real path of a link that has a secret's name.
    ensure!(
        !named || gate::read_warning(turn, &real).is_some(),
        "{path} usually holds secrets. read_file can ask for it."
    );
    Ok(real)
}

pub fn existing_or_root(turn: &Turn, path: Option<String>) -> Result<std::path::PathBuf> {
    existing(turn, path.as_deref().filter(|path| !path.is_empty()).unwrap_or("."))
}

fn found(turn: &Turn, path: &str) -> Result<std::path::PathBuf> {
    let real = turn.workspace().resolve(path)?;
    ensure!(
        real.exists()
            || turn.batch.find(&real).is_some()
            || turn
                .workspace()
                .buffers
                .get(&real)
                .is_some_and(|buffer| buffer.dirty || buffer.text().trim().is_empty()),
        "{path} does not exist."
    );
    Ok(real)
}

/// What `@mention` attaches. `None` if it names no file, as with a decorator or a person.
pub async fn mentioned(turn: &Turn, mention: &str) -> Result<Option<Outcome>> {
    let ranged = || {
        let (path, lines) = mention.rsplit_once(':')?;
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        let (first, last) = (first.parse::<usize>().ok()?, last.parse::<usize>().ok()?);
        Some((existing(turn, path).ok()?, Some(first), Some(last.saturating_sub(first).saturating_add(1))))
    };
    let Some((path, offset, limit)) =
        existing(turn, mention).ok().map(|path| (path, None, None)).or_else(ranged)
    else {
        return Ok(None);
    };
    if let Some(why) = gate::read_warning(turn, &path) {
        bail!("It {why}, so the model has to ask for it.");
    }
    turn.unless_cancelled(turn.workspace().refresh(Some(&path))).await?;
    let turn = turn.clone();
    let attach = move || if path.is_dir() { list(&turn, &path) } else { read(&turn, &path, offset, limit) };
    tokio::task::spawn_blocking(attach).await?.map(Some)
}

fn read(turn: &Turn, path: &Path, offset: Option<usize>, limit: Option<usize>) -> Result<Outcome> {
    let label = turn.workspace().label(path);
    let cannot = || format!("Cannot read {label}");
    let size = disk::regular_file(path).with_context(cannot)?.map_or(0, |metadata| metadata.len());
    let is_image = |extension: &std::ffi::OsStr| {
        ["png", "jpg", "jpeg", "gif", "webp"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    if path.extension().is_some_and(is_image) {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(Image::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .with_context(cannot)?;
        let image = Image::new(&bytes).map_err(|why| anyhow!(why)).with_context(cannot)?;
        return Ok(Outcome { images: vec![image], ..Outcome::new(format!("The image {label}."), "image") });
    }
    let first = offset.unwrap_or(1).saturating_sub(1);
    let page = first..first.saturating_add(limit.filter(|limit| *limit > 0).unwrap_or(PAGE_LINES));
    let (mut listing, mut next, mut seen) = (Listing::new(turn.result_bytes()), first, Vec::new());
    let mut add = |index: usize, line: &str| {
        next += usize::from(page.contains(&index) && listing.push("", index, line));
    };
    let (total, unsaved) = if size > disk::MAX_TEXT_BYTES {
        (stream_lines(turn, path, &page, add).with_context(cannot)?, false)
    } else {
        let live = turn.workspace().live(path)?;
        let lines = diff::lines(&live.text);
        lines.iter().enumerate().for_each(|(index, line)| add(index, line));
        seen.push(turn.session.conversation.lock().seen.look(
            path,
            &live.text,
            std::mem::take(&mut listing.shown),
        ));
        (lines.len(), live.is_unsaved())
    };
    ensure!(first < total || first == 0, "{label} has only {}.", count(total, "line"));
    let (mut output, mut note) = (listing.text, count(total, "line"));
    if total == 0 {
        output += "[The file is empty.]\n";
    } else if next - first < total {
        note = format!("lines {}-{next} of {total}", first + 1);
        let more = if next < total { format!(" Read on with offset={}.", next + 1) } else { String::new() };
        output += &format!("[This is {note}.{more}]\n");
    }
    if unsaved {
        output += "[This is the editor's buffer, with unsaved changes.]\n";
        note += ", unsaved";
    }
    Ok(Outcome {
        location: Some(Location { path: label, line: first + 1 }),
        seen,
        ..Outcome::new(output, note)
    })
}

/// Visits the `wanted` lines of a file that is too large to hold, and counts them all.
fn stream_lines(
    turn: &Turn,
    path: &Path,
    wanted: &std::ops::Range<usize>,
    mut visit: impl FnMut(usize, &str),
) -> Result<usize> {
    let mut reader = BufReader::with_capacity(256 << 10, File::open(path)?);
    ensure!(!reader.fill_buf()?.contains(&0), "it is a binary file");
    let mut index = 0;
    while !reader.fill_buf()?.is_empty() && !turn.cancel.is_cancelled() {
        let mut line = Vec::new();
        if wanted.contains(&index) {
            reader.by_ref().take(2 * MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)?;
            visit(index, String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']));
        }
        if !line.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
        index += 1;
    }
    Ok(index)
}

fn list(turn: &Turn, path: &Path) -> Result<Outcome> {
    let entries =
        std::fs::read_dir(path).with_context(|| format!("Cannot list {}", turn.workspace().label(path)))?;
    let unsaved = turn
        .workspace()
        .buffers
        .dirty()
        .into_iter()
        .map(|buffer| buffer.path)
        .filter(|file| file.parent() == Some(path));
    let name = |path: std::path::PathBuf| {
        Some(format!("{}{}\n", path.file_name()?.display(), if path.is_dir() { "/" } else { "" }))
    };
    let names: BTreeSet<_> =
        entries.flatten().map(|entry| entry.path()).chain(unsaved).filter_map(name).collect();
    let mut output: String = names.iter().take(MAX_ENTRIES).map(String::as_str).collect();
    match names.len() {
        0 => output += "[The folder is empty.]",
        total if total > MAX_ENTRIES => {
            output += &format!("[{} more are left out; use find_files.]", total - MAX_ENTRIES)
        }
        _ => {}
    }
    Ok(Outcome::new(output, count(names.len(), "item")))
}
