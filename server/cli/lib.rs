//! Margent's front ends over [`margent_agent::Service`], with no agent logic of their own.

mod acp;
mod args;
mod extend;
mod lsp;
mod manage;
mod run;
mod serve;
mod tui;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
pub use margent_agent::Builder;
use margent_agent::Service;
use margent_agent::config::Flags;
use margent_protocol::SessionEvent;
use margent_workspace::Workspace;
use margent_workspace::output::printable;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
pub use {margent_llm as llm, margent_protocol as protocol, margent_store as store};

use crate::args::{Args, Command};

/// Marks an error in the usage or the configuration, which exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct Misconfigured(anyhow::Error);

/// The whole program, with whatever providers and stores `builder` adds.
pub fn run(builder: Builder) -> ExitCode {
    let args = Args::parse();
    let level =
        std::env::var("AGENT_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::WARN);
    // rmcp logs what we report ourselves, and what it has recovered from.
    let filter = Targets::new()
        .with_default(level)
        .with_target("rmcp", if level > tracing::Level::WARN { level.into() } else { LevelFilter::OFF });
    // The chat owns the terminal, so its log needs somewhere else to go.
    let filter =
        if args.command.is_none() && std::io::stderr().is_terminal() { Targets::new() } else { filter };
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(filter)
        .init();
    // One thread keeps requests in order and start-up short; whatever blocks goes to the pool.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let ended = runtime.map_err(Into::into).and_then(|runtime| {
        let ended = runtime.block_on(dispatch(args, builder));
        runtime.shutdown_timeout(std::time::Duration::from_millis(500));
        ended
    });
    ended.unwrap_or_else(|error| {
        if error
            .downcast_ref::<std::io::Error>()
            .is_none_or(|error| error.kind() != std::io::ErrorKind::BrokenPipe)
        {
            eprintln!("margent: {}", printable(&format!("{error:#}")));
        }
        ExitCode::from(if error.is::<Misconfigured>() { 2 } else { 1 })
    })
}

async fn dispatch(Args { fake, start, command }: Args, builder: Builder) -> Result<ExitCode> {
    let flags = Flags { fake, builder, ..Flags::default() };
    let Some(command) = command else { return tui::run(start, flags).await };
    if start != Default::default() {
        return Err(Misconfigured(anyhow::anyhow!(
            "--continue, --session, --model and --mode go after `run`, or with no command."
        ))
        .into());
    }
    let quiet = || without_editor(Flags { headless: true, ..flags.clone() }, drop);
    match command {
        Command::Lsp { .. } => return lsp::serve(flags).await,
        Command::Acp => return acp::serve(flags).await,
        Command::Run(run) => return run::run(run, flags).await,
        Command::Doctor => return manage::doctor(&quiet()?).await,
        Command::Serve(options) => return serve::serve(options, serve::Purpose::Chat, flags).await,
        Command::Config { no_browser, pages, path: false, has_model: false } => {
            let options = args::Serve { port: 0, pages, until_stdin_ends: false };
            return serve::serve(options, serve::Purpose::Settings { browser: !no_browser }, flags).await;
        }
        Command::Config { has_model, .. } => return manage::config(&quiet()?, has_model),
        Command::Sessions(sessions) => manage::sessions(&quiet()?, sessions).await?,
        Command::Trust { yes, revoke } => manage::trust(&quiet()?, yes, revoke)?,
        Command::Mcp { action } => extend::mcp(&quiet()?, action).await?,
        Command::Plugin { action, project } => extend::plugin(&quiet()?, action, project)?,
        Command::Completions { shell } => manage::completions(shell)?,
        Command::Man { folder } => manage::man(folder)?,
        Command::Demo { folder } => manage::demo(&folder)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The service for the current folder's workspace, with no editor attached.
fn without_editor(flags: Flags, sink: impl Fn(SessionEvent) + Send + Sync + 'static) -> Result<Service> {
    let service = workspace_root(None)
        .and_then(|root| Service::new(Workspace::new(root, Default::default(), None), flags, sink));
    Ok(service.map_err(Misconfigured)?)
}

fn workspace_root(start: Option<PathBuf>) -> Result<PathBuf> {
    match std::env::var_os("AGENT_WORKSPACE").filter(|folder| !folder.is_empty()) {
        Some(folder) => {
            anyhow::ensure!(
                Path::new(&folder).is_dir(),
                "AGENT_WORKSPACE is {}, which is not a folder.",
                folder.display()
            );
            margent_workspace::real_path(Path::new(&folder))
        }
        None => margent_workspace::find_root(start.as_deref().unwrap_or(Path::new("."))),
    }
}

/// A panic fails one request, not the server.
async fn guarded<T>(request: impl Future<Output = Result<T>>) -> Result<T> {
    let answered = futures::FutureExt::catch_unwind(std::panic::AssertUnwindSafe(request)).await;
    answered.unwrap_or_else(|_| Err(margent_agent::Refusal::Bug.into()))
}

/// Resolves when the process is told to stop. Signals are caught from the call on.
fn stop_signal() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()]
            .map(signal)
    };
    #[cfg(windows)]
    let signals = [tokio::signal::windows::ctrl_c()];
    let mut signals: Vec<_> = signals.into_iter().flatten().collect();
    std::future::poll_fn(move |context| {
        match signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            true => std::task::Poll::Ready(()),
            false => std::task::Poll::Pending,
        }
    })
}
