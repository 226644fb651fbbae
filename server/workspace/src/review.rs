//! The state of a change under review. Accepting a hunk copies it into `before`, and rejecting
//! one copies it out of `after`, so the undecided hunks are always the difference of the two.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use margent_protocol::{self as protocol, Change, ChangeOp, ReviewAction, ReviewParams, ReviewState, Side};

use crate::diff::{self, Hunk};
use crate::encoding::plain;

const MAX_UNDO_STEPS: usize = 32;

pub struct Review {
    pub path: String,
    /// Where a file that moves is now.
    pub from: Option<String>,
    op: ChangeOp,
    revision: u64,
    state: State,
    undo: Vec<State>,
    edited: bool,
    /// Neither the file nor the proposal ends in a newline.
    open_ended: bool,
    comments: Vec<Comment>,
}

#[derive(Clone)]
struct State {
    before: Arc<str>,
    after: Arc<str>,
    /// Each undecided hunk, with its index in the proposal while it is still as proposed.
    hunks: Vec<(Hunk, Option<usize>)>,
    accepted: usize,
    rejected: usize,
    refused: BTreeSet<usize>,
}

#[derive(Clone, Debug)]
pub struct Comment {
    /// The first line of the hunk that it is about.
    pub about: Option<String>,
    pub text: String,
}

/// What a finished review decided.
#[derive(Clone, Debug, Default)]
pub struct Decided {
    pub text: String,
    /// The proposal's hunks that were rejected whole.
    pub refused: BTreeSet<usize>,
    pub comments: Vec<Comment>,
    /// Something was accepted, even if it has no lines, as with an empty new file.
    pub accepted: bool,
}

impl Review {
    pub fn new(path: String, op: ChangeOp, before: Arc<str>, after: Arc<str>) -> Self {
        let hunks = diff::hunks(&before, &after).into_iter().zip((0..).map(Some)).collect();
        let open_ended = [&before, &after].iter().all(|text| !text.is_empty() && !text.ends_with('\n'));
        let state = State { before, after, hunks, accepted: 0, rejected: 0, refused: BTreeSet::new() };
        Self {
            path,
            from: None,
            op,
            revision: 0,
            state,
            undo: Vec::new(),
            edited: false,
            open_ended,
            comments: Vec::new(),
        }
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn undecided(&self) -> Vec<Hunk> {
        self.state.hunks.iter().map(|(hunk, _)| hunk.clone()).collect()
    }

    pub fn change(&self) -> Change {
        let State { before, after, hunks, accepted, rejected, .. } = &self.state;
        let words = crate::words::changed(before, after, hunks.iter().map(|(hunk, _)| hunk));
        let hunks = hunks.iter().map(|(Hunk { old, new }, _)| protocol::Hunk {
            before_start: old.start,
            before_lines: old.len(),
            after_start: new.start,
            after_lines: new.len(),
        });
        Change {
            path: self.path.clone(),
            op: self.op,
            from: self.from.clone(),
            words,
            before: before.to_string(),
            after: after.to_string(),
            hunks: hunks.collect(),
            revision: self.revision,
            accepted: *accepted,
            rejected: *rejected,
        }
    }

    /// Takes one step, or fails and changes nothing.
    pub fn step(&mut self, step: &ReviewParams) -> Result<ReviewState> {
        let mut start = self.state.clone();
        let draft = step.draft.as_deref().map(plain).filter(|draft| **draft != *start.after);
        if let Some(draft) = &draft {
            start.redraft(draft);
        }
        let (mut next, mut about) = (start.clone(), None);
        match step.action {
            Some(action @ (ReviewAction::Accept | ReviewAction::Reject | ReviewAction::Comment)) => {
                let parts = next.select(step)?;
                about = Some(next.first_line(&next.hunks[parts[0]].0));
                match action {
                    ReviewAction::Comment => next = start.clone(),
                    _ => next.decide(&parts, action == ReviewAction::Accept),
                }
            }
            Some(action @ (ReviewAction::AcceptRest | ReviewAction::RejectRest)) => {
                next.decide_rest(action == ReviewAction::AcceptRest);
            }
            Some(ReviewAction::Undo) => {
                ensure!(draft.is_none(), "The proposal was edited since the last decision, so that stands.");
                next = self.undo.pop().context("There is no decision to take back.")?;
            }
            None => {}
        }
        if draft.is_some() {
            self.edited = true;
            self.undo.clear();
        }
        let text = step.comment.as_deref().map(str::trim).filter(|text| !text.is_empty());
        self.comments.extend(text.map(|text| Comment { about, text: text.to_owned() }));
        self.revision += u64::from(step.action.is_some() || step.draft.is_some());
        let (before_edits, after_edits) =
            (diff::line_edits(&start.before, &next.before), diff::line_edits(&start.after, &next.after));
        let decided = matches!(step.action, Some(ReviewAction::Accept | ReviewAction::Reject));
        let done = matches!(step.action, Some(ReviewAction::AcceptRest | ReviewAction::RejectRest))
            || decided && next.hunks.is_empty() && !self.edited;
        if decided {
            self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO_STEPS - 1));
            self.undo.push(start);
        }
        self.state = next;
        Ok(ReviewState { change: self.change(), before_edits, after_edits, done })
    }

    /// The outcome if the user accepts `hunks`, or `content`, or else the draft as it stands.
    pub fn finish(&self, hunks: Option<&[usize]>, content: Option<&str>) -> Result<Decided> {
        let mut state = self.state.clone();
        match (hunks, content) {
            (Some(_), Some(_)) => bail!("Give `hunks` or `content`, not both."),
            (Some(hunks), None) => {
                let total = state.hunks.len();
                if let Some(index) = hunks.iter().find(|&&index| index >= total) {
                    bail!("There is no hunk {index}: the change has {total}, counted from 0.");
                }
                state.decide(&(0..total).filter(|index| !hunks.contains(index)).collect::<Vec<_>>(), false);
                state.rejected += usize::from(hunks.is_empty());
            }
            (None, Some(content)) => state.redraft(&plain(content)),
            (None, None) => {}
        }
        let accepted = state.accepted > 0 || !state.hunks.is_empty() || state.rejected == 0 && !self.edited;
        // Taking part of the last hunk can leave a final newline that neither side had.
        let stray_newline = self.open_ended && !self.edited && content.is_none();
        let text =
            state.after.strip_suffix('\n').filter(|_| stray_newline).unwrap_or(&state.after).to_owned();
        Ok(Decided { text, refused: state.refused, comments: self.comments.clone(), accepted })
    }
}

