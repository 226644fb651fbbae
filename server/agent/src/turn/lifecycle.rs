//! How a prompt becomes a turn, and how every turn ends in exactly one `final`.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use futures::FutureExt;
use margent_protocol::{Empty, Event, Final, FinalReason, PromptParams};
use tokio_util::sync::CancellationToken;

use super::{Cancelled, Turn, agent_loop, input};
use crate::commands::added::{self, Expansion};
use crate::commands::{self, Typed};
use crate::host::Host;
use crate::session::record::Record;
use crate::session::{Phase, Running, Session};

pub async fn prompt(host: &Arc<Host>, session: &Arc<Session>, prompt: PromptParams) -> Result<()> {
    input::check(&prompt)?;
    let typed = commands::classify(&prompt);
    let cancel = loop {
        let running = match claim(session, Phase::Working) {
            Ok(cancel) => break cancel,
            Err(running) => running,
        };
        match (running.phase, &typed) {
            (Phase::Closing, _) => {}
            _ if running.cancel.is_cancelled() => {}
            (_, Typed::Command(name, argument))
                if let Some(command) = commands::built_in(name)
                    .filter(|command| command.during_turn && !host.flags.headless) =>
            {
                let turn = Turn::beside(host.clone(), session.clone(), running.cancel)?;
                session.show(input::echo(host, &prompt, false));
                return (command.run)(turn, argument.clone()).await.map(drop);
            }
            (Phase::Recovering, _) => running.cancel.cancel(),
            (Phase::Working, _) => {
                ensure!(
                    matches!(typed, Typed::Message),
                    "A turn is running. Wait for it or cancel it, then send this again."
                );
                let item = crate::random_id(4);
                session.outbox.send(Some(item.clone()), input::echo(host, &prompt, true));
                let (typed, settings) = (prompt.text.clone(), host.settings());
                session.state.lock().queue.push_back((item, prompt));
                // It is queued either way; storing it only guards against a crash.
                if let Ok(settings) = settings {
                    _ = session.record_aside(host, &settings, || Record::Queued { typed }).await;
                }
                return Ok(());
            }
        }
        running.ended.cancelled().await;
    };
    let work = first_step(host.clone(), session.clone(), cancel.clone(), typed, prompt);
    tokio::spawn(run(host.clone(), session.clone(), cancel, work));
    Ok(())
}

/// Marks the session as running, or gives the turn that already is.
pub fn claim(session: &Session, phase: Phase) -> Result<CancellationToken, Running> {
    let mut state = session.state.lock();
    if let Some(running) = &state.running {
        return Err(running.clone());
    }
    let running = Running {
        cancel: CancellationToken::new(),
        ended: CancellationToken::new(),
        phase,
        activity: "working",
    };
    Ok(state.running.insert(running).cancel.clone())
}

async fn first_step(
    host: Arc<Host>,
    session: Arc<Session>,
    cancel: CancellationToken,
    typed: Typed,
    prompt: PromptParams,
) -> Result<FinalReason> {
    // What the user typed is drawn whether or not it gets as far as the log.
    let echo = || session.show(input::echo(&host, &prompt, false));
    let turn = Turn::new(host.clone(), session.clone(), cancel).inspect_err(|_| echo())?;
    session.announce();
    let prepare = async {
        // The workspace's own settings may give the model, or the command.
        let built_in = matches!(&typed, Typed::Command(name, _) if commands::built_in(name).is_some());
        let turn = if built_in { turn } else { commands::trust::offer(turn).await? };
        let expansion = match &typed {
            Typed::Command(name, argument) => added::expand(&turn, name, argument).await?,
            _ => None,
        };
        anyhow::Ok((turn, expansion))
    };
    let (turn, expansion) = prepare.await.inspect_err(|_| echo())?;
    let meaning = match (typed, expansion) {
        (Typed::Message, _) => None,
        (Typed::Inline(lines), _) => return commands::inline::run(&turn, &prompt, &lines).await,
        (Typed::Shell(command), _) => return commands::shell::run(&turn, &prompt, &command).await,
        (_, Some(Expansion::Prompt(meaning))) => Some(meaning),
        (_, Some(Expansion::Reply(text))) => {
            echo();
            return commands::say(&turn, text);
        }
        (Typed::Command(name, argument), None) => {
            echo();
            return commands::run(turn, &name, argument).await;
        }
    };
    agent_loop::converse(&input::begin(turn, &prompt, meaning).await.inspect_err(|_| echo())?).await
}

/// Runs a claimed turn to its end, and then whatever was queued meanwhile.
pub async fn run(
    host: Arc<Host>,
    session: Arc<Session>,
    cancel: CancellationToken,
    work: impl Future<Output = Result<FinalReason>>,
) -> FinalReason {
    let mut reason = conclude(&host, &session, work).await;
    let mut prompted = session.phase().is_some_and(|phase| phase != Phase::Recovering);
    while close_unless_queued(&session) {
        prompted = true;
        let going_on = reason == FinalReason::Done;
        let rest = async {
            let turn = Turn::new(host.clone(), session.clone(), cancel.clone())?;
            turn.open().await?;
            // After a cancel or an error they are only stored, and the model reads them next time.
            input::take_queued(&turn).await?;
            if going_on { agent_loop::converse(&turn).await } else { Ok(reason) }
        };
        reason = conclude(&host, &session, rest).await;
        if !going_on && reason == FinalReason::Error {
            let unstored = std::mem::take(&mut session.state.lock().queue);
            for (item, prompt) in unstored {
                session.outbox.send(Some(item), Event::ItemRemoved(Empty {}));
                session.show(input::echo(&host, &prompt, false));
            }
        }
    }
    if let (Err(error), false) = (session.close(&host, reason).await, reason == FinalReason::Error) {
        session.show(Event::error(format!("{error:#}")));
        reason = FinalReason::Error;
    }
    let running = session.state.lock().running.take();
    session.announce();
    if prompted {
        session.outbox.send(None, Event::Final(Final { reason }));
    }
    running.inspect(|running| running.ended.cancel());
    reason
}

/// True if messages wait. Otherwise, in the same instant, the turn stops taking them.
fn close_unless_queued(session: &Session) -> bool {
    let mut state = session.state.lock();
    let queued = !state.queue.is_empty();
    if let (Some(running), false) = (&mut state.running, queued) {
        running.phase = Phase::Closing;
    }
    queued
}

async fn conclude(
    host: &Host,
    session: &Session,
    work: impl Future<Output = Result<FinalReason>>,
) -> FinalReason {
    let ended = AssertUnwindSafe(Box::pin(work)).catch_unwind().await;
    let error = match ended
        .unwrap_or_else(|_| Err(anyhow!("Margent hit a bug and stopped this turn. Its log has the details.")))
    {
        Ok(reason) => return reason,
        Err(error) if error.is::<Cancelled>() => return FinalReason::Cancelled,
        Err(error) => error,
    };
    for question in host.questions.of(&session.id) {
        host.questions.withdraw(&question.id);
        session.outbox.send(
            None,
            Event::ConfirmResolved(margent_protocol::Resolved { id: question.id, decision: None }),
        );
    }
    let event = Event::error(host.mask.hide(&format!("{error:#}")));
    if session.record(host, Record::Shown { item: crate::random_id(4), event: event.clone() }).await.is_err()
    {
        session.show(event);
    }
    FinalReason::Error
}
