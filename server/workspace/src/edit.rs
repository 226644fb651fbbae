//! The model's edits: all matched against one text, and applied together or not at all.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use aho_corasick::AhoCorasick;
use serde::Deserialize;

use crate::anchor::{Anchor, Listing};
use crate::buffers::line_starts;
use crate::disk::MAX_TEXT_BYTES;
use crate::encoding::plain;
use crate::seen::View;
use crate::{count, diff};

/// Each costs a search of the whole file.
const MAX_FAULTS: usize = 10;
const MANY_EDITS: usize = 64;
const MAX_REFUSAL_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    from: Option<String>,
    to: Option<String>,
    old: Option<String>,
    all: Option<bool>,
    text: String,
}

/// Why nothing changed, with fresh anchors for the places in question.
#[derive(Debug)]
pub struct Refusal {
    pub message: String,
    pub shown: Vec<Range<usize>>,
}

struct Splice {
    bytes: Range<usize>,
    text: String,
    edit: usize,
}

/// One edit's fault, and the lines that explain it.
struct Miss(String, Vec<Range<usize>>);

impl<T: ToString> From<T> for Miss {
    fn from(reason: T) -> Self {
        Self(reason.to_string(), Vec::new())
    }
}

pub fn apply(text: &str, edits: &[Edit], view: &View) -> Result<String, Refusal> {
    let target = Target { text, starts: line_starts(text), view, single: single_matches(text, edits) };
    let (mut splices, mut faults, mut regions) = (Vec::new(), Vec::new(), Vec::new());
    let mut added = 0;
    for (index, edit) in edits.iter().enumerate() {
        if faults.len() == MAX_FAULTS || added > MAX_TEXT_BYTES {
            faults.push("The later edits were not checked.".into());
            break;
        }
        let found = target.find(edit);
        added += found.as_ref().map_or(0, |(ranges, text)| ranges.len() as u64 * text.len() as u64);
        match found {
            Ok(_) if added > MAX_TEXT_BYTES => faults.push(format!(
                "Edit {}: the file would be over {} MiB.",
                index + 1,
                MAX_TEXT_BYTES >> 20
            )),
            Ok((ranges, text)) => {
                splices.extend(ranges.into_iter().map(|bytes| Splice {
                    bytes,
                    text: text.clone(),
                    edit: index + 1,
                }));
            }
            Err(Miss(reason, lines)) => {
                faults.push(format!("Edit {}: {reason}", index + 1));
                regions.extend(lines);
            }
        }
    }
    splices.sort_by_key(|splice| splice.bytes.start);
    if let Some([a, b]) = splices.array_windows().find(|[a, b]| a.bytes.end > b.bytes.start) {
        faults.push(format!("Edits {} and {} overlap; make them one edit.", a.edit, b.edit));
    }
    if !faults.is_empty() {
        regions.sort_by_key(|region| region.start);
        let mut listing = Listing::new(MAX_REFUSAL_BYTES);
        listing.regions(&diff::lines(text), &regions, |line| view.is_changed(line));
        let message = format!("Nothing was changed.\n{}\n{}", faults.join("\n"), listing.text);
        return Err(Refusal { message, shown: listing.shown });
    }
    let mut edited = String::with_capacity(text.len());
    let mut at = 0;
    for splice in &splices {
        edited.extend([&text[at..splice.bytes.start], &splice.text]);
        at = splice.bytes.end;
    }
    edited += &text[at..];
    // Replacing whole lines must not add the final newline that the file lacked.
    let last_lines_replaced =
        splices.last().is_some_and(|last| at == text.len() && edits[last.edit - 1].from.is_some());
    if last_lines_replaced && !text.ends_with('\n') && edited.ends_with('\n') {
        edited.pop();
    }
    Ok(edited)
}

struct Target<'a> {
    text: &'a str,
    starts: Vec<usize>,
    view: &'a View,
    /// Where an `old` stands, if it is already known to stand once.
    single: HashMap<String, usize>,
}

