//! Showing a change while the model is still writing it.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use margent_llm::{BlockKind, Delta};
use margent_protocol::{Event, Preview};
use margent_workspace::edit::{self, Edit};
use margent_workspace::encoding::plain;
use margent_workspace::{clip, diff};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

use crate::session::record::block_item;
use crate::turn::Turn;
use crate::{gate, tools};

const PAUSE: Duration = Duration::from_millis(100);
/// Each preview starts from nothing, so they are spaced to take this fraction of the time at most.
const SHARE: u32 = 20;
const LINES: usize = 60;
const LINE_BYTES: usize = 400;

#[derive(Default)]
pub struct Previews {
    /// By block.
    calls: Mutex<BTreeMap<usize, Unfinished>>,
    grown: Notify,
}

#[derive(Clone, Default)]
struct Unfinished {
    id: String,
    name: String,
    arguments: String,
    shown: usize,
}

impl Previews {
    pub fn follow(&self, delta: &Delta) {
        match delta {
            Delta::Grew { index, block, .. } => {
                let BlockKind::Call { id, name } = &block.kind else { return };
                if name == "edit_file" || name == "write_file" {
                    let mut calls = self.calls.lock();
                    let start = || Unfinished { id: id.clone(), name: name.clone(), ..Unfinished::default() };
                    let arguments = &mut calls.entry(*index).or_insert_with(start).arguments;
                    arguments.push_str(block.text.get(arguments.len()..).unwrap_or_default());
                    self.grown.notify_one();
                }
            }
            Delta::Discarded { .. } => self.calls.lock().clear(),
            Delta::Retrying { .. } | Delta::Warning(_) => {}
        }
    }

    /// Runs beside the stream of reply `item`.
    pub async fn show(&self, turn: &Turn, item: &str) -> Infallible {
        let mut pause = PAUSE;
        loop {
            self.grown.notified().await;
            tokio::time::sleep(pause).await;
            let (started, mut grown) = (Instant::now(), Vec::new());
            for (index, call) in self.calls.lock().iter_mut() {
                if std::mem::replace(&mut call.shown, call.arguments.len()) != call.arguments.len() {
                    grown.push((*index, call.clone()));
                }
            }
            for (index, call) in grown {
                let drawing = turn.clone();
                let drawn = tokio::task::spawn_blocking(move || draw(&drawing, call)).await;
                if let (Ok(Some(preview)), true) = (drawn, self.calls.lock().contains_key(&index)) {
                    turn.session.outbox.send(Some(block_item(item, index)), Event::ChangePreview(preview));
                }
            }
            pause = PAUSE.max(started.elapsed() * SHARE);
        }
    }
}

fn draw(turn: &Turn, Unfinished { id, name, arguments, .. }: Unfinished) -> Option<Preview> {
    let (input, whole) = so_far(&arguments)?;
    let path = turn.workspace().resolve(input["path"].as_str()?).ok()?;
    let before = gate::read_warning(turn, &path).is_none().then(|| turn.workspace().live(&path))?.ok()?.text;
    let after = match input["content"].as_str().map(plain) {
        Some(content) if whole => content.into_owned(),
        Some(start) => with_the_rest(&before, &start),
        None => {
            let parse = |edit: &Value| serde_json::from_value::<Edit>(edit.clone()).ok();
            let edits: Vec<_> = input["edits"].as_array()?.iter().map_while(parse).collect();
            let view = turn.session.conversation.lock().seen.view_all(&path, &before);
            edit::apply(&before, &edits, &view).ok()?
        }
    };
    let unified = turn.host.mask.hide_pieces(&diff::unified(&before, &after, 1));
    let lines: Vec<_> = unified.lines().filter(|line| !line.starts_with('\\')).collect();
    let last = lines[lines.len().saturating_sub(LINES)..].iter();
    let stat = diff::stat(&diff::hunks(&before, &after));
    (before.as_ref() != after).then(|| Preview {
        id,
        summary: format!("{} · {stat}", tools::title(&name, Some(&input))),
        diff: last.map(|line| format!("{}\n", clip(line, LINE_BYTES))).collect(),
    })
}

/// The arguments up to their last whole line or edit, and whether that is all. This is only ever shown.
fn so_far(arguments: &str) -> Option<(Value, bool)> {
    let line_end = arguments.rfind("\\n").map(|at| at + 2);
    let edit_end = arguments.rfind('}').map(|at| at + 1);
    let mut cuts = [(Some(arguments.len()), ""), (line_end, "\"}"), (line_end, "\"}]}"), (edit_end, "]}")];
    cuts.sort_by_key(|(end, _)| std::cmp::Reverse(*end));
    cuts.into_iter().find_map(|(end, closing)| {
        Some((serde_json::from_str(&[&arguments[..end?], closing].concat()).ok()?, closing.is_empty()))
    })
}

/// The start of a file's new text, then the old lines that the model has not come to yet.
fn with_the_rest(before: &str, start: &str) -> String {
    let old = diff::lines(before);
    // A line far ahead that matches by chance would look like a large deletion.
    let near = &old[..old.len().min(diff::lines(start).len() + LINES)];
    let reached = diff::hunks(&near.concat(), start).pop().filter(|last| last.old.end == near.len());
    start.to_owned() + &old[reached.map_or(near.len(), |last| last.old.start)..].concat()
}

#[test]
fn every_prefix_of_a_call_gives_whole_lines_of_it() {
    let arguments = serde_json::json!({"path": "é", "content": "a\\n\"}\nb\n"}).to_string();
    let contents: std::collections::BTreeSet<_> = (0..=arguments.len())
        .filter_map(|end| Some(so_far(arguments.get(..end)?)?.0["content"].as_str()?.to_owned()))
        .collect();
    assert!(contents.contains("a\\n\"}\n") && contents.iter().all(|text| "a\\n\"}\nb\n".starts_with(text)));
    assert_eq!(with_the_rest("a\nb\nc\nd\n", "A\nb\n"), "A\nb\nc\nd\n");
}
