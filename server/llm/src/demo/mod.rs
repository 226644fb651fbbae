//! The offline demo: a script that drives the real tools through a small sample project.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::{Draft, Error, Message, Provider, Request, Stop};

pub const SAMPLE_PROJECT: [(&str, &str); 2] =
    [("greeter.sh", include_str!("greeter.sh")), ("README.md", include_str!("README.md"))];

const FIXES: [(&str, &str); 3] = [
    (r#"  echo "Helo, $1!""#, r#"  echo "Hello, $1!""#),
    (
        r#"  echo "Greeted $1 people.""#,
        "  if [ \"$1\" -eq 1 ]; then\n    echo \"Greeted one person.\"\n  else\n    echo \"Greeted $1 people.\"\n  fi",
    ),
    ("  for name in $@; do", r#"  for name in "$@"; do"#),
];
const HOW_TO_GO_ON: &str = "For real work, set a key such as `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`, or add a model to \
    `config.yaml` (`margent config` opens a page for that):\n\n```yaml\nmodels:\n  - { name: deepseek-flash, provider: deepseek }\n```\n";

pub struct Demo;

#[async_trait]
impl Provider for Demo {
    async fn stream(&self, request: &Request<'_>, draft: &mut Draft<'_>) -> Result<(), Error> {
        let (words, call) = match request.tools.is_empty() {
            true => ("The scripted demo ran.".into(), None),
            false => next_step(request.messages),
        };
        for word in words.split_inclusive(' ') {
            draft.say(word);
            tokio::time::sleep(Duration::from_millis(8)).await;
        }
        if let Some((name, arguments)) = call {
            let index = draft.open_call(&format!("demo{}", request.messages.len()), name);
            draft.push(index, &arguments.to_string());
        }
        draft.stop = Some(Stop::Finished);
        Ok(())
    }

    async fn models(&self) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}

fn next_step(messages: &[Message]) -> (String, Option<(&'static str, Value)>) {
    let last_call = match messages.last() {
        Some(Message::Assistant(reply, results)) => {
            reply.calls().next().zip(results.first().and_then(Option::as_ref))
        }
        _ => None,
    };
    let Some((call, output)) = last_call else {
        let words = "I am Margent's **scripted demo**, not a real model: my words are fixed, but the tools, the \
            review and the commands are real. First, a search.";
        return (words.into(), Some(("grep", json!({"pattern": "greet"}))));
    };
    let result = &output.content.text;
    let first_line = result.lines().next().unwrap_or_default();
    let read = |path: &str| {
        (
            format!("Now I read `{path}`, unsaved changes included."),
            Some(("read_file", json!({"path": path}))),
        )
    };
    match call.name {
        "grep" if result.contains("greeter.sh") => read("greeter.sh"),
        "grep" => (
            "This is not the sample project, so I will only look.".into(),
            Some(("find_files", json!({"pattern": "*"}))),
        ),
        "find_files" if !result.starts_with("No ") => read(first_line),
        "read_file" if call.arguments.contains("greeter.sh") && !fixes(result).is_empty() => {
            let words = "I see a typo, a wrong plural, and an unquoted `$@` that splits names with spaces. Take my fixes \
                hunk by hunk: try rejecting one, or editing it.";
            (words.into(), Some(("edit_file", json!({"path": "greeter.sh", "edits": fixes(result)}))))
        }
        "edit_file" => {
            let words = format!(
                "A model is told exactly what you kept:\n\n> {first_line}\n\nNow I run the script, if you allow it."
            );
            (words, Some(("run_command", json!({"command": "sh greeter.sh 'Ada Lovelace'"}))))
        }
        _ => (
            format!("That is the whole script; `/undo` takes back a turn and its edits. {HOW_TO_GO_ON}"),
            None,
        ),
    }
}

/// An edit by anchor for each fault that is still in the listing.
fn fixes(listing: &str) -> Vec<Value> {
    let lines = listing.lines().filter_map(|line| line.split_once('|'));
    let fix = |(anchor, text)| {
        FIXES
            .iter()
            .find(|(fault, _)| *fault == text)
            .map(|(_, fixed)| json!({"from": anchor, "text": fixed}))
    };
    lines.filter_map(fix).collect()
}
