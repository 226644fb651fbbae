//! `todo` and `ask_user`, with which the model keeps the user in the picture.

use anyhow::{Result, ensure};
use margent_protocol::{Decision, QuestionKind, Task, TaskStatus};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Prepared, Tool};
use crate::gate::Need;
use crate::questions::Ask;
use crate::turn::calls::Call;

const MAX_TASKS: usize = 50;
const MAX_OPTIONS: usize = 9;

#[derive(Deserialize)]
struct Todo {
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
struct AskUser {
    question: String,
    #[serde(default)]
    options: Vec<String>,
}

pub fn todo() -> Tool {
    let description = "Replace the task list that the user sees. Keep one for work of several steps.";
    let properties = json!({"tasks": {"type": "array", "items": {"type": "object", "required": ["text", "status"], "properties": {
        "text": {"type": "string"},
        "status": {"type": "string", "enum": ["pending", "active", "done"]},
    }}}});
    let tool = Tool::new("todo", description, (properties, &["tasks"]), |turn, Todo { mut tasks }| {
        ensure!(tasks.len() <= MAX_TASKS, "A list holds up to {MAX_TASKS} tasks.");
        tasks.iter_mut().for_each(|task| task.text = crate::one_line(&turn.host.mask.hide(&task.text), 200));
        Prepared::new(Need::Nothing, async |call: Call, _| {
            let done = tasks.iter().filter(|task| task.status == TaskStatus::Done).count();
            let outcome = Outcome::new(checklist(&tasks), format!("{done} of {} done", tasks.len()));
            call.turn.choose(|prefs| prefs.tasks = tasks).await.map(|()| outcome)
        })
    });
    tool.read_only()
}

pub fn checklist(tasks: &[Task]) -> String {
    let line = |Task { text, status }: &Task| match status {
        TaskStatus::Pending => format!("[ ] {text}\n"),
        TaskStatus::Active => format!("[>] {text}\n"),
        TaskStatus::Done => format!("[x] {text}\n"),
    };
    if tasks.is_empty() { "The list is empty.".into() } else { tasks.iter().map(line).collect() }
}

pub fn ask() -> Tool {
    let description =
        "Ask the user to choose, when the choice is theirs to make. They may also answer in their own words.";
    let properties =
        json!({"question": {"type": "string"}, "options": {"type": "array", "items": {"type": "string"}}});
    Tool::new("ask_user", description, (properties, &["question", "options"]), |_, input: AskUser| {
        ensure!(!input.question.trim().is_empty(), "`question` is empty.");
        ensure!((1..=MAX_OPTIONS).contains(&input.options.len()), "Give 1 to {MAX_OPTIONS} `options`.");
        Prepared::new(Need::Nothing, async |call, _| ask_user(&call, input).await)
    })
}

async fn ask_user(call: &Call, AskUser { question, options }: AskUser) -> Result<Outcome> {
    let summary = crate::one_line(&question, 200);
    let whole = margent_workspace::output::visible(&margent_workspace::clip(question.trim(), 8 << 10));
    let mut ask = Ask::new(QuestionKind::Choice, &summary).detail((whole != summary).then_some(whole));
    for (option, key) in options.iter().zip('1'..) {
        ask = ask.option(key, &crate::one_line(option, 200), Decision::Allow, Some(&key.to_string()));
    }
    let answered = call.ask("choice", ask.answer('n', "None of these", Decision::Deny)).await?;
    let place = answered.option.as_deref().and_then(|key| key.parse::<usize>().ok()?.checked_sub(1));
    let chosen = place.and_then(|place| options.get(place)).filter(|_| answered.allows());
    Ok(match (chosen, answered.feedback) {
        (Some(chosen), more) => {
            let more = more.map(|more| format!("\nThey added: {more}")).unwrap_or_default();
            Outcome::new(format!("The user chose: {chosen}{more}"), crate::one_line(chosen, 60))
        }
        (None, Some(own)) => Outcome::new(format!("The answer: {own}"), crate::one_line(&own, 60)),
        (None, None) => Outcome::new("The user chose none of these.", "none of these"),
    })
}
