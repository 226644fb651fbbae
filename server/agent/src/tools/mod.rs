//! The tools that the model can call.

mod added;
pub mod command;
pub mod dialogue;
mod fetch;
pub mod files;
pub mod read;
pub mod schema;
mod search;
pub mod write;

use anyhow::{Context, Result, anyhow, ensure};
use futures::FutureExt;
use futures::future::BoxFuture;
use margent_llm::{Image, ToolSpec};
use margent_protocol::{Location, ToolStatus};
use margent_workspace::seen::Sighting;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::extensions::manifest::PluginTool;
use crate::gate::{Need, Pass};
use crate::turn::calls::{Call, Refused};
use crate::turn::{Cancelled, Turn};
use crate::{agents, mcp};

type Prepare = Box<dyn Fn(&Turn, Value) -> Result<Prepared> + Send + Sync>;

pub struct Tool {
    pub spec: ToolSpec,
    /// A sub-agent that only reads gets it.
    pub read_only: bool,
    pub pace: Pace,
    /// The model gets its schema with every request.
    pub listed: bool,
    /// Checks a call's arguments, without doing or revealing anything.
    pub prepare: Prepare,
}

/// How a call runs among the others of its reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// Side by side with others of its kind.
    Beside,
    /// Its change is proposed together with its neighbours'.
    Batched,
    Alone,
}

pub struct Prepared {
    pub need: Need,
    pub run: Box<dyn FnOnce(Call, Pass) -> BoxFuture<'static, Result<Outcome>> + Send>,
}

pub struct Outcome {
    pub status: ToolStatus,
    /// For the model.
    pub output: String,
    /// A few words for the call's line in the transcript.
    pub note: String,
    /// The end of that line: what the language servers made of its batch.
    pub problems: Option<String>,
    /// The start of that line, if what ran is not what the model asked for.
    pub title: Option<String>,
    pub diff: Option<String>,
    pub location: Option<Location>,
    pub images: Vec<Image>,
    pub seen: Vec<Sighting>,
}

/// The tools of one turn.
pub struct Toolbox {
    tools: Vec<Tool>,
    specs: Vec<ToolSpec>,
}

impl Tool {
    pub fn new<Args: DeserializeOwned + 'static>(
        name: &str,
        description: &str,
        (properties, required): (Value, &[&str]),
        prepare: fn(&Turn, Args) -> Result<Prepared>,
    ) -> Self {
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        let spec = ToolSpec { name: name.into(), description: description.into(), parameters };
        let prepare = move |turn: &Turn, input| {
            prepare(turn, serde_path_to_error::deserialize::<Value, _>(input).context("Bad arguments")?)
        };
        Self::foreign(spec, false, prepare)
    }

    pub fn foreign(
        spec: ToolSpec,
        read_only: bool,
        prepare: impl Fn(&Turn, Value) -> Result<Prepared> + Send + Sync + 'static,
    ) -> Self {
        Self {
            spec,
            read_only,
            pace: if read_only { Pace::Beside } else { Pace::Alone },
            listed: true,
            prepare: Box::new(prepare),
        }
    }

    pub fn read_only(self) -> Self {
        Self { read_only: true, pace: Pace::Beside, ..self }
    }

    pub fn batched(self) -> Self {
        Self { pace: Pace::Batched, ..self }
    }
}

impl Prepared {
    pub fn new<Run: Future<Output = Result<Outcome>> + Send + 'static>(
        need: Need,
        run: impl FnOnce(Call, Pass) -> Run + Send + 'static,
    ) -> Result<Self> {
        Ok(Self { need, run: Box::new(|call, pass| run(call, pass).boxed()) })
    }

    /// For work that reads the disk, which must not hold up a cancel.
    fn blocking(need: Need, run: impl FnOnce(&Turn) -> Result<Outcome> + Send + 'static) -> Result<Self> {
        Self::new(need, async |call: Call, _| {
            let turn = call.turn.clone();
            call.turn.unless_cancelled(tokio::task::spawn_blocking(move || run(&turn))).await??
        })
    }
}

