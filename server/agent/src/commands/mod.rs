//! Slash commands. They run in the server, so every client has them.

pub mod added;
mod diff;
pub mod inline;
mod sessions;
pub mod settings;
pub mod shell;
pub mod trust;
mod undo;

use anyhow::{Context, Result};
use futures::FutureExt;
use futures::future::BoxFuture;
use margent_protocol::{Completion, Empty, Event, FinalReason, Lines, PromptParams};
use margent_workspace::count;

use crate::config::Settings;
use crate::host::Host;
use crate::tools::Toolbox;
use crate::turn::{Turn, compaction};

pub struct Command {
    pub name: &'static str,
    pub argument: &'static str,
    pub summary: &'static str,
    /// It is quick, and safe beside a running turn.
    pub during_turn: bool,
    pub run: fn(Turn, String) -> BoxFuture<'static, Result<FinalReason>>,
}

pub enum Typed {
    Message,
    Shell(String),
    Inline(Lines),
    /// The name and the argument.
    Command(String, String),
}

const ANY_TIME: bool = true;
const WHEN_IDLE: bool = false;

macro_rules! commands {
    ($($name:literal $argument:literal $when:ident $run:path, $summary:literal;)*) => {
        pub static ALL: &[Command] = &[$(Command {
            name: $name,
            argument: $argument,
            summary: $summary,
            during_turn: $when,
            run: |turn, argument| async move { $run(&turn, &argument).await }.boxed(),
        }),*];
    };
}

commands! {
    "help" "" ANY_TIME help, "List these commands";
    "tools" "" ANY_TIME tools, "List the model's tools";
    "model" "[name]" ANY_TIME settings::model, "List the models, or switch";
    "effort" "[level]" ANY_TIME settings::effort, "Show or set how hard the model reasons";
    "mode" "[name]" ANY_TIME settings::mode, "Show or set what passes unasked: ask, plan, edits, sandbox, off";
    "go" "[note]" WHEN_IDLE settings::go, "Leave plan mode and carry out the plan";
    "permissions" "[remove N]" ANY_TIME settings::permissions, "List the rules, or remove one";
    "trust" "" WHEN_IDLE trust::command, "Look at this workspace's own settings, and trust them";
    "mcp" "" ANY_TIME added::servers, "Show the MCP servers, and retry those that failed";
    "plugins" "" ANY_TIME added::plugins, "Show the plugins, skills and hooks, the store and the provider";
    "agents" "[id]" ANY_TIME added::sub_agents, "List the sub-agents, or show one's transcript";

    "save" "" ANY_TIME save_command, "Save the workspace's unsaved buffers";
    "diff" "[session]" WHEN_IDLE diff::review, "Review what the last turn, or the session, changed";
    "undo" "" WHEN_IDLE undo::undo, "Take back the last turn and its file changes";
    "rewind" "[N]" WHEN_IDLE undo::rewind, "Go back to before turn N";
    "redo" "" WHEN_IDLE undo::redo, "Return from an undo, rewind or reset";
    "compact" "[focus]" WHEN_IDLE compact, "Summarise the conversation to make room";
    "reset" "" WHEN_IDLE undo::reset, "Clear this conversation, leaving files as they are";
    "new" "" WHEN_IDLE sessions::new, "Start a session";
    "sessions" "[text]" ANY_TIME sessions::list, "List or search this workspace's sessions";
    "resume" "[id]" WHEN_IDLE sessions::resume, "Switch to a session; the newest other one by default";
    "exit" "" ANY_TIME exit, "Close the chat";
}

pub fn classify(prompt: &PromptParams) -> Typed {
    if let Some(lines) = &prompt.edit {
        return Typed::Inline(lines.clone());
    }
    let text = prompt.text.trim();
    if let Some(command) = text.strip_prefix('!').filter(|command| !command.is_empty()) {
        return Typed::Shell(command.trim().to_owned());
    }
    let (word, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    // A message may well start with a path.
    let is_name = |name: &&str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_:".contains(c) || c == '.' && name.contains(':'))
    };
    let Some(name) = word.strip_prefix('/').filter(is_name) else { return Typed::Message };
    Typed::Command(name.to_owned(), argument.trim().to_owned())
}