impl State {
    fn redraft(&mut self, draft: &str) {
        self.after = draft.into();
        self.hunks = diff::hunks(&self.before, draft).into_iter().map(|hunk| (hunk, None)).collect();
    }

    /// The indexes of the hunks that a step is about, splitting those that it selects only part of.
    fn select(&mut self, step: &ReviewParams) -> Result<Vec<usize>> {
        let line = step.line.context("This step needs a `line`.")?;
        let left = step.side == Some(Side::Before);
        let side = |hunk: &Hunk| if left { hunk.old.clone() } else { hunk.new.clone() };
        let Some(last) = step.last_line else {
            let find = |test: &dyn Fn(Range<usize>) -> bool| {
                self.hunks.iter().position(|(hunk, _)| test(side(hunk)))
            };
            let found = find(&|lines| lines.contains(&line))
                .or_else(|| find(&|lines| lines == (line..line)))
                .or_else(|| find(&|lines| lines.is_empty() && lines.start.checked_sub(1) == Some(line)));
            return Ok(vec![found.context("There is no undecided hunk on this line.")?]);
        };
        let selection = line.min(last)..line.max(last).saturating_add(1);
        let (mut hunks, mut chosen) = (Vec::new(), Vec::new());
        for (hunk, origin) in &self.hunks {
            let lines = side(hunk);
            if !diff::touches(&lines, &selection) {
                hunks.push((hunk.clone(), *origin));
                continue;
            }
            // Lines pair up from the top; the selection's end takes the other side's surplus.
            let offset = |line: usize| line.clamp(lines.start, lines.end) - lines.start;
            let (from, to) = (offset(selection.start), offset(selection.end));
            let to = if to == lines.len() { usize::MAX } else { to };
            for (index, part) in split(hunk, from, to).into_iter().enumerate() {
                if !part.old.is_empty() || !part.new.is_empty() {
                    chosen.extend((index == 1).then_some(hunks.len()));
                    let origin = origin.filter(|_| part == *hunk);
                    hunks.push((part, origin));
                }
            }
        }
        ensure!(!chosen.is_empty(), "There is no undecided hunk in these lines.");
        self.hunks = hunks;
        Ok(chosen)
    }

