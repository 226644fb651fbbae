//! What the model has been shown of each file, so that an edit lands only on lines that it saw.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::anchor::{self, Anchor};
use crate::diff::{self, Hunk};

const MAX_SIGHTINGS: usize = 4096;
const MAX_TEXT_BYTES: usize = 32 << 20;
/// Each version of a file costs a diff at every edit.
const MAX_VERSIONS: usize = 16;

/// Some lines of one version of a file, shown in one tool result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub path: String,
    version: u64,
    lines: Vec<Range<usize>>,
    /// Not stored: after a restart a sighting counts only while the file is unchanged.
    #[serde(skip)]
    text: Option<Arc<str>>,
    /// What the model takes the file to hold, if it has not heard of all the user's changes.
    #[serde(skip)]
    belief: Option<Arc<str>>,
    /// After a write: what the model assumes until it reads the result.
    #[serde(skip)]
    assumed: Option<Arc<str>>,
    /// These anchors came unasked, after a write, so the model may go on using earlier ones.
    #[serde(default)]
    incidental: bool,
    /// The file was here before, and what was seen of it follows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    moved_from: Option<String>,
}

impl Sighting {
    pub fn new(path: &Path, text: Arc<str>, lines: Vec<Range<usize>>) -> Self {
        let path = path.to_string_lossy().into_owned();
        Self {
            path,
            version: anchor::hash(&text),
            lines,
            text: Some(text),
            belief: None,
            assumed: None,
            incidental: false,
            moved_from: None,
        }
    }

    pub fn believing(self, belief: Option<Arc<str>>) -> Self {
        Self { belief, ..self }
    }

    pub fn after_write(self, assumed: Option<Arc<str>>) -> Self {
        Self { assumed, incidental: true, ..self }
    }

    pub fn moved_from(self, path: Option<&Path>) -> Self {
        Self { moved_from: path.map(|path| path.to_string_lossy().into_owned()), ..self }
    }

    fn size(&self) -> usize {
        self.text.iter().chain(&self.belief).chain(&self.assumed).map(|text| text.len()).sum()
    }
}

/// What the model takes a whole file to hold.
pub enum Belief {
    Unread,
    Current,
    Earlier(Arc<str>),
    /// The file has changed, and what it held is forgotten.
    Lost,
}

#[derive(Default)]
pub struct Seen {
    sightings: VecDeque<Sighting>,
    /// How many of the newest have yet to reach the model. Its anchors cannot come from those.
    undelivered: usize,
    text_bytes: usize,
    /// The version of each file that the model was last told differs from what it saw.
    pointed_out: HashMap<String, u64>,
}

impl Seen {
    pub fn add(&mut self, sighting: Sighting) {
        if let Some(from) = &sighting.moved_from {
            self.sightings
                .iter_mut()
                .filter(|earlier| earlier.path == *from)
                .for_each(|earlier| earlier.path.clone_from(&sighting.path));
        }
        self.pointed_out.remove(&sighting.path);
        self.text_bytes += sighting.size();
        self.sightings.push_back(sighting);
        if self.sightings.len() > MAX_SIGHTINGS {
            self.text_bytes -= self.sightings.pop_front().map_or(0, |oldest| oldest.size());
        }
        self.undelivered = (self.undelivered + 1).min(self.sightings.len());
        for oldest in &mut self.sightings {
            if self.text_bytes <= MAX_TEXT_BYTES {
                break;
            }
            self.text_bytes -= oldest.size();
            (oldest.text, oldest.belief, oldest.assumed) = (None, None, None);
        }
    }

    /// The model has replied, so it has read every result so far.
    pub fn deliver(&mut self) {
        self.undelivered = 0;
    }

    pub fn belief(&self, path: &Path, current: &str) -> Belief {
        let newest = self
            .sightings
            .iter()
            .rev()
            .enumerate()
            .map(|(age, sighting)| (sighting, age >= self.undelivered));
        let mut of_file = newest.filter(|(sighting, _)| Path::new(&sighting.path) == path);
        let Some((last, delivered)) = of_file.find(|(sighting, delivered)| *delivered || sighting.incidental)
        else {
            return Belief::Unread;
        };
        match last.assumed.as_ref().filter(|_| !delivered).or(last.belief.as_ref()).or(last.text.as_ref()) {
            Some(text) if **text != *current => Belief::Earlier(text.clone()),
            None if last.version != anchor::hash(current) => Belief::Lost,
            _ => Belief::Current,
        }
    }

