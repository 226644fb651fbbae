//! What MCP servers send, as text and images: tool results, prompts and resources.

use anyhow::{Context, Result, ensure};
use margent_llm::Image;
use margent_protocol::ToolStatus;
use serde_json::{Map, Value};

use crate::tools::Outcome;
use crate::turn::Turn;

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Base64 is never passed on as text.
fn gather<'a>(blocks: impl Iterator<Item = &'a Value>) -> Outcome {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in blocks {
        let block = block.get("resource").unwrap_or(block);
        let field = |name: &str| block[name].as_str();
        let what =
            ["type", "mimeType", "name", "uri"].into_iter().filter_map(field).collect::<Vec<_>>().join(" ");
        texts.push(match (field("text"), field("data").or(field("blob")).map(Image::from_base64)) {
            (Some(text), _) => text.to_owned(),
            (None, Some(Ok(image))) => {
                images.push(image);
                format!("[{what}: attached]")
            }
            (None, Some(Err(_))) => format!("[{what}: binary data, left out]"),
            (None, None) => format!("[{what}]"),
        });
    }
    Outcome { images, ..Outcome::new(texts.join("\n"), "") }
}

pub fn tool_result(result: &Value) -> Outcome {
    let mut outcome = gather(items(&result["content"]));
    let structured = &result["structuredContent"];
    let repeats_it = |block: &Value| {
        block["text"].as_str().and_then(|text| serde_json::from_str::<Value>(text).ok()).as_ref()
            == Some(structured)
    };
    let only_wraps_text = structured
        .as_object()
        .is_some_and(|fields| fields.len() == 1 && fields.values().all(|value| *value == *outcome.output));
    if !structured.is_null() && !only_wraps_text && !items(&result["content"]).any(repeats_it) {
        outcome.output += &format!("\n{structured}");
    }
    if result["isError"] == true {
        (outcome.status, outcome.note) = (ToolStatus::Error, crate::one_line(&outcome.output, 80));
    }
    outcome
}

/// What `@server:uri` attaches. `None` if the mention names no server.
pub async fn resource(turn: &Turn, mention: &str) -> Result<Option<Outcome>> {
    let Some((server, uri)) = mention.split_once(':').filter(|(server, _)| is_server(turn, server)) else {
        return Ok(None);
    };
    let connected = turn.host.mcp.connection(turn, server).await?;
    let mut outcome =
        gather(items(&turn.unless_cancelled(connected.client.read_resource(uri)).await??["contents"]));
    outcome.output = margent_workspace::output::bounded(&outcome.output, turn.result_bytes());
    Ok(Some(outcome))
}

/// The message that `/server:prompt arguments` stands for. `None` if the command names no server.
pub async fn prompt(turn: &Turn, command: &str, typed: &str) -> Result<Option<String>> {
    let parts = command.split_once(':').or_else(|| command.strip_prefix("mcp__")?.split_once("__"));
    let Some((server, name)) = parts.filter(|(server, _)| is_server(turn, server)) else {
        return Ok(None);
    };
    let connected = turn.host.mcp.connection(turn, server).await?;
    let offer = connected.offer.lock().clone();
    let prompt = offer
        .prompts
        .iter()
        .find(|prompt| prompt["name"] == name)
        .with_context(|| format!("{server} has no prompt {name:?}."))?;
    let result = turn
        .unless_cancelled(connected.client.get_prompt(name, arguments(&prompt["arguments"], typed)?.into()))
        .await??;
    Ok(Some(gather(items(&result["messages"]).map(|message| &message["content"])).output))
}

/// `name=value` words go by name and the others in order; the last argument takes what is left.
fn arguments(declared: &Value, typed: &str) -> Result<Map<String, Value>> {
    let names: Vec<_> = items(declared).filter_map(|argument| argument["name"].as_str()).collect();
    let (mut given, mut words) = (Map::new(), Vec::new());
    let split = shlex::split(typed)
        .filter(|_| !typed.contains(['#', '\\']))
        .unwrap_or_else(|| typed.split_whitespace().map(Into::into).collect());
    for word in split.iter().map(String::as_str) {
        match word.split_once('=').filter(|(name, _)| names.contains(name)) {
            Some((name, value)) => _ = given.insert(name.into(), value.into()),
            None => words.push(word),
        }
    }
    let open: Vec<_> = names.iter().filter(|name| !given.contains_key(**name)).collect();
    ensure!(
        words.is_empty() || !open.is_empty(),
        "This prompt has no argument left for {:?}.",
        words.join(" ")
    );
    for (at, name) in open.iter().enumerate().take(words.len()) {
        given.insert(
            name.to_string(),
            if at + 1 == open.len() { words[at..].join(" ") } else { words[at].into() }.into(),
        );
    }
    for name in items(declared)
        .filter(|argument| argument["required"] == true)
        .filter_map(|argument| argument["name"].as_str())
    {
        ensure!(
            given.contains_key(name),
            "This prompt needs `{name}`. Its arguments are: {}.",
            names.join(", ")
        );
    }
    Ok(given)
}

fn is_server(turn: &Turn, name: &str) -> bool {
    turn.extensions().servers.contains_key(name) || turn.host.clients_servers.lock().contains_key(name)
}