impl Outcome {
    pub fn new(output: impl Into<String>, note: impl Into<String>) -> Self {
        let (output, note) = (output.into(), note.into());
        Self {
            status: ToolStatus::Ok,
            output,
            note,
            title: None,
            problems: None,
            diff: None,
            location: None,
            images: Vec::new(),
            seen: Vec::new(),
        }
    }
}

impl From<anyhow::Error> for Outcome {
    fn from(error: anyhow::Error) -> Self {
        let output = format!("{error:#}");
        let (status, note) = match error {
            _ if error.is::<Cancelled>() => (ToolStatus::Cancelled, "cancelled".into()),
            _ if error.is::<Refused>() => (ToolStatus::Refused, "refused".into()),
            _ => (ToolStatus::Error, crate::one_line(&error.root_cause().to_string(), 80)),
        };
        Self { status, ..Self::new(output, note) }
    }
}

fn built_in() -> Vec<Tool> {
    vec![
        read::file(),
        write::edit(),
        write::write(),
        files::delete_file(),
        files::move_file(),
        read::folder(),
        search::find(),
        search::grep(),
        command::tool(),
        fetch::tool(),
    ]
}

/// What can be told of a plugin's tool before any MCP server has started.
pub fn check_plugin_tool(tool: &PluginTool, earlier: &[PluginTool]) -> Result<()> {
    let is_built_in =
        || built_in().iter().chain(&agents::tools::all()).any(|other| other.spec.name == tool.name);
    let may_exist = || {
        ["skill", "diagnostics", "navigate", "todo", "ask_user"].contains(&tool.name.as_str())
            || tool.name.starts_with("mcp_")
            || earlier.iter().any(|other| other.name == tool.name)
            || is_built_in()
    };
    ensure!(!tool.wraps || may_exist(), "there is no such tool to wrap");
    schema::normalise(&tool.parameters).map(drop)
}