    /// The files seen most recently.
    pub fn files(&self, limit: usize) -> Vec<String> {
        let mut found = HashSet::new();
        let paths = self.sightings.iter().rev().map(|sighting| &sighting.path);
        paths.filter(|path| found.insert(*path)).take(limit).cloned().collect()
    }

    /// If the model has yet to hear that a file has changed, the text that it knows, where that is remembered.
    pub fn point_out(&mut self, path: &Path, current: &str) -> Option<Option<Arc<str>>> {
        let last = self.sightings.iter().rfind(|sighting| Path::new(&sighting.path) == path)?;
        let (known, version) = (last.belief.as_ref().or(last.text.as_ref()), anchor::hash(current));
        let differs = known.map_or(last.version != version, |known| **known != *current);
        (differs && self.pointed_out.insert(last.path.clone(), version) != Some(version))
            .then(|| known.cloned())
    }

    /// A look at some `lines`, from which the model learns of the changes in those lines alone.
    pub fn look(&self, path: &Path, current: &Arc<str>, lines: Vec<Range<usize>>) -> Sighting {
        let belief = match self.belief(path, current) {
            Belief::Earlier(earlier) => {
                let learnt = |hunk: &&Hunk| covers(&lines, &hunk.new) || current.is_empty();
                Some(
                    diff::apply(&earlier, current, diff::hunks(&earlier, current).iter().filter(learnt))
                        .into(),
                )
            }
            _ => None,
        };
        Sighting::new(path, current.clone(), lines).believing(belief)
    }

    /// Lays what the model saw of `path` over its `current` text.
    pub fn view(&self, path: &Path, current: &Arc<str>) -> View {
        self.view_without(self.undelivered, path, current)
    }

    /// As [`Self::view`], for a reply that is still being written, and so has every result before it.
    pub fn view_all(&self, path: &Path, current: &Arc<str>) -> View {
        self.view_without(0, path, current)
    }

    fn view_without(&self, newest: usize, path: &Path, current: &Arc<str>) -> View {
        let current_version = anchor::hash(current);
        let mut versions: Vec<Version> = Vec::new();
        let delivered = self.sightings.iter().rev().skip(newest);
        for sighting in delivered.filter(|sighting| Path::new(&sighting.path) == path) {
            let text = sighting.text.as_ref().or((sighting.version == current_version).then_some(current));
            let asked_for = if sighting.incidental { Vec::new() } else { sighting.lines.clone() };
            if let Some(version) = versions.iter_mut().find(|version| version.id == sighting.version) {
                version.shown.extend(sighting.lines.iter().cloned());
                version.asked_for.extend(asked_for);
            } else if let Some(text) = text.filter(|_| versions.len() < MAX_VERSIONS) {
                let (id, shown) = (sighting.version, sighting.lines.clone());
                versions.push(Version { id, text: text.clone(), shown, asked_for, unchanged: Vec::new() });
            }
        }
        for version in &mut versions {
            version.shown = join(std::mem::take(&mut version.shown), |last, next| next.start <= last.end);
            let hunks = diff::hunks(&version.text, current);
            version.unchanged = diff::unchanged(&hunks, diff::lines(&version.text).len());
        }
        // Runs that merely touch are not joined: lines may have been deleted between them.
        let known =
            join(versions.iter().flat_map(Version::known).collect(), |last, next| next.start < last.end);
        View { current: current.clone(), versions, known }
    }
}

pub struct View {
    current: Arc<str>,
    /// Newest first.
    versions: Vec<Version>,
    /// Runs of current lines that the model saw as they are, side by side.
    known: Vec<Range<usize>>,
}

struct Version {
    id: u64,
    text: Arc<str>,
    shown: Vec<Range<usize>>,
    /// The lines of `shown` whose anchors take the place of all earlier ones.
    asked_for: Vec<Range<usize>>,
    unchanged: Vec<Hunk>,
}

impl View {
    /// For a model that was shown all of `text` and nothing else.
    pub fn of_all(text: &Arc<str>) -> Self {
        let (mut seen, path, all) = (Seen::default(), Path::new(""), 0..diff::lines(text).len());
        seen.add(Sighting::new(path, text.clone(), vec![all]));
        seen.view_all(path, text)
    }

