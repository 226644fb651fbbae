//! `run_command`.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, ensure};
use margent_protocol::{Action, Event, Level, Notice, ToolStatus};
use margent_workspace::process::{self, Ending, Job};
use margent_workspace::sandbox::Confinement;
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Prepared, Tool};
use crate::gate::{Need, Pass};
use crate::turn::Turn;
use crate::turn::calls::Call;

const DEFAULT_SECONDS: f64 = 60.0;
pub const MAX_SECONDS: f64 = 3600.0;
const OUTPUT_BYTES: usize = 31 << 10;
/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = 120 << 10;

#[derive(Deserialize)]
struct RunCommand {
    command: String,
    timeout: Option<f64>,
    unconfined: Option<bool>,
}

pub fn tool() -> Tool {
    let description = "Run a bash command in the workspace root and get its output and exit code. It has no input or terminal, \
        and anything it leaves running is ended with it. Long output keeps only its start and end.";
    let properties = json!({
        "command": {"type": "string"},
        "timeout": {"type": "number", "description": "Seconds; 60 by default"},
        "unconfined": {"type": "boolean", "description": "Ask to run outside the sandbox, if there is one"},
    });
    Tool::new(
        "run_command",
        description,
        (properties, &["command"]),
        |_, RunCommand { command, timeout, unconfined }| {
            ensure!(
                !command.trim().is_empty() && !command.contains('\0'),
                "`command` is empty or holds a NUL character."
            );
            ensure!(
                command.len() <= MAX_COMMAND_BYTES,
                "The command is over {} KiB. Put it in a file.",
                MAX_COMMAND_BYTES >> 10
            );
            let seconds = timeout.unwrap_or(DEFAULT_SECONDS).min(MAX_SECONDS);
            ensure!(seconds > 0.0, "`timeout` must be above 0 seconds.");
            let need = Need::Command { command: command.clone(), unconfined: unconfined == Some(true) };
            Prepared::new(need, async move |call, pass: Pass| {
                run(&call, &command, seconds, pass.confined, None).await
            })
        },
    )
}

/// Says which files differ from the disk, if any, and offers the user to save them.
pub fn warn_of_unsaved(turn: &Turn) -> Option<String> {
    let unsaved = Some(turn.workspace().unsaved()).filter(|unsaved| !unsaved.is_empty())?;
    let labels: Vec<_> = unsaved.iter().take(10).map(|path| turn.workspace().label(path)).collect();
    let message = format!("Commands see the disk, which lacks the unsaved changes in {}.", labels.join(", "));
    if std::mem::replace(&mut *turn.warned_unsaved.lock(), unsaved.clone()) != unsaved {
        let action = Some(Action { label: "Save".into(), prompt: "/save".into() })
            .filter(|_| turn.workspace().can_save());
        turn.owner().show(Event::Notice(Notice { level: Level::Warning, message: message.clone(), action }));
    }
    Some(message)
}

/// The variables that hold provider keys, which no child process gets.
pub fn withheld(turn: &Turn) -> Vec<OsString> {
    turn.settings.models.key_variables().map(OsString::from).chain(turn.host.mask.variables()).collect()
}

pub async fn run(
    call: &Call,
    command: &str,
    seconds: f64,
    confined: bool,
    shell: Option<std::path::PathBuf>,
) -> Result<Outcome> {
    let (turn, workspace) = (&call.turn, call.turn.workspace());
    let warning = warn_of_unsaved(turn);
    let confinement = if confined { Some(confine(turn.clone()).await?) } else { None };
    let job = Job {
        shell,
        command,
        folder: workspace.root(),
        timeout: Duration::from_secs_f64(seconds),
        output_bytes: OUTPUT_BYTES.min(turn.result_bytes()),
        withheld: &withheld(turn),
        confinement: confinement.as_ref().map_or(&[], |confinement| &confinement.arguments),
    };
    let (mut held, started) = (String::new(), std::time::SystemTime::now());
    let finished =
        process::run(job, &turn.cancel, |text| call.show(turn.host.mask.hide_next(&mut held, &text))).await?;
    workspace.command_ran(started);
    let (status, note, ending) = match finished.ending {
        Ending::Exited(code) => (
            if code == 0 { ToolStatus::Ok } else { ToolStatus::Error },
            format!("exit {code}"),
            format!("Exit code {code}."),
        ),
        Ending::TimedOut => (
            ToolStatus::Error,
            "timed out".into(),
            format!("It timed out after {seconds} s and was killed, so it has no exit code."),
        ),
        Ending::Cancelled => {
            (ToolStatus::Cancelled, "cancelled".into(), "The user cancelled it, and it was killed.".into())
        }
    };
    let hint = (confined && status == ToolStatus::Error)
        .then(|| "It ran in the sandbox, without the network and with writes only to the workspace. If it needs more, set `unconfined`.".to_owned());
    let remarks: Vec<_> = [ending].into_iter().chain(hint).chain(warning).collect();
    let output = format!("{}\n[{}]", finished.output.trim_end(), remarks.join(" "));
    Ok(Outcome {
        status,
        ..Outcome::new(output.trim_start_matches('\n'), if confined { note + ", confined" } else { note })
    })
}

async fn confine(turn: Turn) -> Result<Confinement> {
    tokio::task::spawn_blocking(move || {
        let home = &turn.host.home;
        let private = [
            home.config.clone(),
            home.config_file(),
            home.data.clone(),
            turn.host.session_dir(&turn.settings)?,
        ];
        Confinement::new(turn.workspace().root(), turn.settings.secret_files(), &private)
    })
    .await?
}