    fn decide(&mut self, indexes: &[usize], accept: bool) {
        let (mut decided, mut open, mut shift) = (Vec::new(), Vec::new(), 0);
        for (index, (hunk, origin)) in std::mem::take(&mut self.hunks).into_iter().enumerate() {
            // Rejecting is accepting with the sides swapped.
            let Hunk { old, new } = hunk;
            let (changing, fixed) = if accept { (old, new) } else { (new, old) };
            if indexes.binary_search(&index).is_ok() {
                shift += fixed.len() as isize - changing.len() as isize;
                self.refused.extend(origin.filter(|_| !accept));
                decided.push(Hunk { old: changing, new: fixed });
            } else {
                let moved =
                    changing.start.saturating_add_signed(shift)..changing.end.saturating_add_signed(shift);
                let (old, new) = if accept { (moved, fixed) } else { (fixed, moved) };
                open.push((Hunk { old, new }, origin));
            }
        }
        self.hunks = open;
        if accept {
            self.before = diff::apply(&self.before, &self.after, &decided).into();
            self.accepted += indexes.len();
        } else {
            self.after = diff::apply(&self.after, &self.before, &decided).into();
            self.rejected += indexes.len();
        }
    }

    fn decide_rest(&mut self, accept: bool) {
        self.decide(&(0..self.hunks.len()).collect::<Vec<_>>(), accept);
        // An empty new file has no hunks, and is decided all the same.
        if self.accepted + self.rejected == 0 {
            *(if accept { &mut self.accepted } else { &mut self.rejected }) = 1;
        }
    }

    fn first_line(&self, hunk: &Hunk) -> String {
        let (text, lines) =
            if hunk.new.is_empty() { (&self.before, &hunk.old) } else { (&self.after, &hunk.new) };
        let line =
            text.lines().take(lines.end).skip(lines.start).map(str::trim).find(|line| !line.is_empty());
        crate::clip(line.unwrap_or_default(), 80).into_owned()
    }
}

/// The parts of a hunk before, in and after offsets `from..to`.
fn split(hunk: &Hunk, from: usize, to: usize) -> [Hunk; 3] {
    let cut = |lines: &Range<usize>, from: usize, to: usize| {
        lines.start + from.min(lines.len())..lines.start + to.min(lines.len())
    };
    [(0, from), (from, to), (to, usize::MAX)]
        .map(|(from, to)| Hunk { old: cut(&hunk.old, from, to), new: cut(&hunk.new, from, to) })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::diff::tests::{seeded, text};

    fn review(before: &str, after: &str) -> Review {
        Review::new("f".into(), ChangeOp::Modify, before.into(), after.into())
    }

    fn step(action: ReviewAction, line: usize, last_line: Option<usize>) -> ReviewParams {
        ReviewParams { action: Some(action), line: Some(line), last_line, ..ReviewParams::default() }
    }

    #[test]
    fn part_of_a_hunk_is_decided() {
        let mut review = review("a\nb\nc\n", "A\nB\nC\nD\n");
        assert_eq!(
            review.step(&step(ReviewAction::Reject, 1, Some(1))).unwrap().change.after,
            "A\nb\nC\nD\n"
        );
        assert_eq!(review.step(&step(ReviewAction::Accept, 3, None)).unwrap().change.before, "a\nb\nC\nD\n");
        assert!(review.step(&step(ReviewAction::Reject, 0, None)).unwrap().done);
        assert_eq!(review.finish(None, None).unwrap().text, "a\nb\nC\nD\n");
    }

    #[test]
    fn an_edited_proposal_waits_for_a_deliberate_finish() {
        let mut review = review("a\n", "b\n");
        let edited = ReviewParams { draft: Some("c\n".into()), ..step(ReviewAction::Accept, 0, None) };
        assert!(!review.step(&edited).unwrap().done);
        assert_eq!(review.step(&step(ReviewAction::Undo, 0, None)).unwrap().change.before, "a\n");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn undecided_hunks_always_lead_from_before_to_after(
            before in text(),
            after in text(),
            steps in prop::collection::vec((any::<bool>(), any::<bool>(), 0..12usize, prop::option::of(0..12usize)), 0..8),
        ) {
            let mut review = review(&before, &after);
            for (accept, left, line, last) in steps {
                let action = if accept { ReviewAction::Accept } else { ReviewAction::Reject };
                _ = review.step(&ReviewParams { side: left.then_some(Side::Before), ..step(action, line, last) });
                let state = &review.state;
                let rest = diff::apply(&state.before, &state.after, state.hunks.iter().map(|(hunk, _)| hunk));
                prop_assert!(rest.lines().eq(state.after.lines()));
                let known = |line: &str| before.lines().chain(after.lines()).any(|original| original == line);
                prop_assert!(state.before.lines().chain(state.after.lines()).all(known));
            }
        }
    }
}
