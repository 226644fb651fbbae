//! Completing `/commands` and `@mentions`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use margent_protocol::{Completion, Completions};
use margent_workspace::fuzzy::{Paths, Scorer};
use margent_workspace::search::Search;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::commands;
use crate::config::Settings;
use crate::host::Host;
use crate::turn::context::SPECIAL;

const MAX_ITEMS: usize = 50;
/// Long enough to type one path.
const FRESH: Duration = Duration::from_secs(5);
/// A tree that takes longer to list is listed in the background, once it has been listed at all.
const UNNOTICED: Duration = Duration::from_millis(12);

#[derive(Clone, Default)]
pub struct Completer(Arc<Mutex<Option<Listed>>>);

#[derive(Clone)]
struct Listed {
    paths: Arc<Paths>,
    settings: Arc<Settings>,
    at: Instant,
    took: Duration,
}

impl Completer {
    /// May block.
    pub fn complete(&self, host: &Arc<Host>, text: &str) -> Result<Completions> {
        let word = last_word(text);
        let items = if word.starts_with('/') && word == text {
            let mut commands = commands::listed(host, &*host.settings()?);
            commands.retain(|command| command.text.contains(&word[1..]));
            let any_start = commands.iter().any(|command| command.text.starts_with(word));
            commands.retain(|command| command.text.starts_with(word) || !any_start);
            commands
        } else if let Some(query) = word.strip_prefix('@') {
            self.mentions(host, query.trim_matches('"'))?
        } else {
            Vec::new()
        };
        Ok(Completions { prefix: word.to_owned(), items })
    }

    fn mentions(&self, host: &Arc<Host>, query: &str) -> Result<Vec<Completion>> {
        let is_range = |lines: &str| {
            lines.starts_with(|c: char| c.is_ascii_digit())
                && lines.chars().all(|c| c.is_ascii_digit() || c == '-')
        };
        let (query, range) =
            query.split_at(query.rfind(':').filter(|at| is_range(&query[at + 1..])).unwrap_or(query.len()));
        let Listed { paths, settings, .. } = self.listed(host, query.is_empty() && range.is_empty())?;
        let workspace = &host.workspace;
        let open = workspace.buffers.versions().into_keys();
        let open = open.filter(|path| workspace.contains(path) && !settings.secret_files().holds(path));
        let mut first: Vec<_> = open.map(|path| (workspace.label(&path), "open")).collect();
        if range.is_empty() {
            let served = |(name, _): &(&str, &str)| *name != "diagnostics" || workspace.language().is_some();
            first.extend(SPECIAL.into_iter().filter(served).map(|(name, detail)| (name.to_owned(), detail)));
            for server in host.mcp.running() {
                let offer = server.offer();
                let uris = offer.resources.iter().filter_map(|resource| resource["uri"].as_str());
                first.extend(uris.map(|uri| (format!("{}:{uri}", server.name), "resource")));
            }
        }
        let mut scorer = Scorer::new(query);
        let mut scored: Vec<_> = first
            .iter()
            .filter_map(|(name, detail)| Some((scorer.score(name)? * 5 / 4, &**name, Some(*detail))))
            .collect();
        let known: std::collections::HashSet<_> =
            scored.iter().filter(|(.., detail)| *detail == Some("open")).map(|(_, name, _)| *name).collect();
        let rest = paths.candidates(query).into_iter();
        let rest = rest.filter(|path| !known.contains(path) && (range.is_empty() || !path.ends_with('/')));
        scored.extend(
            rest.filter_map(|path| {
                Some((scorer.score(path)?, path, path.ends_with('/').then_some("folder")))
            }),
        );
        scored.sort_by_key(|(score, name, _)| std::cmp::Reverse((*name == query, *score)));
        let item = |(_, name, detail): (_, &str, Option<&str>)| Completion {
            text: if name.contains(char::is_whitespace) {
                format!("@\"{name}{range}\"")
            } else if detail.is_none_or(|detail| detail == "open")
                && SPECIAL.iter().any(|(special, _)| *special == name)
            {
                format!("@./{name}{range}")
            } else {
                format!("@{name}{range}")
            },
            argument: None,
            detail: detail.map(Into::into),
        };
        Ok(scored.into_iter().take(MAX_ITEMS).map(item).collect())
    }

    /// `starting` a mention is the moment to look for new files.
    fn listed(&self, host: &Arc<Host>, starting: bool) -> Result<Listed> {
        let mut cache = self.0.lock();
        match cache.as_mut() {
            Some(listed) if listed.took > UNNOTICED => {
                if listed.at.elapsed() > FRESH.max(listed.took * if starting { 4 } else { 50 }) {
                    listed.at = Instant::now();
                    let (this, host) = (self.clone(), host.clone());
                    tokio::task::spawn_blocking(move || {
                        list(&host).map(|listed| this.0.lock().replace(listed)).is_ok()
                    });
                }
                Ok(listed.clone())
            }
            Some(listed) if !starting && listed.at.elapsed() < FRESH => Ok(listed.clone()),
            _ => Ok(cache.insert(list(host)?).clone()),
        }
    }
}

fn list(host: &Host) -> Result<Listed> {
    let settings = host.settings()?;
    let search = Search {
        workspace: &host.workspace,
        secrets: settings.secret_files(),
        cancel: &CancellationToken::new(),
    };
    let (at, files) = (Instant::now(), search.files(None));
    // A small tree counts as quick, however busy the machine is.
    let took = if files.len() < 1000 { Duration::ZERO } else { at.elapsed() };
    Ok(Listed { paths: Arc::new(Paths::new(&files)), settings, at, took })
}

/// An unfinished `@"` mention may hold spaces.
fn last_word(text: &str) -> &str {
    let quoted = text.rfind("@\"").map(|at| &text[at..]).filter(|word| !word[2..].contains(['"', '\n']));
    quoted.or_else(|| text.rsplit(char::is_whitespace).next()).unwrap_or_default()
}
