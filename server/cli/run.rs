//! `margent run`: one turn, with the reply on stdout and progress on stderr.

use std::io::{IsTerminal, Read, Write, stderr, stdin, stdout};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::FutureExt;
use margent_agent::config::Flags;
use margent_protocol::*;
use margent_workspace::encoding::Decoded;
use margent_workspace::output::printable;

use crate::Misconfigured;
use crate::args::Run;

const MAX_PIPED_BYTES: u64 = 4 << 20;
const NOBODY: &str = "This is a headless run, so nobody can be asked. ";

pub async fn run(run: Run, flags: Flags) -> Result<ExitCode> {
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let flags = Flags { headless: true, max_rounds: run.max_rounds, ..run.start.flags(flags) };
    let service = crate::without_editor(flags, move |event| _ = sender.send(event))?;

    let needs_model = !run.prompt.trim_start().starts_with(['/', '!']);
    // A resumed session may have a model of its own.
    service.check_settings(needs_model && !run.start.resumes()).await.map_err(Misconfigured)?;
    let opened = run.start.open(&service).await?;
    if needs_model && opened.status.model.is_none() {
        service.check_settings(true).await.map_err(Misconfigured)?;
    }
    let session = SessionRef { session_id: opened.session_id };
    let attachments = piped_input().await.map_err(Misconfigured)?;
    let mut stop = std::pin::pin!(crate::stop_signal().fuse());
    service
        .prompt(PromptParams {
            session_id: session.session_id.clone(),
            text: run.prompt,
            attachments,
            ..Default::default()
        })
        .await
        .map_err(Misconfigured)?;
    let mut printer = Printer {
        jsonl: run.jsonl,
        streams: stdout().is_terminal(),
        item: None,
        held: String::new(),
        mid_line: false,
    };
    loop {
        let event: SessionEvent = tokio::select! {
            event = events.recv() => event.context("the service stopped")?,
            () = &mut stop => {
                service.cancel(session.clone()).await?;
                continue;
            }
        };
        if event.seq <= opened.seq {
            continue;
        }
        if let Err(error) = printer.print(&event) {
            service.shutdown().await;
            return Err(error);
        }
        match event.event {
            Event::ConfirmRequest(Question { id, .. }) => {
                service.confirm(ConfirmParams::new(id, Decision::Deny, None, Some(NOBODY.into()))).await?;
            }
            Event::Final(Final { reason }) => {
                service.shutdown().await;
                return Ok(ExitCode::from(match reason {
                    FinalReason::Done => 0,
                    FinalReason::Cancelled | FinalReason::Error => 1,
                    FinalReason::MaxRounds => 3,
                }));
            }
            _ => {}
        }
    }
}

async fn piped_input() -> Result<Option<Vec<Attachment>>> {
    if stdin().is_terminal() {
        return Ok(None);
    }
    let mut reading = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        stdin().take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = match tokio::time::timeout(Duration::from_secs(2), &mut reading).await {
        Ok(read) => read??,
        Err(_) => {
            eprintln!("Waiting for standard input to end. To send none, add </dev/null.");
            reading.await??
        }
    };
    anyhow::ensure!(
        bytes.len() as u64 <= MAX_PIPED_BYTES,
        "The piped input is over the limit of {} MiB.",
        MAX_PIPED_BYTES >> 20
    );
    let text = Decoded::new(bytes).context("The piped input is binary, not text.")?.raw;
    Ok((!text.trim().is_empty()).then(|| vec![Attachment { text: Some(text), ..Attachment::default() }]))
}

struct Printer {
    jsonl: bool,
    /// A terminal gets text as it comes. A pipe gets it once no retry can take it back.
    streams: bool,
    item: Option<String>,
    held: String,
    mid_line: bool,
}

impl Printer {
    fn print(&mut self, event: &SessionEvent) -> Result<()> {
        if self.jsonl {
            return Ok(stdout().write_all((serde_json::to_string(event)? + "\n").as_bytes())?);
        }
        let progress = match &event.event {
            Event::TextDelta(delta) => {
                if std::mem::replace(&mut self.item, event.item_id.clone()) != event.item_id
                    && !self.held.is_empty()
                {
                    self.held.push('\n');
                }
                self.held += &delta.text;
                return if self.streams { self.flush() } else { Ok(()) };
            }
            Event::ItemRemoved(_) if event.item_id == self.item => {
                self.held.clear();
                None
            }
            Event::MessageEnd(_) => None,
            Event::Final(Final { reason: FinalReason::MaxRounds }) => {
                Some("Stopped at the round limit. --continue goes on.".into())
            }
            Event::Final(Final { reason: FinalReason::Cancelled }) => Some("Cancelled.".into()),
            Event::Final(_) => None,
            Event::ToolResult(result)
                if result.name == "run_command" && result.status != ToolStatus::Refused =>
            {
                Some(format!("• {}\n{}", result.summary, result.output))
            }
            Event::ToolResult(result) => {
                Some(format!("• {}\n{}", result.summary, result.diff.as_deref().unwrap_or_default()))
            }
            Event::ConfirmRequest(question) => {
                Some(format!("Denied, as nobody can be asked (see --mode): {}", question.summary))
            }
            Event::Notice(Notice { message, .. }) => Some(message.clone()),
            Event::Error(Failure { message }) => Some(format!("margent: {message}")),
            _ => return Ok(()),
        };
        self.flush()?;
        if std::mem::take(&mut self.mid_line) {
            writeln!(stdout())?;
        }
        if let Some(progress) = progress {
            _ = stderr().write_all(format!("{}\n", printable(progress.trim_end())).as_bytes());
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let text = printable(&std::mem::take(&mut self.held));
        if !text.is_empty() {
            self.mid_line = !text.ends_with('\n');
            stdout().write_all(text.as_bytes())?;
        }
        Ok(stdout().flush()?)
    }
}
