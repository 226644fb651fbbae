//! Asking the user to trust a workspace's own settings.

use anyhow::Result;
use margent_protocol::{Action, Decision, Event, FinalReason, Level, Notice, QuestionKind};

use super::say;
use crate::questions::Ask;
use crate::turn::Turn;

/// Asks, unless these very files were declined before. Gives the turn with the settings now in force.
pub async fn offer(turn: Turn) -> Result<Turn> {
    let project = &turn.settings.project;
    if !project.awaits_trust() || turn.host.declined.lock().as_ref() == Some(&project.digest) {
        return Ok(turn);
    }
    match project.describe() {
        Ok(detail) if ask(&turn, detail.clone()).await? => {
            return Turn::new(turn.host.clone(), turn.session.clone(), turn.cancel.clone());
        }
        Ok(_) => {}
        Err(error) => turn.session.warn(error.to_string()),
    }
    *turn.host.declined.lock() = Some(project.digest.clone());
    Ok(turn)
}

pub async fn command(turn: &Turn, _: &str) -> Result<FinalReason> {
    let project = &turn.settings.project;
    if project.is_empty() {
        say(turn, "This workspace has no settings of its own to trust.")
    } else if !project.awaits_trust() {
        say(
            turn,
            "This workspace's settings are trusted as they are. `margent trust --revoke` takes that back.",
        )
    } else if ask(turn, project.describe()?).await? {
        turn.session.state.lock().settings = Some(turn.host.settings()?);
        say(turn, "Trusted, until they change.")
    } else {
        Ok(FinalReason::Done)
    }
}

async fn ask(turn: &Turn, files: String) -> Result<bool> {
    let detail = format!(
        "They can run programs, loosen permissions and choose where your code is sent.\n\n{}",
        files.trim_end()
    );
    let ask = Ask::new(QuestionKind::Trust, "Trust this workspace's own settings?")
        .detail(turn.host.mask.hide(&detail).into_owned());
    let trusted = turn
        .ask(ask.answer('y', "Trust", Decision::Allow).answer('n', "Work without them", Decision::Deny))
        .await?
        .allows();
    if trusted {
        turn.settings.project.trust(&turn.host.home)?;
    } else {
        let message = "Working without this workspace's own settings, which are not trusted. /trust or `margent trust` shows them.".into();
        let action = Some(Action { label: "Look at them".into(), prompt: "/trust".into() });
        turn.session.show(Event::Notice(Notice { level: Level::Warning, message, action }));
    }
    Ok(trusted)
}
