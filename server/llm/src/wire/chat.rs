//! OpenAI's chat completions, as the many compatible servers really speak it.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::history::{self, Part, Turn};
use super::{Context, Decoder, Flow, Format, text};
use crate::preset::{MaxTokensField, ReasoningField};
use crate::{BlockKind, Draft, Error, Image, Stop};

pub struct Chat;

impl Format for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn encode(&self, context: &Context) -> Value {
        let request = context.request;
        let mut body = json!({"model": context.model, "stream": true});
        if context.may_send("stream_options") {
            body["stream_options"] = json!({"include_usage": true});
        }
        if context.quirks.cache_key && context.may_send("prompt_cache_key") {
            body["prompt_cache_key"] = request.cache_key.into();
        }
        if let Some(effort) = request.effort {
            body["reasoning_effort"] = json!(effort);
        }
        match (context.max_output_tokens(), context.quirks.max_tokens_field) {
            (Some(limit), MaxTokensField::MaxTokens) => body["max_tokens"] = limit.into(),
            (Some(limit), MaxTokensField::MaxCompletionTokens) => {
                body["max_completion_tokens"] = limit.into()
            }
            (None, _) => {}
        }
        if !request.tools.is_empty() {
            body["tools"] =
                request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
        }
        let mut messages = vec![json!({"role": "system", "content": request.system})];
        for turn in history::turns(context) {
            match turn {
                Turn::User(content) => messages.push(user(&content.text, content.images.iter().collect())),
                Turn::Assistant { parts, results } => {
                    messages.push(assistant(context, &parts));
                    messages.extend(results.iter().map(
                        |result| json!({"role": "tool", "tool_call_id": result.id, "content": result.content.text}),
                    ));
                    // A tool message holds only text.
                    let images: Vec<_> = results.iter().flat_map(|result| result.content.images).collect();
                    if !images.is_empty() {
                        messages.push(user("The images from those calls:", images));
                    }
                }
            }
        }
        body["messages"] = messages.into();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Assembler::default())
    }
}

fn user(text: &str, images: Vec<&Image>) -> Value {
    if images.is_empty() {
        return json!({"role": "user", "content": text});
    }
    let images = images.iter().map(|image| json!({"type": "image_url", "image_url": {"url": image.url()}}));
    let parts: Vec<_> = [json!({"type": "text", "text": text})].into_iter().chain(images).collect();
    json!({"role": "user", "content": parts})
}

