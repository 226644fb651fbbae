//! Line diffs and three-way merges.

use std::ops::Range;
use std::time::{Duration, Instant};

use margent_protocol::LineEdit;
use parking_lot::Mutex;
use similar::{Algorithm, DiffTag};

const SLOW: Duration = Duration::from_millis(20);

/// Lines `old` of one text became lines `new` of another.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Each line with its LF.
pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    // One change is reviewed, merged, stored and reported, each from the same two texts.
    static LAST_SLOW: Mutex<Option<(String, String, Vec<Hunk>)>> = Mutex::new(None);
    if let Some((.., hunks)) = LAST_SLOW.lock().as_ref().filter(|last| last.0 == old && last.1 == new) {
        return hunks.clone();
    }
    let (started, hunks) = (Instant::now(), between(&lines(old), &lines(new)));
    if started.elapsed() > SLOW {
        *LAST_SLOW.lock() = Some((old.into(), new.into(), hunks.clone()));
    }
    hunks
}

/// The only call of the algorithm, so that what is shown is what is reviewed, and it is compiled once.
pub(crate) fn between(old: &[&str], new: &[&str]) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for op in similar::capture_diff_slices(Algorithm::Myers, old, new) {
        let (old, new) = (old_at..old_at + op.old_range().len(), new_at..new_at + op.new_range().len());
        (old_at, new_at) = (old.end, new.end);
        match hunks.last_mut() {
            _ if op.tag() == DiffTag::Equal => {}
            Some(last) if last.old.end == old.start => (last.old.end, last.new.end) = (old.end, new.end),
            _ => hunks.push(Hunk { old, new }),
        }
    }
    hunks
}

/// The stretches between `hunks`, which are the same in both texts.
pub fn unchanged(hunks: &[Hunk], old_lines: usize) -> Vec<Hunk> {
    let mut stretches = Vec::new();
    let (mut old, mut new) = (0, 0);
    for hunk in hunks {
        stretches.push(Hunk { old: old..hunk.old.start, new: new..hunk.new.start });
        (old, new) = (hunk.old.end, hunk.new.end);
    }
    stretches.push(Hunk { old: old..old_lines, new: new..new + (old_lines - old) });
    stretches
}

/// `old` with the `chosen` hunks, in order, taken from `new`.
pub fn apply<'a>(old: &str, new: &str, chosen: impl IntoIterator<Item = &'a Hunk>) -> String {
    let new = lines(new);
    splice(old, chosen.into_iter().map(|hunk| (hunk.old.clone(), &new[hunk.new.clone()])))
}

/// Some lines of a text, and what replaces them.
type Replacement<'a> = (Range<usize>, &'a [&'a str]);

fn splice<'a>(base: &str, replacements: impl Iterator<Item = Replacement<'a>>) -> String {
    let (base_lines, mut text, mut at) = (lines(base), String::with_capacity(base.len()), 0);
    let mut add = |lines: &[&str]| {
        // A line that had no newline because it was last must not be glued to the next.
        if !lines.is_empty() && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.extend(lines.iter().copied());
    };
    for (range, lines) in replacements {
        add(&base_lines[at..range.start]);
        add(lines);
        at = range.end;
    }
    add(&base_lines[at..]);
    text
}

/// Both sets of changes to `base`, or `None` where they collide.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let (text, collided) = combine(base, ours, theirs);
    (!collided).then_some(text)
}

/// Both sets of changes to `base`, with `ours` wherever they collide.
pub fn merge_favouring_ours(base: &str, ours: &str, theirs: &str) -> String {
    combine(base, ours, theirs).0
}

/// Unlike diff3, this lets changes to neighbouring lines through: people type right beside a hunk.
fn combine(base: &str, ours: &str, theirs: &str) -> (String, bool) {
    if base == ours || base == theirs {
        return (if base == ours { theirs } else { ours }.to_owned(), false);
    }
    let (our_lines, their_lines) = (lines(ours), lines(theirs));
    let mut all: Vec<Replacement> =
        hunks(base, ours).into_iter().map(|hunk| (hunk.old, &our_lines[hunk.new])).collect();
    let (our_count, mut collided) = (all.len(), false);
    for Hunk { old, new } in hunks(base, theirs) {
        let lines = &their_lines[new];
        let near = all[..our_count].partition_point(|(range, _)| range.end < old.start);
        let collides = |(range, our_lines): &&Replacement| {
            // Two insertions in one place have no order, and a line that both add would be doubled.
            let shared = |line: &&str| line.contains(char::is_alphanumeric) && our_lines.contains(line);
            *range == old
                || range.start < old.end && old.start < range.end
                || lines.first().into_iter().chain(lines.last()).any(shared)
        };
        match all[near..our_count].iter().take_while(|(range, _)| range.start <= old.end).find(collides) {
            Some(ours) => collided |= *ours != (old, lines),
            None => all.push((old, lines)),
        }
    }
    all.sort_by_key(|(range, _)| (range.start, range.end));
    (splice(base, all.into_iter()), collided)
}