impl Toolbox {
    /// Built-in tools, then MCP servers', then plugins', which may replace or wrap earlier ones.
    pub async fn load(turn: &Turn) -> Result<Self> {
        let (extensions, config, role) = (turn.extensions(), &turn.settings.config, turn.session.role());
        extensions.problems.iter().for_each(|problem| turn.warn_once(format!("Not loaded: {problem}")));
        let mut tools = built_in();
        tools.extend(crate::language::tools(turn));
        if role.is_none() {
            tools.extend([dialogue::todo(), dialogue::ask()]);
        }
        tools.extend(added::skill(extensions));
        if role.is_none() && config.agents != Some(false) {
            tools.extend(agents::tools::all());
        }
        tools.extend(mcp::tools::load(turn).await?);
        for plugin in extensions.tools.iter().cloned() {
            let (name, place) =
                (plugin.name.clone(), tools.iter().position(|tool| tool.spec.name == plugin.name));
            let manifest = plugin.program.folder.join("plugin.json");
            let made = match (plugin.wraps, place) {
                (true, Some(place)) => Ok(added::wrapping(plugin, tools.remove(place))),
                (true, None) => Err(anyhow!("there is no such tool to wrap")),
                (false, _) => {
                    added::replacing(plugin).inspect(|_| _ = place.map(|place| tools.remove(place)))
                }
            };
            match made {
                Ok(tool) => tools.insert(place.unwrap_or(tools.len()), tool),
                Err(why) => {
                    turn.warn_once(format!("Not loaded: {}: the tool {name}: {why}", manifest.display()))
                }
            }
        }
        let disabled = |tool: &Tool| {
            config
                .disabled_tools
                .iter()
                .any(|pattern| wildmatch::WildMatch::new(pattern).matches(&tool.spec.name))
        };
        let only_reads = role.is_some_and(|role| role != agents::Role::Worker);
        tools.retain(|tool| {
            !disabled(tool) && (tool.read_only || !only_reads || tool.spec.name == mcp::tools::CALL)
        });
        Ok(Self {
            specs: tools.iter().filter(|tool| tool.listed).map(|tool| tool.spec.clone()).collect(),
            tools,
        })
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    pub fn only(tool: Tool) -> Self {
        Self { specs: vec![tool.spec.clone()], tools: vec![tool] }
    }

    /// A call to no tool fails at once, and so holds up nothing.
    pub fn pace(&self, name: &str) -> Pace {
        self.tools.iter().find(|tool| tool.spec.name == name).map_or(Pace::Beside, |tool| tool.pace)
    }

    pub fn prepare(&self, turn: &Turn, name: &str, input: Value) -> Result<Prepared> {
        let tool = self.tools.iter().find(|tool| tool.spec.name == name).ok_or_else(|| {
            let names: Vec<_> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            anyhow!("There is no tool {name:?}. The tools are {}.", names.join(", "))
        })?;
        (tool.prepare)(turn, input)
    }
}

/// Broken JSON is never repaired: half of a file's content would pass for all of it.
pub fn parse_arguments(text: &str) -> Result<Value> {
    match serde_json::from_str::<Value>(if text.trim().is_empty() { "{}" } else { text }) {
        Ok(input) => {
            ensure!(input.is_object(), "Nothing ran: the arguments must be a JSON object.");
            Ok(input)
        }
        Err(error) if error.is_eof() => Err(anyhow!(
            "Nothing ran: the arguments were cut off before their JSON ended. Send less at a time."
        )),
        Err(error) => Err(anyhow!("Nothing ran: the arguments are not valid JSON ({error}).")),
    }
}

/// `server: tool` for an MCP tool.
pub fn short_name(name: &str) -> String {
    name.strip_prefix("mcp__").map_or(name.to_owned(), |rest| rest.replacen("__", ": ", 1))
}

/// A call in a few words.
pub fn title(name: &str, input: Option<&Value>) -> String {
    let (verb, field) = match name {
        "read_file" => ("Read", "path"),
        "edit_file" => ("Edit", "path"),
        "write_file" => ("Write", "path"),
        "delete_file" => ("Delete", "path"),
        "move_file" => ("Move", "from"),
        "diagnostics" => ("Diagnostics", "path"),
        "todo" => ("Tasks", ""),
        "ask_user" => ("Ask:", "question"),
        "navigate" => match input.and_then(|input| input["action"].as_str()) {
            Some("definition") => ("Definition of", "symbol"),
            Some("references") => ("References to", "symbol"),
            Some("rename") => ("Rename", "symbol"),
            Some("symbols") if input.is_some_and(|input| input["path"].is_string()) => ("Outline", "path"),
            _ => ("Look up", "symbol"),
        },
        "list_dir" => ("List", "path"),
        "find_files" => ("Find", "pattern"),
        "grep" => ("Search", "pattern"),
        "run_command" => ("Run", "command"),
        "fetch" => ("Fetch", "url"),
        "skill" => ("Skill", "name"),
        "agent_task" | "agent_spawn" => ("Sub-agent:", "prompt"),
        "mcp_tools" => ("Find tools", "query"),
        mcp::tools::CALL => ("", "name"),
        other => {
            // Someone else's tool: its server and name, then its first text argument.
            let first =
                input.and_then(Value::as_object).and_then(|input| input.values().find_map(Value::as_str));
            return crate::one_line(
                &format!("{} {}", short_name(other), margent_workspace::clip(first.unwrap_or_default(), 400)),
                100,
            );
        }
    };
    let subject = input.and_then(|input| input[field].as_str()).unwrap_or_default();
    let target = input
        .and_then(|input| input["to"].as_str().or(input["new_name"].as_str()))
        .filter(|_| ["Move", "Rename"].contains(&verb));
    let target = target.map(|target| format!(" to {target}")).unwrap_or_default();
    crate::one_line(&format!("{verb} {}{target}", margent_workspace::clip(subject, 400)), 100)
}
