//! Stored sessions as a whole: listing, searching, exporting, importing and deleting.

use anyhow::{Context, Result, ensure};
use margent_protocol::{Event, ListSessionsParams, SessionInfo};
use margent_store::{Entry, FORMAT, Store};
use margent_workspace::output::fenced;
use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::session::log::{self, Walk};
use crate::session::record::{Prefs, Record, User};
use crate::session::{self, Busy, transcript};

const LISTED: usize = 100;
const INPUTS: usize = 100;

/// The first line of an export.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    session: SessionInfo,
}

#[derive(Serialize, Deserialize)]
struct Line {
    number: u64,
    record: Record,
}

pub async fn with_store<T: Send + 'static>(
    host: &Host,
    work: impl FnOnce(&dyn Store) -> Result<T> + Send + 'static,
) -> Result<T> {
    log::blocking(&host.store(&*host.settings()?).await?, work).await
}

pub async fn list(
    host: &Host,
    ListSessionsParams { query, limit }: ListSessionsParams,
) -> Result<Vec<SessionInfo>> {
    let (limit, query) = (limit.unwrap_or(LISTED), query.unwrap_or_default().trim().to_lowercase());
    with_store(host, move |store| {
        if query.is_empty() {
            return store.list(limit);
        }
        let mut found = Vec::new();
        for info in store.list(usize::MAX)? {
            if found.len() < limit
                && (info.title.to_lowercase().contains(&query) || mentions(store, &info.session_id, &query)?)
            {
                found.push(info);
            }
        }
        Ok(found)
    })
    .await
}

fn mentions(store: &dyn Store, id: &str, query: &str) -> Result<bool> {
    let mut walk = Walk::standing(store, id, u64::MAX);
    while let Some((_, record)) = walk.previous()? {
        let text = match record {
            Record::User(user) => user.typed,
            Record::Assistant { reply, .. } => reply.text(),
            _ => continue,
        };
        if text.to_lowercase().contains(query) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What was typed near the end of the latest sessions, newest first.
pub fn inputs(store: &dyn Store) -> Result<Vec<String>> {
    let mut inputs = Vec::new();
    for info in store.list(10)? {
        let mut walk = Walk::everything(store, &info.session_id, u64::MAX);
        for found in std::iter::from_fn(|| walk.previous().transpose()).take(256) {
            if let (_, Record::User(User { typed, .. }) | Record::Queued { typed }) = found?
                && inputs.len() < INPUTS
                && !inputs.contains(&typed)
            {
                inputs.push(typed);
            }
        }
    }
    Ok(inputs)
}

pub fn delete(store: &dyn Store, name: &str) -> Result<String> {
    let id = session::resolve(store, name)?;
    let _lock = store.lock(&id)?.ok_or(Busy)?;
    store.delete(&id)?;
    Ok(id)
}

pub fn export(store: &dyn Store, name: &str, markdown: bool) -> Result<String> {
    let id = session::resolve(store, name)?;
    let session = store.list(usize::MAX)?.into_iter().find(|info| info.session_id == id);
    let session = session.unwrap_or(SessionInfo { session_id: id.clone(), title: id.clone(), updated_at: 0 });
    if markdown {
        let records = Walk::standing(store, &id, u64::MAX).rest()?;
        let events = records.iter().flat_map(|(_, record)| transcript::events(record));
        return Ok(
            events.fold(format!("# {}\n", session.title), |text, (_, event)| text + &as_markdown(event))
        );
    }
    let mut text = serde_json::to_string(&Header { format: FORMAT, session })? + "\n";
    for (number, record) in Walk::everything(store, &id, u64::MAX).rest()? {
        text += &(serde_json::to_string(&Line { number, record })? + "\n");
    }
    Ok(text)
}

fn as_markdown(event: Event) -> String {
    match event {
        Event::UserMessage(message) => format!("\n## Prompt\n\n{}\n\n## Reply\n", message.text),
        Event::TextDelta(delta) => format!("\n{}\n", delta.text.trim()),
        Event::ToolResult(result) => {
            let (language, body) = result.diff.map_or(("", result.output), |diff| ("diff", diff));
            format!("\n{}\n", fenced(language, &format!("# {} ({})\n{body}", result.summary, result.name)))
        }
        Event::Notice(margent_protocol::Notice { message, .. })
        | Event::Error(margent_protocol::Failure { message }) => {
            format!("\n> {}\n", message.replace('\n', "\n> "))
        }
        _ => String::new(),
    }
}

/// Gives the session's id, which is new if the store has the exported one.
pub fn import(store: &dyn Store, text: &str) -> Result<String> {
    let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let header = lines.next().and_then(|(line, _)| serde_json::from_str(line).ok());
    let Header { format, mut session } =
        header.context("its first line is not that of `margent sessions export --format jsonl`")?;
    margent_store::check_format(format)?;
    margent_store::check_id(&session.session_id)?;
    let mut entries: Vec<Entry> = Vec::new();
    for (line, place) in lines {
        let Line { number, mut record } =
            serde_json::from_str(line).with_context(|| format!("line {place} is not a record"))?;
        ensure!(
            (entries.last().map_or(0, |last| last.number) + 1..1 << 48).contains(&number),
            "line {place} is out of order"
        );
        // What someone else allowed is not allowed here.
        if let Record::Prefs(prefs) = &mut record {
            *prefs = Prefs {
                mode: None,
                mode_before_plan: None,
                model: None,
                grants: Vec::new(),
                ..prefs.clone()
            };
        }
        entries.push(Entry { number, json: serde_json::to_string(&record)? });
    }
    ensure!(!entries.is_empty(), "it holds no records");
    if log::head(store, &session.session_id)? > 0 {
        session.session_id = crate::random_id(6);
    }
    session.title = crate::one_line(&session.title, 100);
    let (id, _lock) = (&session.session_id, store.lock(&session.session_id)?.ok_or(Busy)?);
    store.put(&session)?;
    entries.iter().try_for_each(|entry| store.append(id, entry)).inspect_err(|_| _ = store.delete(id))?;
    Ok(session.session_id)
}

pub fn local_time(milliseconds: u64) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds as i64).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}