fn assistant(context: &Context, parts: &[Part]) -> Value {
    let (mut said, mut thought, mut calls, mut details) =
        (String::new(), String::new(), Vec::new(), Vec::new());
    let mut came_in = None;
    for part in parts {
        match &part.block.kind {
            BlockKind::Text => said += &part.block.text,
            BlockKind::Reasoning if part.own => {
                thought += &part.block.text;
                came_in = came_in.or(part.opaque.and_then(|opaque| opaque["field"].as_str()));
                details.extend(
                    part.opaque.and_then(|opaque| opaque["details"].as_array()).into_iter().flatten(),
                );
            }
            BlockKind::Reasoning => {}
            BlockKind::Call { name, .. } => {
                let function = json!({"name": name, "arguments": part.block.arguments()});
                let mut call = json!({"id": part.id, "type": "function", "function": function});
                if let Some(extra) = part.opaque.or(context.quirks.call_filler.as_ref().filter(|_| !part.own))
                {
                    call["extra_content"] = extra.clone();
                }
                calls.push(call);
            }
        }
    }
    let mut message = json!({"role": "assistant", "content": Some(said).filter(|said| !said.is_empty())});
    let field = match context.quirks.reasoning_field {
        ReasoningField::Auto => came_in,
        ReasoningField::ReasoningContent => Some("reasoning_content"),
        ReasoningField::Reasoning => Some("reasoning"),
        ReasoningField::Off => None,
    };
    let filler = context.quirks.reasoning_filler.clone().filter(|_| !calls.is_empty());
    if let (Some(field), Some(thought)) =
        (field, Some(thought).filter(|thought| !thought.is_empty()).or(filler))
    {
        message[field] = thought.into();
    }
    if !details.is_empty() && context.quirks.reasoning_field != ReasoningField::Off {
        message["reasoning_details"] = json!(details);
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Box<Value>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Piece>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Piece {
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Value>>,
}

#[derive(Default)]
struct Assembler {
    /// The block that each `index` last stood for.
    by_index: HashMap<u64, usize>,
    last_call: Option<usize>,
}

impl Decoder for Assembler {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Error> {
        if data.trim() == "[DONE]" {
            draft.stop.get_or_insert(Stop::Finished);
            return Ok(Flow::End);
        }
        let chunk: Chunk = match data.trim_start().starts_with('{') {
            true => serde_json::from_str(data)?,
            false => return Err(Error::from_body(None, data)),
        };
        if chunk.error.is_some() {
            return Err(Error::from_body(None, data));
        }
        if let Some(usage) = chunk.usage {
            let (number, details) = (|value: &Value| value.as_u64(), &usage["prompt_tokens_details"]);
            draft.usage.input_tokens = number(&usage["prompt_tokens"]).unwrap_or(0);
            draft.usage.output_tokens = number(&usage["completion_tokens"]).unwrap_or(0);
            let cached =
                [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
            draft.usage.cache_read_tokens = cached.into_iter().find_map(number).unwrap_or(0);
            draft.usage.cache_write_tokens = number(&details["cache_write_tokens"]).unwrap_or(0);
            draft.usage.cost = usage["cost"].as_f64();
        }
        let Some(choice) = chunk.choices.iter().flatten().next() else { return Ok(Flow::More) };
        let nothing = Piece::default();
        let piece = choice.delta.as_ref().unwrap_or(&nothing);
        think(piece, draft);
        match &piece.content {
            Some(Value::Array(parts)) => parts.iter().for_each(|part| draft.say(text(&part["text"]))),
            content => draft.say(content.as_ref().map_or("", text)),
        }
        draft.say(piece.refusal.as_deref().unwrap_or_default());
        piece.tool_calls.iter().flatten().for_each(|call| self.call(call, draft));
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some("length") => draft.stop = Some(Stop::CutOff),
            Some("content_filter") => {
                draft.stop = Some(Stop::Refused("its content filter stopped the reply".into()))
            }
            Some(reason @ ("error" | "insufficient_system_resource" | "network_error")) => {
                return Err(Error::transient(format!("The provider ended the reply with \"{reason}\".")));
            }
            Some(_) => _ = draft.stop.get_or_insert(Stop::Finished),
        }
        Ok(Flow::More)
    }
}

fn think(piece: &Piece, draft: &mut Draft) {
    let fields = [("reasoning_content", &piece.reasoning_content), ("reasoning", &piece.reasoning)];
    let thought = fields
        .into_iter()
        .find_map(|(field, text)| Some((field, text.as_deref().filter(|text| !text.is_empty())?)));
    let details = piece.reasoning_details.as_deref().unwrap_or_default();
    if thought.is_none() && details.is_empty() {
        return;
    }
    let index = draft.current(BlockKind::Reasoning);
    let (field, thought) = thought.unwrap_or(("reasoning", ""));
    draft.push(index, thought);
    let opaque = draft.reply.blocks[index].opaque.get_or_insert_with(|| json!({"field": field}));
    for detail in details {
        if opaque["details"].is_null() {
            (opaque["type"], opaque["details"]) = ("details".into(), json!([]));
        }
        let Value::Array(kept) = &mut opaque["details"] else { continue };
        // OpenRouter streams one detail in pieces, and wants it back whole.
        let continued = |last: &&mut Value| {
            last["type"] == detail["type"] && last["index"] == detail["index"] && detail["data"].is_null()
        };
        let (Some(Value::Object(last)), Some(fields)) =
            (kept.last_mut().filter(continued), detail.as_object())
        else {
            kept.push(detail.clone());
            continue;
        };
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            match last.get_mut(name) {
                Some(Value::String(so_far)) if name == "text" || name == "summary" => *so_far += text(value),
                _ => _ = last.insert(name.clone(), value.clone()),
            }
        }
    }
}

impl Assembler {
    fn call(&mut self, piece: &Value, draft: &mut Draft) {
        let (id, function, wire_index) = (text(&piece["id"]), &piece["function"], piece["index"].as_u64());
        let id_of = |block: usize| match &draft.reply.blocks[block].kind {
            BlockKind::Call { id, .. } => id.as_str(),
            _ => "",
        };
        let expected = match wire_index {
            Some(index) => self.by_index.get(&index).copied(),
            None => draft
                .reply
                .calls()
                .find(|call| !id.is_empty() && call.id == id)
                .map(|call| call.block)
                .or(self.last_call),
        };
        // Some servers give every call index 0, so a new id always starts a new call.
        let block = match expected.filter(|&block| id.is_empty() || ["", id].contains(&id_of(block))) {
            Some(block) => block,
            None => draft.open_call("", ""),
        };
        self.by_index.extend(wire_index.map(|index| (index, block)));
        self.last_call = Some(block);
        draft.identify(block, id, text(&function["name"]));
        match &function["arguments"] {
            object @ Value::Object(_) => draft.push(block, &object.to_string()),
            other => draft.push(block, text(other)),
        }
        if !piece["extra_content"].is_null() {
            draft.reply.blocks[block].opaque = Some(piece["extra_content"].clone());
        }
    }
}
