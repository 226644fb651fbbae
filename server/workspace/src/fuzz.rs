//! What must hold of any edit to any text.

use std::path::Path;
use std::sync::Arc;

use margent_protocol::{ChangeOp, ReviewAction, ReviewParams};
use serde_json::json;

use crate::anchor::Anchor;
use crate::diff;
use crate::edit::{self, Edit};
use crate::review::Review;
use crate::seen::{Seen, Sighting};
use crate::verdict::Verdict;

/// Parted by `~`: the text that the model read, the text now, its edits as JSON, and bytes that pick lines.
pub fn edits(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let [read, now, edits, picks] = text.splitn(4, '~').collect::<Vec<_>>()[..] else { return };
    let (lines, now, mut seen) = (diff::lines(read), Arc::from(now), Seen::default());
    seen.add(Sighting::new(Path::new("f"), read.into(), Vec::from([0..lines.len(); 1])));
    seen.deliver();
    let (view, picks) = (
        seen.view(Path::new("f"), &now),
        picks.bytes().map(|pick| usize::from(pick % 16)).collect::<Vec<_>>(),
    );
    if let [from, more, ..] = picks[..]
        && let Some(block) = lines.get(from..=from + more).filter(|_| !text.contains('\0'))
    {
        let anchor = |line: usize| Anchor::of(line, lines[line]).to_string();
        let edit =
            serde_json::from_value(json!({"from": anchor(from), "to": anchor(from + more), "text": "\0"}));
        if let Ok(edited) = edit::apply(&now, &[edit.expect("it is an edit")], &view) {
            let restored = edited.replace("\0\n", "\0").replace('\0', &block.concat());
            assert_eq!(restored, *now, "an edit replaces only the lines that were seen");
        }
    }
    let edits: Vec<Edit> = serde_json::from_str(edits).unwrap_or_default();
    let proposed = edit::apply(&now, &edits, &view)
        .ok()
        .filter(|_| !edits.is_empty())
        .unwrap_or_else(|| read.to_owned());
    let mut review = Review::new("f".into(), ChangeOp::Modify, now.clone(), proposed.as_str().into());
    for step in picks.chunks_exact(3).take(8) {
        let action = Some(
            [ReviewAction::Accept, ReviewAction::Reject, ReviewAction::Undo, ReviewAction::Comment]
                [step[0] % 4],
        );
        let last_line = (step[0] > 7).then_some(step[2]);
        _ = review.step(&ReviewParams { action, line: Some(step[1]), last_line, ..ReviewParams::default() });
    }
    let kept = review.finish(None, None).expect("a draft can be taken as it stands");
    let known = |line: &str| {
        line.is_empty() || now.split('\n').chain(proposed.split('\n')).any(|other| other == line)
    };
    assert!(kept.text.split('\n').all(known), "a review makes up no line");
    Verdict::new(&now, &proposed, &kept.text, &kept.refused);
    diff::unified(&now, &diff::merge_favouring_ours(&now, &kept.text, read), 1);
}