/// The edits from `old` to `new`, last first, so that each applies as it stands.
pub fn line_edits(old: &str, new: &str) -> Vec<LineEdit> {
    let lines = lines(new);
    let edit =
        |hunk: Hunk| LineEdit { start: hunk.old.start, end: hunk.old.end, text: lines[hunk.new].concat() };
    if old == new { Vec::new() } else { hunks(old, new).into_iter().rev().map(edit).collect() }
}

/// `None` if the edits were not made from this text.
pub fn apply_line_edits(old: &str, edits: &[LineEdit]) -> Option<String> {
    let (lines, mut text, mut at) = (lines(old), String::new(), 0);
    for edit in edits.iter().rev() {
        text.extend(lines.get(at..edit.start)?.iter().copied().chain([edit.text.as_str()]));
        at = edit.end;
    }
    Some(text + &lines.get(at..)?.concat())
}

pub fn unified(old: &str, new: &str, context: usize) -> String {
    let (hunks, old, new, mut text) = (hunks(old, new), lines(old), lines(new), String::new());
    for group in hunks.chunk_by(|a, b| b.old.start - a.old.end <= 2 * context) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let (above, below) = (context.min(first.old.start), context.min(old.len() - last.old.end));
        let range = |start: usize, end: usize| match end + below + above - start {
            1 => format!("{}", start - above + 1),
            length => format!("{},{length}", start - above + usize::from(length > 0)),
        };
        text += &format!(
            "@@ -{} +{} @@\n",
            range(first.old.start, last.old.end),
            range(first.new.start, last.new.end)
        );
        let mut add = |sign: &str, lines: &[&str]| {
            for line in lines {
                text.extend([
                    sign,
                    line,
                    if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" },
                ]);
            }
        };
        let mut at = first.old.start - above;
        for hunk in group {
            add(" ", &old[at..hunk.old.start]);
            add("-", &old[hunk.old.clone()]);
            add("+", &new[hunk.new.clone()]);
            at = hunk.old.end;
        }
        add(" ", &old[at..at + below]);
    }
    text
}

/// `+3 -1`.
pub fn stat(hunks: &[Hunk]) -> String {
    let added: usize = hunks.iter().map(|hunk| hunk.new.len()).sum();
    let removed: usize = hunks.iter().map(|hunk| hunk.old.len()).sum();
    format!("+{added} -{removed}")
}

/// Whether two ranges share a line. An empty range is the gap before its start.
pub fn touches(a: &Range<usize>, b: &Range<usize>) -> bool {
    match a.is_empty() || b.is_empty() {
        true => a.start <= b.end && b.start <= a.end,
        false => a.start < b.end && b.start < a.end,
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub fn seeded() -> ProptestConfig {
        ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
    }

    /// Short texts full of repeated lines, with or without a final newline.
    pub fn text() -> impl Strategy<Value = String> {
        "((a|b|\\}|é𝄞|)\n){0,12}(a|z)?"
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn all_hunks_give_the_new_text(old in text(), new in text()) {
            let hunks = hunks(&old, &new);
            prop_assert_eq!(apply(&old, &new, &hunks), new.clone());
            prop_assert_eq!(apply_line_edits(&old, &line_edits(&old, &new)), Some(new.clone()));
            for same in unchanged(&hunks, lines(&old).len()) {
                prop_assert_eq!(&lines(&old)[same.old], &lines(&new)[same.new]);
            }
        }

        #[test]
        fn a_unified_diff_reads_as_the_librarys(old in "(a\n)?(b\n)?(c\n)?(d\n)?(e\n)?f?", new in "(a\n)?(c\n)?(x\n)?(d\n)?(e\n)?(f|y\n)?", context in 0..3usize) {
            let theirs = similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(context).to_string();
            prop_assert_eq!(unified(&old, &new, context), theirs);
        }

        #[test]
        fn a_merge_keeps_each_line_that_either_side_added(base in text(), ours in text(), theirs in text()) {
            prop_assert_eq!(merge(&base, &ours, &ours), Some(ours.clone()));
            if let Some(merged) = merge(&base, &ours, &theirs) {
                let has = |text: &str, line: &str| text.lines().any(|other| other == line);
                prop_assert!(ours.lines().chain(theirs.lines()).all(|line| has(&base, line) || has(&merged, line)));
            }
        }

        #[test]
        fn changes_to_different_lines_merge(ours in 0..12usize, theirs in 0..12usize) {
            let file = |changed: &[usize]| -> String {
                (0..12).map(|n| format!("{n}{}\n", if changed.contains(&n) { "!" } else { "" })).collect()
            };
            prop_assert_eq!(merge(&file(&[]), &file(&[ours]), &file(&[theirs])), Some(file(&[ours, theirs])));
        }
    }

    #[test]
    fn a_collision_is_never_merged() {
        let (base, ours, theirs) = ("a\nb\nc\nd\n", "ours\nb\nc\nd\n", "theirs\nb\nc\nD\n");
        assert_eq!(merge(base, ours, theirs), None);
        assert_eq!(merge_favouring_ours(base, ours, theirs), "ours\nb\nc\nD\n");
    }
}
