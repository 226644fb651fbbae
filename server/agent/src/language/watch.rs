//! Finding the diagnostics that a batch of changes caused.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use margent_protocol::{Diagnostics, DiagnosticsParams, ToolStatus};
use margent_workspace::count;
use margent_workspace::diff::{self, Hunk};
use margent_workspace::editor::path_of;
use margent_workspace::live::Live;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::{Found, list, readable, servers, tally};
use crate::change::{Landed, Proposal};
use crate::tools::Outcome;
use crate::turn::Turn;

const POLL: Duration = Duration::from_millis(50);
/// Servers often report in steps, syntax before types.
const QUIET: Duration = Duration::from_millis(300);
/// The editor answers at once unless it is stuck.
const ANSWER: Duration = Duration::from_secs(2);

pub struct Watch {
    turn: Turn,
    existing: Vec<PathBuf>,
    started: Instant,
    before: tokio::sync::Mutex<Before>,
    /// Each file that is about to be changed, with its number of reports until then.
    reports: Mutex<HashMap<PathBuf, Option<u64>>>,
    changed: Mutex<HashMap<PathBuf, Changed>>,
}

/// Where a file and its lines went.
#[derive(Clone)]
struct Changed {
    to: PathBuf,
    hunks: Vec<Hunk>,
}

#[derive(Default)]
struct Before {
    /// From before the first change.
    first: Option<Diagnostics>,
    latest: Option<(Instant, HashMap<PathBuf, u64>)>,
    off: bool,
}

pub fn patience(turn: &Turn) -> Duration {
    Duration::from_millis(turn.settings.config.diagnostics_wait_ms.unwrap_or(2000))
}

async fn snapshot(turn: &Turn, files: &[PathBuf]) -> Result<Diagnostics> {
    let uris = files.iter().filter_map(|path| turn.workspace().uri(path)).map(Into::into).collect();
    let answer = timeout(ANSWER, servers(turn)?.diagnostics(DiagnosticsParams { uris }));
    turn.unless_cancelled(answer).await?.context("The editor did not give its diagnostics.")?
}

/// The diagnostics, once the servers have had their first look at `files`.
pub async fn once_reported(turn: &Turn, files: &[PathBuf], patience: Duration) -> Result<Diagnostics> {
    let (deadline, now) = (Instant::now() + patience, snapshot(turn, files).await?);
    // Some servers say nothing of a clean file, and that is waited for only once.
    let reported = |now: &Diagnostics| {
        now.served
            .iter()
            .all(|served| served.reports > 0 || turn.host.unreported.lock().contains(&served.uri))
    };
    if reported(&now) {
        return Ok(now);
    }
    let now = settled(turn, files, now, deadline, reported).await?;
    turn.host
        .unreported
        .lock()
        .extend(now.served.iter().filter(|served| served.reports == 0).map(|served| served.uri.clone()));
    Ok(now)
}

/// Polls until the diagnostics are `ready` and have stopped changing.
async fn settled(
    turn: &Turn,
    files: &[PathBuf],
    mut now: Diagnostics,
    deadline: Instant,
    ready: impl Fn(&Diagnostics) -> bool,
) -> Result<Diagnostics> {
    let mut since = Instant::now();
    while Instant::now() < deadline && !(ready(&now) && since.elapsed() >= QUIET) {
        turn.unless_cancelled(sleep(POLL)).await?;
        let next = snapshot(turn, files).await?;
        if next != now {
            (now, since) = (next, Instant::now());
        }
    }
    Ok(now)
}

/// How often each served file has been reported on.
fn reports_in(now: &Diagnostics) -> HashMap<PathBuf, u64> {
    now.served.iter().filter_map(|served| Some((path_of(&served.uri)?, served.reports))).collect()
}

