//! MCP tools as the model sees them: whole while they are few, and by name once they are many.

use std::sync::Arc;

use anyhow::{Context, Result};
use margent_llm::ToolSpec;
use margent_workspace::count;
use serde_json::{Value, json};

use super::content;
use crate::gate::Need;
use crate::tools::{Outcome, Prepared, Tool, schema};
use crate::turn::Turn;
use crate::turn::calls::Call;

const SCHEMA_BUDGET_BYTES: usize = 16 << 10;
const NAMES_BUDGET_BYTES: usize = 2800;
const SCHEMAS_PER_SEARCH: usize = 8;
/// Calls a tool whose schema the model has loaded. The road unwraps it before anything else.
pub const CALL: &str = "mcp_call";

pub async fn load(turn: &Turn) -> Result<Vec<Tool>> {
    let mut tools: Vec<Tool> = Vec::new();
    for server in turn.host.mcp.gather(turn, false).await? {
        match server.state() {
            None => turn.warn_once(format!(
                "The MCP server {} {}. This turn goes without its tools.",
                server.name,
                server.silence()
            )),
            Some(Err(why)) => {
                turn.warn_once(format!("The MCP server {} failed (/mcp tries again): {why}", server.name))
            }
            Some(Ok(_)) => {}
        }
        let offer = server.offer();
        // Names that need no change come first, so that they are never the ones to get a hash.
        let mut listed: Vec<_> = offer.tools.iter().collect();
        listed.sort_by_key(|tool| {
            (
                tool["name"].as_str().is_none_or(|name| schema::safe_name(name, |_| false) != name),
                tool["name"].as_str(),
            )
        });
        for listed in listed {
            match tool(&server.name, listed, &tools) {
                Ok(tool) => tools.push(tool),
                Err(why) => turn.warn_once(format!(
                    "The tool {} of the MCP server {} is left out: {why}.",
                    listed["name"], server.name
                )),
            }
        }
    }
    let specs: Vec<_> = tools.iter().map(|tool| tool.spec.clone()).collect();
    if serde_json::to_vec(&specs)?.len() > SCHEMA_BUDGET_BYTES {
        tools.iter_mut().for_each(|tool| tool.listed = false);
        tools.extend([finder(specs.into()), caller()]);
    }
    Ok(tools)
}

fn tool(server: &str, listed: &Value, others: &[Tool]) -> Result<Tool> {
    let (server, real) = (server.to_owned(), listed["name"].as_str().context("it has no name")?.to_owned());
    let name = schema::safe_name(&format!("mcp__{server}__{real}"), |name| {
        others.iter().any(|tool| tool.spec.name == name)
    });
    let (parameters, read_only) =
        (schema::normalise(&listed["inputSchema"])?, listed["annotations"]["readOnlyHint"] == true);
    let spec = ToolSpec {
        name: name.clone(),
        description: listed["description"].as_str().unwrap_or(&real).to_owned(),
        parameters: parameters.clone(),
    };
    Ok(Tool::foreign(spec, read_only, move |_: &Turn, input: Value| {
        schema::check_required(&parameters, &input)?;
        let (server, real) = (server.clone(), real.clone());
        Prepared::new(
            Need::Tool { name: name.clone(), input: input.clone(), read_only },
            async move |Call { turn, .. }, _| {
                let connected = turn.host.mcp.connection(&turn, &server).await?;
                let result = turn.unless_cancelled(connected.client.call_tool(&real, input)).await?;
                turn.workspace().disk_changed();
                Ok(content::tool_result(&result.with_context(|| format!("The MCP server {server} failed"))?))
            },
        )
    }))
}

fn finder(specs: Arc<[ToolSpec]>) -> Tool {
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for (server, name) in
        specs.iter().map(|spec| spec.name["mcp__".len()..].split_once("__").unwrap_or(("", &spec.name)))
    {
        match groups.last_mut() {
            Some((last, names)) if *last == server => names.push(name),
            _ => groups.push((server, vec![name])),
        }
    }
    let line = |(server, names): &(&str, Vec<&str>)| {
        let mut room = (NAMES_BUDGET_BYTES / groups.len()).saturating_sub(server.len() + 16);
        let shown: Vec<_> = names
            .iter()
            .copied()
            .take_while(|name| room.checked_sub(name.len() + 1).map(|left| room = left).is_some())
            .collect();
        let more = if shown.len() < names.len() {
            format!(" +{} more", names.len() - shown.len())
        } else {
            String::new()
        };
        format!("\n{server}: {}{more}", shown.join(" "))
    };
    let description = format!(
        "Get the schemas of MCP tools, by name or by keywords, before you use them with {CALL}. By server:{}",
        groups.iter().map(line).collect::<String>()
    );
    let parameters =
        json!({"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]});
    Tool::foreign(
        ToolSpec { name: "mcp_tools".into(), description, parameters },
        true,
        move |_: &Turn, input: Value| {
            let found =
                find(&specs, input["query"].as_str().context("Bad arguments: `query` must be a string.")?);
            Prepared::new(Need::Nothing, async |_, _| Ok(found))
        },
    )
}

fn find(specs: &[ToolSpec], query: &str) -> Outcome {
    let query = query.to_lowercase();
    let score = |spec: &ToolSpec| -> usize {
        let (name, description) = (spec.name.to_lowercase(), spec.description.to_lowercase());
        let weigh = |word: &str| {
            20 * usize::from(name == word || name.ends_with(&format!("__{word}")))
                + 3 * usize::from(name.contains(word))
                + usize::from(description.contains(word))
        };
        query.split([' ', ',']).filter(|word| !word.is_empty()).map(weigh).sum()
    };
    let mut found: Vec<_> =
        specs.iter().map(|spec| (score(spec), spec)).filter(|(score, _)| *score > 0).collect();
    found.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    let mut output: String =
        found.iter().take(SCHEMAS_PER_SEARCH).map(|(_, spec)| format!("{}\n", json!(spec))).collect();
    let others: Vec<_> =
        found.iter().skip(SCHEMAS_PER_SEARCH).take(100).map(|(_, spec)| spec.name.as_str()).collect();
    if found.is_empty() {
        output = "No tool matches. Try other words, or a server's name.".into();
    } else if !others.is_empty() {
        output +=
            &format!("[{} more match, among them: {}]", found.len() - SCHEMAS_PER_SEARCH, others.join(" "));
    }
    Outcome::new(output, count(found.len(), "tool"))
}

fn caller() -> Tool {
    let properties = json!({"name": {"type": "string", "description": "Such as mcp__server__tool"}, "arguments": {"type": "object"}});
    let parameters = json!({"type": "object", "properties": properties, "required": ["name"]});
    Tool::foreign(
        ToolSpec { name: CALL.into(), description: "Call an MCP tool.".into(), parameters },
        false,
        |_: &Turn, _| {
            anyhow::bail!(
                "Bad arguments: `name` must be a full name from mcp_tools, and `arguments` an object."
            )
        },
    )
}

/// The real tool and input behind a call.
pub fn unwrap(name: &str, input: Value) -> (String, Value) {
    let arguments = input.get("arguments").cloned().unwrap_or(json!({}));
    match input["name"]
        .as_str()
        .filter(|real| name == CALL && real.starts_with("mcp__") && arguments.is_object())
    {
        Some(real) => (real.to_owned(), arguments),
        None => (name.to_owned(), input),
    }
}
