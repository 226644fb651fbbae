//! `/new`, `/sessions` and `/resume`.

use anyhow::{Context, Result};
use margent_protocol::{Event, FinalReason, ListSessionsParams, SessionInfo, SessionRef};

use super::{code, say};
use crate::archive;
use crate::session::Session;
use crate::turn::Turn;

const LISTED: usize = 30;

pub fn switch(turn: &Turn, id: &str) -> Result<FinalReason> {
    turn.session.outbox.send(None, Event::SessionChanged(SessionRef { session_id: id.to_owned() }));
    Ok(FinalReason::Done)
}

pub async fn new(turn: &Turn, _: &str) -> Result<FinalReason> {
    let session = Session::create(&turn.host, crate::random_id(6));
    // The model carries over. What was allowed does not.
    let old = turn.session.state.lock().prefs.clone();
    session
        .choose(&turn.host, &turn.settings, |prefs| (prefs.model, prefs.effort) = (old.model, old.effort))
        .await?;
    switch(turn, &session.id)
}

pub async fn list(turn: &Turn, query: &str) -> Result<FinalReason> {
    let params = ListSessionsParams { query: Some(query.to_owned()), limit: Some(LISTED) };
    let sessions = archive::list(&turn.host, params).await?;
    if sessions.is_empty() {
        return say(turn, "No sessions found in this workspace.");
    }
    let line = |info: &SessionInfo| {
        let current = if info.session_id == turn.session.id { " (this one)" } else { "" };
        format!(
            "- `{}` {} {}{current}\n",
            info.session_id,
            archive::local_time(info.updated_at),
            code(&info.title)
        )
    };
    say(
        turn,
        sessions.iter().map(line).collect::<String>() + "\nSwitch with `/resume` and the start of an id.",
    )
}

pub async fn resume(turn: &Turn, name: &str) -> Result<FinalReason> {
    if !name.is_empty() {
        return switch(turn, &Session::find(&turn.host, name).await?.id);
    }
    let newest = archive::list(&turn.host, ListSessionsParams { query: None, limit: Some(2) }).await?;
    let other = newest
        .iter()
        .find(|info| info.session_id != turn.session.id)
        .context("This workspace has no other session.")?;
    switch(turn, &other.session_id)
}