impl Watch {
    pub fn new<'a>(turn: &Turn, files: impl Iterator<Item = &'a Live>) -> Self {
        let off = turn.workspace().language().is_none() || patience(turn).is_zero();
        Self {
            turn: turn.clone(),
            existing: files.filter(|live| live.exists()).map(|live| live.path.clone()).collect(),
            started: Instant::now(),
            before: Before { off, ..Before::default() }.into(),
            reports: Mutex::default(),
            changed: Mutex::default(),
        }
    }

    /// Has the servers start on the files while the user reviews them.
    pub fn warm_up(&self) {
        if self.before.try_lock().is_ok_and(|before| !before.off) {
            let (turn, files) = (self.turn.clone(), self.existing.clone());
            tokio::spawn(async move { _ = snapshot(&turn, &files).await });
        }
    }

    pub async fn before_landing(&self, path: &Path) {
        let mut before = self.before.lock().await;
        if !before.off && before.latest.as_ref().is_none_or(|(taken, _)| taken.elapsed() > QUIET) {
            let files: Vec<_> = self.existing.iter().filter(|path| path.exists()).cloned().collect();
            // Without a first report, old problems would pass for new ones.
            let patience = patience(&self.turn).saturating_sub(self.started.elapsed());
            match once_reported(&self.turn, &files, patience).await {
                Ok(now) => {
                    before.first.get_or_insert_with(|| now.clone());
                    before.latest = Some((Instant::now(), reports_in(&now)));
                }
                Err(error) => {
                    tracing::warn!("no diagnostics: {error:#}");
                    before.off = true;
                }
            }
        }
        let reports = before.latest.as_ref().and_then(|(_, reports)| reports.get(path).copied());
        self.reports.lock().insert(path.to_owned(), reports);
    }

    pub fn landed(&self, proposal: &Proposal, Landed { before, written, .. }: &Landed) {
        if self.turn.workspace().language().is_some() {
            let changed =
                Changed { to: proposal.place().to_owned(), hunks: diff::hunks(before, &written.text) };
            self.changed.lock().insert(proposal.live.path.clone(), changed);
        }
    }

    /// Adds the new problems to an outcome.
    pub async fn report(&self, outcome: &mut Outcome) {
        let (turn, before) = (&self.turn, self.before.lock().await);
        let (moves, reports) = (self.changed.lock().clone(), self.reports.lock().clone());
        let mut changed: Vec<_> = moves.values().map(|changed| changed.to.clone()).collect();
        let Some(first) = before.first.as_ref().filter(|_| !before.off && !changed.is_empty()) else {
            return;
        };
        changed.retain(|path| turn.workspace().live(path).is_ok_and(|live| live.exists()));
        let deadline = Instant::now() + patience(turn);
        let Ok(now) = snapshot(turn, &changed).await else { return };
        if now.served.is_empty() && reports.values().all(Option::is_none) {
            return;
        }
        let heard = |now: &Diagnostics| {
            let earlier = |path| reports.get(path).copied().flatten().unwrap_or(0);
            let now = reports_in(now);
            changed.iter().all(|path| now.get(path).is_none_or(|now| *now > earlier(path)))
        };
        turn.session.set_activity("checking");
        let Ok(now) = settled(turn, &changed, now, deadline, heard).await else { return };
        let new = newly(&readable(turn, &first.diagnostics), &moves, readable(turn, &now.diagnostics));
        if !new.is_empty() {
            let at_first = reports_in(first);
            let unheard = new.iter().any(|(path, _)| at_first.get(path) == Some(&0));
            let doubt = if unheard { ", which had not reported before, so some may be old" } else { "" };
            outcome.output += &format!(
                "\nNew after this reply's changes, from the language servers{doubt}:\n{}",
                list(turn, &new)
            );
            let files: BTreeSet<_> = new.iter().map(|(path, _)| turn.workspace().label(path)).collect();
            let place = files
                .first()
                .filter(|_| files.len() == 1)
                .cloned()
                .unwrap_or_else(|| count(files.len(), "file"));
            let by = if outcome.status == ToolStatus::Ok && moves.len() == 1 { "" } else { "the changes " };
            outcome.problems = Some(format!("{by}caused {} in {place}", tally(&new)));
        }
    }
}

/// Lines move, so a problem is known by its file and message. Of several alike, those that stayed put are the old ones.
fn newly<'a>(before: &[Found], moves: &HashMap<PathBuf, Changed>, mut now: Vec<Found<'a>>) -> Vec<Found<'a>> {
    let mut old: HashMap<_, Vec<usize>> = HashMap::new();
    for (path, diagnostic) in before {
        let (path, hunks) = moves.get(path).map_or((path, &[][..]), |changed| (&changed.to, &changed.hunks));
        let above = hunks.iter().rfind(|hunk| hunk.old.end <= diagnostic.line);
        let line = above
            .map_or(diagnostic.line, |hunk| (diagnostic.line - hunk.old.end).saturating_add(hunk.new.end));
        old.entry((path.clone(), diagnostic.message.clone())).or_default().push(line);
    }
    for anywhere in [false, true] {
        now.retain(|(path, diagnostic)| {
            let Some(lines) = old.get_mut(&(path.clone(), diagnostic.message.clone())) else { return true };
            let found = lines.iter().rposition(|line| anywhere || *line == diagnostic.line);
            found.map(|place| lines.swap_remove(place)).is_none()
        });
    }
    now
}