pub fn built_in(name: &str) -> Option<&'static Command> {
    ALL.iter().find(|command| command.name == name)
}

pub async fn run(turn: Turn, name: &str, argument: String) -> Result<FinalReason> {
    let Some(command) = built_in(name) else {
        let all = listed(&turn.host, &turn.settings);
        let nearest = crate::nearest(name, all.iter().map(|command| &command.text[1..])).unwrap_or("help");
        anyhow::bail!("There is no command /{name}. Did you mean /{nearest}? /help lists them all.");
    };
    (command.run)(turn, argument).await
}

/// Every command, the added ones too.
pub fn listed(host: &Host, settings: &Settings) -> Vec<Completion> {
    let own = ALL.iter().map(|command| Completion {
        text: format!("/{}", command.name),
        argument: Some(command.argument.to_owned()).filter(|argument| !argument.is_empty()),
        detail: Some(command.summary.into()),
    });
    let added = added::listed(host, settings);
    let own: Vec<_> = own.filter(|command| added.iter().all(|other| other.text != command.text)).collect();
    [own, added].concat()
}

/// Replies in Markdown, which is not stored.
pub fn say(turn: &Turn, text: impl Into<String>) -> Result<FinalReason> {
    turn.session.show(Event::text(text));
    Ok(FinalReason::Done)
}

/// Someone else's text as a code span, so that it stays text.
fn code(text: &str) -> String {
    format!("`{}`", crate::one_line(text, 200).replace('`', "'"))
}

async fn help(turn: &Turn, _: &str) -> Result<FinalReason> {
    let line = |command: &Command| {
        format!("- `{}`: {}\n", format!("/{} {}", command.name, command.argument).trim_end(), command.summary)
    };
    let added = added::listed(&turn.host, &turn.settings)
        .into_iter()
        .map(|added| format!("- {}: {}\n", code(&added.text), added.detail.unwrap_or_default()));
    let commands: String = ALL.iter().map(line).chain(added).collect();
    say(
        turn,
        commands
            + "\n`@path` attaches a file, folder or image, `@path:10-20` some lines, `@diff` the uncommitted changes and `@diagnostics` the errors. `!command` runs it yourself, and the model sees the output.",
    )
}

async fn tools(turn: &Turn, _: &str) -> Result<FinalReason> {
    let tools = Toolbox::load(turn).await?;
    let first_sentence =
        |text: &str| crate::one_line(text.split(". ").next().unwrap_or(text).trim_end_matches('.'), 160);
    say(
        turn,
        tools
            .specs()
            .iter()
            .map(|tool| format!("- `{}`: {}\n", tool.name, first_sentence(&tool.description)))
            .collect::<String>(),
    )
}

async fn compact(turn: &Turn, focus: &str) -> Result<FinalReason> {
    turn.open().await?;
    match compaction::compact(turn, Some(focus).filter(|focus| !focus.is_empty()), 0).await? {
        true => Ok(FinalReason::Done),
        false => say(turn, "There is nothing to compact yet."),
    }
}

/// Saves the unsaved buffers, and gives their number.
pub async fn save(turn: &Turn) -> Result<usize> {
    let (workspace, unsaved) = (turn.workspace(), turn.workspace().unsaved());
    for path in &unsaved {
        workspace.save(path).await.with_context(|| format!("{} was not saved", workspace.label(path)))?;
    }
    Ok(unsaved.len())
}

async fn save_command(turn: &Turn, _: &str) -> Result<FinalReason> {
    say(turn, format!("Saved {}.", count(save(turn).await?, "file")))
}

async fn exit(turn: &Turn, _: &str) -> Result<FinalReason> {
    turn.cancel.cancel();
    turn.session.outbox.send(None, Event::Exit(Empty {}));
    Ok(FinalReason::Done)
}