/// Finds many texts in one pass, where a search for each would cost their number times the file's size.
fn single_matches(text: &str, edits: &[Edit]) -> HashMap<String, usize> {
    let olds: HashSet<_> = edits
        .iter()
        .filter_map(|edit| edit.old.as_deref())
        .filter(|old| !old.is_empty())
        .map(plain)
        .collect();
    let olds = Vec::from_iter(olds);
    let Some(Ok(finder)) =
        (olds.len() > MANY_EDITS).then(|| AhoCorasick::new(olds.iter().map(|old| old.as_bytes())))
    else {
        return HashMap::new();
    };
    let mut found = vec![(0, 0); olds.len()];
    for place in finder.find_overlapping_iter(text) {
        let (times, start) = &mut found[place.pattern().as_usize()];
        (*times, *start) = (*times + 1, place.start());
    }
    olds.into_iter()
        .zip(found)
        .filter(|(_, (times, _))| *times == 1usize)
        .map(|(old, (_, start))| (old.into_owned(), start))
        .collect()
}

impl Target<'_> {
    /// The bytes that an edit replaces, and what with.
    fn find(&self, edit: &Edit) -> Result<(Vec<Range<usize>>, String), Miss> {
        fn given(field: &Option<String>) -> Option<&str> {
            field.as_deref().filter(|text| !text.is_empty())
        }
        let mut text = plain(&edit.text).into_owned();
        let ranges = match (given(&edit.from), given(&edit.old)) {
            (Some(from), None) => {
                let (from, to) = (from.parse()?, given(&edit.to).unwrap_or(from).parse()?);
                if text.starts_with(&format!("{from}|")) {
                    return Err("`text` starts with an anchor. Give the lines alone.".into());
                }
                if !text.is_empty() && !text.ends_with('\n') {
                    text.push('\n');
                }
                Vec::from([self.by_anchors(from, to)?])
            }
            (None, Some(old)) => self.by_text(&plain(old), edit.all == Some(true))?,
            (Some(_), Some(_)) => return Err("give `from` or `old`, not both.".into()),
            (None, None) if self.text.is_empty() => Vec::from([0..0; 1]),
            (None, None) => return Err("give `from`, or an `old` that is not empty.".into()),
        };
        Ok((ranges, text))
    }

    fn by_anchors(&self, from: Anchor, to: Anchor) -> Result<Range<usize>, Miss> {
        match self.view.locate(from, to) {
            Ok(lines) => Ok(self.starts[lines.start]..self.starts[lines.end]),
            Err(_) if to.line < from.line => Err(format!("{to} comes before {from}.").into()),
            Err(region) => Err(Miss(
                format!(
                    "lines {from} to {to} have changed or moved, or you have not seen all of them. \
                     They now stand as below (>>> marks what is new to you); retry with these anchors."
                ),
                vec![region],
            )),
        }
    }

    fn by_text(&self, old: &str, all: bool) -> Result<Vec<Range<usize>>, Miss> {
        if let Some(&start) = self.single.get(old) {
            return Ok(std::iter::once(start..start + old.len()).collect());
        }
        let found: Vec<_> =
            memchr::memmem::find_iter(self.text.as_bytes(), old).map(|at| at..at + old.len()).collect();
        let Some(first) = found.first() else {
            return Err(Miss(
                "`old` has 0 matches; it must be exact, spaces included.".into(),
                self.nearest(old),
            ));
        };
        let near = &self.text.as_bytes()[first.start + 1..self.text.len().min(first.end + old.len())];
        if all || found.len() == 1 && memchr::memmem::find(near, old.as_bytes()).is_none() {
            return Ok(found);
        }
        let line = |bytes: &Range<usize>| self.starts.partition_point(|&start| start <= bytes.start) - 1;
        let places = found.iter().take(10).map(|bytes| line(bytes)..line(bytes) + 1).collect();
        let matches = count(found.len().max(2), "match");
        Err(Miss(format!("`old` has {matches}. Add context, use anchors, or set `all`."), places))
    }

    /// The lines that look most like `old`, judged by its longest line.
    fn nearest(&self, old: &str) -> Vec<Range<usize>> {
        let (offset, wanted) =
            old.lines().map(str::trim).enumerate().max_by_key(|(_, line)| line.len()).unwrap_or_default();
        let pairs: HashSet<_> = wanted.as_bytes().array_windows::<2>().collect();
        let likeness = |line: &str| {
            let shared = line.as_bytes().array_windows().filter(|pair| pairs.contains(pair)).count();
            shared * 1000 / (line.len() + wanted.len() + 1)
        };
        let best =
            self.text.lines().map(|line| likeness(line.trim())).enumerate().max_by_key(|(_, score)| *score);
        let start = best.filter(|(_, score)| *score > 0).map(|(line, _)| line.saturating_sub(offset));
        start.map(|start| start..start + old.lines().count()).into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;
    use crate::diff::tests::{seeded, text};
    use crate::seen::{Seen, Sighting};

    /// Reads `read` whole, then replaces its lines `from..=to` in `current`.
    fn replace(read: &str, current: &str, from: usize, to: usize, text: &str) -> Result<String, Refusal> {
        let (lines, mut seen) = (diff::lines(read), Seen::default());
        seen.add(Sighting::new(Path::new("f"), read.into(), Vec::from([0..lines.len(); 1])));
        seen.deliver();
        let anchor = |line: usize| Some(Anchor::of(line, lines[line]).to_string());
        let edit = Edit { from: anchor(from), to: anchor(to), text: text.into(), ..Edit::default() };
        apply(current, &[edit], &seen.view(Path::new("f"), &current.into()))
    }

    #[test]
    fn moved_lines_are_followed() {
        assert_eq!(replace("a\n}\nb\n}\n", "n\n}\na\n}\nb\n}\n", 1, 1, "X").unwrap(), "n\n}\na\nX\nb\n}\n");
        assert_eq!(replace("a\nb\nc\nd\n", "b\nc\nd\na\n", 0, 0, "X").unwrap(), "b\nc\nd\nX\n");
    }

    #[test]
    fn a_change_inside_the_range_refuses() {
        assert!(replace("a\nb\nc\n", "a\nB\nc\n", 0, 2, "X").unwrap_err().message.contains(">>> 2#"));
        assert!(replace("a\nb\nc\n", "a\nc\n", 0, 2, "X").is_err());
        assert!(replace("a\nc\n", "a\nb\nc\n", 0, 1, "X").is_err());
    }

    #[test]
    fn many_edits_match_as_a_few_do() {
        let text: Arc<str> = (0..200).map(|n| format!("<{n}>\n")).collect::<String>().into();
        let edit = |old: String| Edit { text: old.replace('<', "["), old: Some(old), ..Edit::default() };
        let mut edits: Vec<_> = (0..200).map(|n| edit(format!("<{n}>"))).collect();
        assert_eq!(apply(&text, &edits, &View::of_all(&text)).unwrap(), text.replace('<', "["));
        edits[0] = edit("0>".into());
        assert!(apply(&text, &edits, &View::of_all(&text)).unwrap_err().message.contains("20 matches"));
    }

    #[test]
    fn a_missing_final_newline_stays_missing() {
        assert_eq!(replace("a\nb", "a\nb", 1, 1, "B\nC\n").unwrap(), "a\nB\nC");
        assert_eq!(replace("a\nb", "a\nb", 1, 1, "").unwrap(), "a");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_edit_replaces_only_what_was_seen(read in text(), current in text(), from in 0..6usize, extra in 0..3usize) {
            let lines = diff::lines(&read);
            if let Some(block) = lines.get(from..=from + extra) {
                prop_assert!(replace(&read, &read, from, from + extra, "X").is_ok());
                if let Ok(edited) = replace(&read, &current, from, from + extra, "X") {
                    let restored = edited.replace("X\n", "X").replace('X', &block.concat());
                    prop_assert_eq!(restored, current);
                }
            }
        }
    }
}
