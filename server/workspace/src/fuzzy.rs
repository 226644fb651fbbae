//! Picking paths by a few of their letters, quickly enough for each key in a large tree.

use std::collections::BTreeSet;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

/// Scoring is the costly part, so only this many paths of each kind of match are scored.
const CANDIDATES: usize = 600;

/// Shallow and short paths first.
pub struct Paths(Vec<Entry>);

struct Entry {
    path: Box<str>,
    lowered: Box<str>,
    /// Where the last name starts in `lowered`.
    name: usize,
    letters: u64,
}

impl Paths {
    /// The files and their folders, which end in `/`.
    pub fn new(files: &[String]) -> Self {
        let folders: BTreeSet<_> =
            files.iter().flat_map(|file| file.match_indices('/').map(|(at, _)| &file[..=at])).collect();
        let entry = |path: &str| {
            let lowered = path.to_lowercase();
            let name = lowered.len() - name_of(&lowered).len();
            Entry { path: path.into(), name, letters: letters(&lowered), lowered: lowered.into() }
        };
        let mut paths: Vec<_> = files.iter().map(String::as_str).chain(folders).collect();
        paths.sort_by_cached_key(|path| (path.trim_end_matches('/').matches('/').count(), path.len()));
        Self(paths.into_iter().map(entry).collect())
    }

    /// The paths that are worth scoring for `query`.
    pub fn candidates(&self, query: &str) -> Vec<&str> {
        let query = query.to_lowercase();
        let (wanted, finder) = (letters(&query), memchr::memmem::Finder::new(&query));
        let (mut found, mut kinds) = (Vec::new(), [0; 4]);
        for entry in self.0.iter().filter(|entry| entry.letters & wanted == wanted) {
            let (path, name) = (entry.lowered.as_bytes(), &entry.lowered.as_bytes()[entry.name..]);
            let matches = |kind| match kind {
                0 => name.starts_with(query.as_bytes()),
                1 => finder.find(path).is_some(),
                2 => in_order(query.as_bytes(), name),
                _ => in_order(query.as_bytes(), path),
            };
            if let Some(kind) = (0..kinds.len()).find(|&kind| kinds[kind] < CANDIDATES && matches(kind)) {
                kinds[kind] += 1;
                found.push(&*entry.path);
            }
        }
        found
    }
}

pub struct Scorer {
    pattern: Pattern,
    matcher: Matcher,
    scratch: Vec<char>,
}

impl Scorer {
    pub fn new(query: &str) -> Self {
        let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        Self { pattern, matcher: Matcher::new(Config::DEFAULT.match_paths()), scratch: Vec::new() }
    }

    /// Higher is better, and a match within the last name counts twice. `None` is no match.
    pub fn score(&mut self, path: &str) -> Option<u32> {
        let mut score = |text| self.pattern.score(Utf32Str::new(text, &mut self.scratch), &mut self.matcher);
        Some(score(path)? + score(name_of(path)).unwrap_or(0))
    }
}

fn name_of(path: &str) -> &str {
    &path[path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1)..]
}

/// A set of the text's bytes, in which some share a bit.
fn letters(text: &str) -> u64 {
    text.bytes().fold(0, |set, byte| set | 1 << (byte % 61))
}

fn in_order(wanted: &[u8], text: &[u8]) -> bool {
    let mut text = text.iter();
    wanted.iter().all(|byte| text.any(|other| other == byte))
}

#[test]
fn a_deep_exact_name_beats_thousands_of_loose_matches() {
    let mut files: Vec<_> = (0..5000).map(|n| format!("m/a/i/n{n}.rs")).collect();
    files.push("very/deep/in/the/tree/Main.rs".into());
    let (paths, mut scorer) = (Paths::new(&files), Scorer::new("main"));
    let best = paths.candidates("main").into_iter().max_by_key(|path| scorer.score(path));
    assert_eq!(best, files.last().map(String::as_str));
}
