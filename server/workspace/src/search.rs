//! Searching by content and by name.

use std::collections::BTreeMap;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use globset::GlobBuilder;
use grep_matcher::Matcher;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::Workspace;
use crate::secret_files::SecretFiles;
use crate::walk::Opener;

pub const MAX_MATCHES: usize = 200;
const SMALL_FILE_BYTES: usize = 64 << 10;
const MAX_LINE_BYTES: usize = 300;

pub struct Search<'a> {
    pub workspace: &'a Workspace,
    pub secrets: &'a SecretFiles,
    pub cancel: &'a CancellationToken,
}

#[derive(Default)]
pub struct Matches {
    /// The first matching lines, by path and line number.
    pub lines: BTreeMap<(String, u64), String>,
    pub total: usize,
}

/// A glob without a slash matches a file's name; any other, its path. `!` turns it round.
pub struct Glob {
    matcher: globset::GlobMatcher,
    by_name: bool,
    negated: bool,
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        let negated = pattern.starts_with('!');
        let pattern = pattern.trim_start_matches('!').trim_start_matches("./");
        let glob = GlobBuilder::new(pattern).literal_separator(true).build().context("Bad glob")?;
        Ok(Self { matcher: glob.compile_matcher(), by_name: !pattern.contains('/'), negated })
    }

    /// A path may be spelt from any of the `bases`.
    fn matches(&self, path: &Path, bases: &[&Path]) -> bool {
        let found = match self.by_name {
            true => path.file_name().is_some_and(|name| self.matcher.is_match(name)),
            false => bases
                .iter()
                .flat_map(|base| path.strip_prefix(base))
                .chain([path])
                .any(|path| self.matcher.is_match(path)),
        };
        found != self.negated
    }
}

pub struct Regex(grep_regex::RegexMatcher);

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        let built = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(pattern);
        built.map(Self).map_err(|error| {
            anyhow!(
                "Bad pattern: {error}\nPatterns match within one line, without look-around or backreferences: \
                 match the surrounding text itself, and escape literal ( [ {{ with a backslash."
            )
        })
    }
}

impl Search<'_> {
    pub fn grep(&self, regex: &Regex, start: &Path, glob: Option<&Glob>) -> Matches {
        let matches = Mutex::new(Matches::default());
        self.workspace.walk(start, self.secrets, self.cancel, || {
            let mut searcher = SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).build();
            let (regex, matches, mut start_of_file) = (regex.0.clone(), &matches, vec![0; SMALL_FILE_BYTES]);
            let mut opener = Opener::default();
            move |path, unsaved| {
                if glob.is_some_and(|glob| !glob.matches(path, &[self.workspace.root(), start])) {
                    return;
                }
                let (mut found, mut total) = (Vec::new(), 0);
                let sink = sinks::Bytes(|number, line| {
                    total += 1;
                    if found.len() < MAX_MATCHES {
                        found.push((number, excerpt(&regex, line)));
                    }
                    Ok(!self.cancel.is_cancelled())
                });
                let searched = match unsaved {
                    Some(text) => searcher.search_slice(&regex, text.as_bytes(), sink),
                    // One read that falls short has the whole file, which saves a quarter of the system calls.
                    None => opener.open(path).and_then(|mut file| match file.read(&mut start_of_file)? {
                        // A network file system may stop short by itself, but only after whole blocks.
                        length if length.is_multiple_of(512) => {
                            searcher.search_reader(&regex, start_of_file[..length].chain(file), sink)
                        }
                        length => searcher.search_slice(&regex, &start_of_file[..length], sink),
                    }),
                };
                if let Err(error) = searched {
                    tracing::debug!("cannot search {}: {error}", path.display());
                }
                if total > 0 {
                    let (label, mut matches) = (self.workspace.label(path), matches.lock());
                    matches.total += total;
                    matches
                        .lines
                        .extend(found.into_iter().map(|(number, line)| ((label.clone(), number), line)));
                    while matches.lines.len() > MAX_MATCHES {
                        matches.lines.pop_last();
                    }
                }
            }
        });
        matches.into_inner()
    }

    /// The workspace's files that match `glob`, in order.
    pub fn files(&self, glob: Option<&Glob>) -> Vec<String> {
        let (root, files) = (self.workspace.root(), Mutex::new(Vec::new()));
        self.workspace.walk(root, self.secrets, self.cancel, || {
            |path: &Path, _: Option<&str>| {
                if glob.is_none_or(|glob| glob.matches(path, &[root])) {
                    let label = self.workspace.label(path);
                    files.lock().push(label);
                }
            }
        });
        let mut files = files.into_inner();
        files.sort_unstable();
        files
    }
}

/// A matching line, or the part of a long one around its first match.
fn excerpt(regex: &grep_regex::RegexMatcher, line: &[u8]) -> String {
    let late = regex.find(line).ok().flatten().filter(|found| found.end() > MAX_LINE_BYTES);
    let start = late.map_or(0, |found| found.start().saturating_sub(MAX_LINE_BYTES / 3));
    let text = String::from_utf8_lossy(&line[start..line.len().min(start + 2 * MAX_LINE_BYTES)]);
    format!("{}{}", if start > 0 { "…" } else { "" }, crate::clip(text.trim_end(), MAX_LINE_BYTES))
}
