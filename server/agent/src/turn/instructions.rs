//! What the model is told besides the user's words.

use std::path::Path;

use margent_protocol::Mode;
use margent_workspace::{clip, disk, real_path};

use super::Turn;

const MAX_INSTRUCTIONS_BYTES: usize = 32 << 10;

/// Nothing that changes during a session belongs here: it would break prompt caches and signatures.
pub fn system_prompt(turn: &Turn) -> String {
    let mut prompt = with_users_instructions(turn, include_str!("system.md").trim_end());
    prompt.extend(turn.session.role().map(|role| format!("\n\n{}", role.instructions())));
    prompt
}

pub fn with_users_instructions(turn: &Turn, own: &str) -> String {
    let (root, mut prompt) = (turn.workspace().root(), own.to_owned());
    for (whose, folder) in [("The user's", turn.host.home.config.as_path()), ("This project's", root)] {
        let Some(path) =
            ["AGENTS.md", "CLAUDE.md"].iter().map(|name| folder.join(name)).find(|path| path.exists())
        else {
            continue;
        };
        match read(turn, &path, folder == root) {
            Ok(text) => {
                prompt +=
                    &format!("\n\n# {whose} instructions\n\n{}", clip(text.trim(), MAX_INSTRUCTIONS_BYTES))
            }
            Err(error) => turn.session.warn(format!("{error:#}.")),
        }
    }
    prompt
}

fn read(turn: &Turn, path: &Path, from_project: bool) -> anyhow::Result<String> {
    let real = real_path(path)?;
    let leaks = !turn.workspace().contains(&real) || turn.settings.secret_files().holds(&real);
    anyhow::ensure!(
        !(from_project && leaks),
        "{} is not read, because it links to {}",
        path.display(),
        real.display()
    );
    let text = disk::read_plain(&real)?.unwrap_or_default();
    if text.len() > MAX_INSTRUCTIONS_BYTES {
        turn.session.warn(format!(
            "Only the first {} KiB of {} are used.",
            MAX_INSTRUCTIONS_BYTES >> 10,
            path.display()
        ));
    }
    Ok(text)
}

/// The place, date and mode, if the model has not heard them as they are now.
pub fn new_situation(turn: &Turn) -> Option<String> {
    let mode = match turn.session.mode() {
        Mode::Plan if turn.session.parent.is_some() => "Edits and commands are refused.",
        Mode::Plan => {
            "Plan mode: edits and commands are refused. Investigate, then propose a short plan for the user to approve."
        }
        Mode::Sandbox => {
            "You may edit and run commands. Commands are confined to the workspace, with no network, unless you set `unconfined`."
        }
        Mode::Ask | Mode::Edits | Mode::Off => "You may edit and run commands.",
    };
    let (root, system, today) =
        (turn.workspace().root().display(), std::env::consts::OS, jiff::ZonedDateTime::now().date());
    let situation =
        format!("<situation>The workspace is {root} on {system}. Today is {today}. {mode}</situation>");
    Some(situation).filter(|now| turn.session.conversation.lock().situation.as_ref() != Some(now))
}
