//! The subcommands that look after sessions and settings.

use std::io::{IsTerminal, Write, stdin, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;
use margent_agent::{SAMPLE_PROJECT, Service, local_time};
use margent_protocol::{Level, ListSessionsParams, SessionRef};
use margent_workspace::encoding::Decoded;
use margent_workspace::output::printable;

use crate::Misconfigured;
use crate::args::{Args, Format, SessionAction, Sessions};

/// Unlike `println!`, this survives a closed pipe and lets no escape sequence through.
pub fn print(text: &str) -> Result<()> {
    Ok(writeln!(stdout(), "{}", printable(text.trim_end()))?)
}

pub async fn sessions(service: &Service, Sessions { action, search, limit }: Sessions) -> Result<()> {
    service.check_settings(false).await.map_err(Misconfigured)?;
    let query = match action.unwrap_or(SessionAction::List) {
        SessionAction::List => search,
        SessionAction::Search { text } => Some(text),
        SessionAction::Export { id, format: Format::Markdown } => {
            return print(&service.export(id, true).await?);
        }
        SessionAction::Export { id, format: Format::Jsonl } => {
            return Ok(stdout().write_all(service.export(id, false).await?.as_bytes())?);
        }
        SessionAction::Delete { id } => {
            return service.delete_session(SessionRef { session_id: id }).await.map(drop);
        }
        SessionAction::Import { file } => {
            let import = async {
                service.import(&Decoded::new(std::fs::read(&file)?).context("it is not text")?.raw).await
            };
            return print(&import.await.with_context(|| format!("Cannot import {}", file.display()))?);
        }
    };
    let sessions = service.list_sessions(ListSessionsParams { query, limit }).await?.sessions;
    sessions.iter().try_for_each(|info| {
        print(&format!("{}  {}  {}", info.session_id, local_time(info.updated_at), info.title))
    })
}

pub fn trust(service: &Service, yes: bool, revoke: bool) -> Result<()> {
    let root = service.workspace().root().display();
    if revoke {
        service.revoke_trust()?;
        return print(&format!("The settings in {root} are no longer trusted."));
    }
    let any = service.trust(|files| {
        print(files)?;
        if !yes && stdin().is_terminal() && stdout().is_terminal() {
            eprint!("\nThese can run programs, loosen permissions and choose where your code is sent. Trust them? [y/N] ");
            let mut answer = String::new();
            stdin().read_line(&mut answer)?;
            ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "Not trusted.");
        }
        Ok(())
    })?;
    print(&if any {
        format!("Trusted these settings in {root}, until they change.")
    } else {
        format!("{root} has no settings of its own to trust.")
    })
}

pub async fn doctor(service: &Service) -> Result<ExitCode> {
    let checks = service.examine().await;
    for check in &checks {
        let verdict = if check.level == Level::Info { "ok".into() } else { check.level.to_string() };
        print(&format!("{verdict:<8}{:<15}{}", check.name, check.message))?;
    }
    Ok(ExitCode::from(u8::from(checks.iter().any(|check| check.level == Level::Error))))
}

pub fn config(service: &Service, has_model: bool) -> Result<ExitCode> {
    if has_model {
        return Ok(ExitCode::from(u8::from(!service.has_model().map_err(Misconfigured)?)));
    }
    print(&service.config_path().to_string_lossy()).map(|()| ExitCode::SUCCESS)
}

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "margent", &mut script);
    Ok(stdout().write_all(&script)?)
}

pub fn man(folder: Option<PathBuf>) -> Result<()> {
    let Some(folder) = folder else {
        return Ok(clap_mangen::Man::new(Args::command()).render(&mut stdout())?);
    };
    let written =
        std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Args::command(), &folder));
    written.with_context(|| format!("Cannot write to {}", folder.display()))
}

pub fn demo(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("Cannot make {}", folder.display()))?;
    ensure!(folder.read_dir()?.next().is_none(), "{} is not empty. Name a new folder.", folder.display());
    SAMPLE_PROJECT.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?;
    print(&format!(
        "Wrote the sample project to {}. Open it and start Margent with --fake.",
        folder.display()
    ))
}
