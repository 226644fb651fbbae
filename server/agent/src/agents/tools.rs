//! The `agent_*` tools.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::join_all;
use margent_protocol::{FinalReason, Location, Mode, ToolStatus};
use serde::Deserialize;
use serde_json::json;

use super::{Job, Role};
use crate::gate::Need;
use crate::tools::{Outcome, Prepared, Tool};
use crate::turn::Turn;
use crate::turn::calls::{Call, Refused};

const LOGGED_STEPS: usize = 30;
const MAX_UNFINISHED: usize = 32;

#[derive(Deserialize)]
struct Task {
    prompt: String,
    role: Option<Role>,
}

#[derive(Deserialize)]
struct Wait {
    id: Option<String>,
    timeout: Option<f64>,
}

#[derive(Deserialize)]
struct Which {
    id: String,
}

pub fn all() -> Vec<Tool> {
    let task = || {
        (
            json!({"prompt": {"type": "string"}, "role": {"type": "string", "enum": ["explore", "review", "worker"]}}),
            &["prompt"][..],
        )
    };
    let which = || (json!({"id": {"type": "string"}}), &["id"][..]);
    let about_task = "Give a self-contained task to a sub-agent with a fresh context, and get its report. Use it for wide searches and \
        independent work; several in one reply run side by side. Roles: explore (default) and review only read; worker can edit.";
    let wait = json!({"id": {"type": "string", "description": "All by default"}, "timeout": {"type": "number", "description": "Seconds"}});
    vec![
        Tool::new("agent_task", about_task, task(), |turn, task| start(turn, task, true)).read_only(),
        Tool::new("agent_spawn", "Like agent_task, but gives an id at once.", task(), |turn, task| {
            start(turn, task, false)
        }),
        Tool::new(
            "agent_wait",
            "Wait for sub-agents, and get their reports.",
            (wait, &[]),
            |turn, Wait { id, timeout }| {
                let jobs = id.filter(|id| !id.is_empty()).map_or(Ok(turn.session.jobs.list()), |id| {
                    turn.session.jobs.find(&id).map(|job| vec![job])
                })?;
                Prepared::new(Need::Nothing, async move |call, _| wait_for(&call, &jobs, timeout).await)
            },
        ),
        Tool::new("agent_list", "List the sub-agents.", (json!({}), &[]), |turn, _: serde_json::Value| {
            let lines: Vec<_> = turn.session.jobs.list().iter().map(|job| job.describe()).collect();
            reply(if lines.is_empty() { "There are no sub-agents.".into() } else { lines.join("\n") })
        }),
        Tool::new("agent_log", "See a sub-agent's latest steps.", which(), |turn, Which { id }| {
            let job = turn.session.jobs.find(&id)?;
            let steps = job.progress.lock().steps.clone();
            reply(format!(
                "{}\n{}",
                job.describe(),
                steps[steps.len().saturating_sub(LOGGED_STEPS)..].join("\n")
            ))
        }),
        Tool::new("agent_cancel", "Stop a sub-agent.", which(), |turn, Which { id }| {
            let job = turn.session.jobs.find(&id)?;
            Prepared::new(Need::Nothing, async move |call: Call, _| {
                job.cancel.cancel();
                call.turn.unless_cancelled(job.ended.cancelled()).await?;
                Ok(Outcome::new(job.describe(), ""))
            })
        }),
    ]
}

fn reply(text: String) -> Result<Prepared> {
    Prepared::new(Need::Nothing, async |_, _| Ok(Outcome::new(text, "")))
}

fn start(turn: &Turn, Task { prompt, role }: Task, wait: bool) -> Result<Prepared> {
    let role = role.unwrap_or_default();
    ensure!(!prompt.trim().is_empty(), "`prompt` is empty.");
    ensure!(
        role != Role::Worker || turn.session.mode() != Mode::Plan,
        Refused("Refused: plan mode is read only, so there are no workers.".into())
    );
    let unfinished = turn.session.jobs.list().iter().filter(|job| !job.ended.is_cancelled()).count();
    ensure!(
        unfinished < MAX_UNFINISHED,
        "{MAX_UNFINISHED} sub-agents have not finished. Wait for some first."
    );
    Prepared::new(Need::Nothing, async move |call: Call, _| {
        let job = Job::start(&call.turn, role, prompt);
        match wait {
            true => wait_for(&call, &[job], None).await,
            false => Ok(Outcome::new(
                format!("Started sub-agent {}. Get its report with agent_wait.", job.id),
                format!("started {}", job.id),
            )),
        }
    })
}

async fn wait_for(call: &Call, jobs: &[Arc<Job>], seconds: Option<f64>) -> Result<Outcome> {
    ensure!(!jobs.is_empty(), "There are no sub-agents.");
    call.turn.session.set_activity("delegating");
    for job in jobs {
        call.show(format!("{}\n", job.describe()));
        job.progress.lock().watcher = Some(call.clone());
    }
    let patience =
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or(Duration::MAX);
    let waited = call
        .turn
        .unless_cancelled(tokio::time::timeout(
            patience,
            join_all(jobs.iter().map(|job| job.ended.cancelled())),
        ))
        .await;
    jobs.iter().for_each(|job| job.progress.lock().watcher = None);
    _ = waited?;
    let results: Vec<_> = jobs.iter().map(|job| job.progress.lock().result.clone()).collect();
    let report = |(job, result): (&Arc<Job>, &Option<(FinalReason, String)>)| {
        format!("Sub-agent {}\n{}", job.describe(), result.as_ref().map_or("", |(_, summary)| summary))
    };
    let failed = results.iter().flatten().any(|(reason, _)| *reason != FinalReason::Done);
    let ids: Vec<_> = jobs.iter().map(|job| job.id.as_str()).collect();
    Ok(Outcome {
        status: if failed { ToolStatus::Error } else { ToolStatus::Ok },
        location: Some(jobs[0].transcript_path())
            .filter(|path| path.exists())
            .map(|path| Location { path: path.to_string_lossy().into_owned(), line: 1 }),
        ..Outcome::new(jobs.iter().zip(&results).map(report).collect::<Vec<_>>().join("\n\n"), ids.join(" "))
    })
}
