//! `margent` alone: the chat in a terminal.

mod answers;
mod app;
mod composer;
mod draw;
mod highlight;
mod item;
mod keys;
mod markdown;
mod palette;
mod question;
mod screen;
mod text;
mod theme;
mod transcript;

use std::io::{IsTerminal, stdin, stdout};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use margent_agent::config::Flags;
use margent_protocol::SessionEvent;
use ratatui::crossterm::event;
use tokio::sync::mpsc::unbounded_channel;

use self::app::App;
use self::screen::Screen;
use crate::Misconfigured;
use crate::args::Start;

const SLOW_FRAME: Duration = Duration::from_millis(5);
const LONGEST_REST: Duration = Duration::from_millis(150);

/// Whatever can change the screen.
enum Input {
    Terminal(event::Event),
    Session(Box<SessionEvent>),
    /// What to do with the answer to a slow request.
    Answer(Box<dyn FnOnce(&mut App) + Send>),
    Closed,
}

pub async fn run(start: Start, flags: Flags) -> Result<ExitCode> {
    if !stdin().is_terminal() || !stdout().is_terminal() {
        let advice = "The chat needs a terminal. For one turn in a script, use `margent run PROMPT`.";
        return Err(Misconfigured(anyhow!(advice)).into());
    }
    let fake = if flags.fake { " --fake" } else { "" };
    let (sender, mut inputs) = unbounded_channel();
    let (events, keys) = (sender.clone(), sender.clone());
    let service = crate::without_editor(start.flags(flags), move |event| {
        _ = events.send(Input::Session(Box::new(event)))
    })?;
    service.check_settings(false).await.map_err(Misconfigured)?;
    let mut app = App::new(service.clone(), sender, start.open(&service).await?);
    let mut stop = std::pin::pin!(crate::stop_signal());
    let mut screen = Screen::enter()?;
    std::thread::spawn(move || {
        while let Ok(event) = event::read()
            && keys.send(Input::Terminal(event)).is_ok()
        {}
        _ = keys.send(Input::Closed);
    });
    let mut arrived = Vec::new();
    while !app.leaving {
        let started = Instant::now();
        if screen.draw(&mut app).is_err() {
            break;
        }
        // A huge block is laid out whole as it grows, so such frames are spaced out.
        if app.status.activity.is_some() && started.elapsed() > SLOW_FRAME {
            tokio::time::sleep((started.elapsed() * 4).min(LONGEST_REST)).await;
        }
        let wake = app.next_change();
        tokio::select! {
            _ = inputs.recv_many(&mut arrived, 1024) => {}
            () = tokio::time::sleep(wake.unwrap_or_default()), if wake.is_some() => {}
            () = &mut stop => break,
        }
        for input in arrived.drain(..) {
            app.take(input).await;
        }
        app.after_pause().await;
    }
    drop(screen);
    service.shutdown().await;
    if app.has_messages {
        app.transcript.last_reply().map(|reply| crate::manage::print(&reply)).transpose()?;
        crate::manage::print(&format!(
            "\nTo go on with this session: margent{fake} --session {}",
            app.session
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