    /// Where the lines that the model saw from `from` to `to` are now. If they are not there as
    /// it saw them, the error is the region to show it.
    pub fn locate(&self, from: Anchor, to: Anchor) -> Result<Range<usize>, Range<usize>> {
        let showing = |anchors: &[Anchor]| self.versions.iter().find(|version| version.showed(anchors));
        let both = showing(&[from, to]);
        // After a write shifts the lines, one anchor can name two of them: `}` hashes alike everywhere.
        let mut meanings = BTreeSet::new();
        for version in self.versions.iter().filter(|version| version.showed(&[from, to])) {
            meanings.extend(version.follow(from.line).ok());
            if covers(&version.asked_for, &(from.line..from.line + 1)) {
                break;
            }
        }
        if let (Some(first), Some(last), 2..) = (meanings.first(), meanings.last(), meanings.len()) {
            return Err(*first..last + to.line.saturating_sub(from.line) + 1);
        }
        let (Some(first), Some(last)) = (both.or_else(|| showing(&[from])), both.or_else(|| showing(&[to])))
        else {
            return Err(from.line..to.line.max(from.line) + 1);
        };
        match (first.follow(from.line), last.follow(to.line)) {
            (Ok(start), Ok(end)) if start <= end && covers(&self.known, &(start..end + 1)) => {
                Ok(start..end + 1)
            }
            (start, end) => {
                let (start, end) =
                    (start.unwrap_or_else(|gap| gap.start), end.map_or_else(|gap| gap.end, |n| n + 1));
                both.and_then(|version| version.moved(from.line..to.line + 1, &self.current))
                    .ok_or(start..end.max(start))
            }
        }
    }

    /// Whether a current line is new to a model that has seen the file.
    pub fn is_changed(&self, line: usize) -> bool {
        !self.versions.is_empty() && !covers(&self.known, &(line..line + 1))
    }
}

impl Version {
    fn showed(&self, anchors: &[Anchor]) -> bool {
        anchors.iter().all(|anchor| {
            covers(&self.shown, &(anchor.line..anchor.line + 1))
                && self
                    .text
                    .split('\n')
                    .nth(anchor.line)
                    .is_some_and(|text| Anchor::of(anchor.line, text) == *anchor)
        })
    }

    /// The line's place in the current text, or the lines that replaced it.
    fn follow(&self, line: usize) -> Result<usize, Range<usize>> {
        let index = self.unchanged.partition_point(|same| same.old.start <= line) - 1;
        let same = &self.unchanged[index];
        match self.unchanged.get(index + 1) {
            Some(next) if line >= same.old.end => Err(same.new.end..next.new.start),
            _ => Ok(same.new.start + line - same.old.start),
        }
    }

    fn known(&self) -> impl Iterator<Item = Range<usize>> {
        self.unchanged.iter().flat_map(|same| {
            let shift =
                |line: usize| line.clamp(same.old.start, same.old.end) - same.old.start + same.new.start;
            self.shown
                .iter()
                .map(move |shown| shift(shown.start)..shift(shown.end))
                .filter(|run| !run.is_empty())
        })
    }

    /// Finds lines that were cut and pasted whole, if they stand once in each text.
    fn moved(&self, range: Range<usize>, current: &str) -> Option<Range<usize>> {
        let old = diff::lines(&self.text);
        let block =
            old.get(range.clone()).filter(|block| !block.is_empty() && covers(&self.shown, &range))?;
        let only_place = |lines: &[&str]| {
            let mut places = lines.windows(block.len()).enumerate().filter(|(_, window)| *window == block);
            places.next().filter(|_| places.next().is_none()).map(|(start, _)| start..start + block.len())
        };
        // A lone `}` elsewhere is another line that looks the same.
        let distinctive = block.iter().any(|line| line.contains(char::is_alphanumeric));
        only_place(&old).filter(|_| distinctive).and_then(|_| only_place(&diff::lines(current)))
    }
}

fn covers(runs: &[Range<usize>], range: &Range<usize>) -> bool {
    runs.iter().any(|run| run.start <= range.start && range.end <= run.end)
}

fn join(mut runs: Vec<Range<usize>>, joins: fn(&Range<usize>, &Range<usize>) -> bool) -> Vec<Range<usize>> {
    runs.sort_by_key(|run| run.start);
    runs.dedup_by(|next, last| {
        let joined = joins(last, next);
        if joined {
            last.end = last.end.max(next.end);
        }
        joined
    });
    runs
}
