//! Anthropic's Messages API.

use std::collections::HashMap;

use margent_protocol::Effort;
use serde_json::{Value, json};

use super::history::{self, Part, Turn};
use super::{Context, Decoder, Flow, Format, text};
use crate::{BlockKind, Draft, Error, Image, Stop};

const DEFAULT_OUTPUT_TOKENS: u64 = 32_000;
const LEAST_THINKING_TOKENS: u64 = 1024;

pub struct Anthropic;

impl Format for Anthropic {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn encode(&self, context: &Context) -> Value {
        let request = context.request;
        let limit = context
            .max_output_tokens()
            .unwrap_or(DEFAULT_OUTPUT_TOKENS.min(context.endpoint.context_tokens / 5));
        let mut body = json!({"model": context.model, "stream": true, "max_tokens": limit});
        match request.effort {
            Some(Effort::None) => {}
            effort if context.may_send("adaptive") => {
                // Newer models write between their calls in thinking, which is blank unless asked for.
                body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
                if let Some(effort) = effort {
                    body["output_config"] =
                        json!({"effort": if effort == Effort::Minimal { Effort::Low } else { effort }});
                }
            }
            Some(effort) if limit > LEAST_THINKING_TOKENS => {
                let eighths = match effort {
                    Effort::High => 4,
                    Effort::Xhigh | Effort::Max => 6,
                    Effort::Medium => 2,
                    _ => 1,
                };
                body["thinking"] = json!({"type": "enabled", "budget_tokens": (limit * eighths / 8).max(LEAST_THINKING_TOKENS)});
            }
            _ => {}
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter();
            body["tools"] = tools.map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})).collect();
        }
        // The system prompt's breakpoint serves every session. The top-level one follows the last
        // block by itself, so no earlier message ever changes.
        body["system"] =
            json!([{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]);
        if context.may_send("cache") {
            body["cache_control"] = json!({"type": "ephemeral"});
        }
        let mut messages = Vec::new();
        for turn in history::turns(context) {
            match turn {
                Turn::User(user) => messages.push(message("user", content(&user.text, user.images))),
                Turn::Assistant { parts, results } => {
                    messages.push(message("assistant", parts.iter().filter_map(block).collect()));
                    let results = results.iter().map(|result| {
                        let mut block = json!({"type": "tool_result", "tool_use_id": result.id, "is_error": result.is_error});
                        block["content"] = if result.content.images.is_empty() { json!(result.content.text) } else { content(&result.content.text, result.content.images).into() };
                        block
                    });
                    messages.extend(
                        Some(results.collect::<Vec<_>>())
                            .filter(|all| !all.is_empty())
                            .map(|all| message("user", all)),
                    );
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

fn message(role: &str, content: Vec<Value>) -> Value {
    Value::from_iter([("role", Value::from(role)), ("content", content.into())])
}

fn content(text: &str, images: &[Image]) -> Vec<Value> {
    let images = images.iter().map(|image| json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}));
    [json!({"type": "text", "text": text})].into_iter().chain(images).collect()
}

fn block(part: &Part) -> Option<Value> {
    Some(match &part.block.kind {
        BlockKind::Text => json!({"type": "text", "text": part.block.text}),
        BlockKind::Reasoning => match part.opaque? {
            signed if signed["type"] == "thinking" => {
                json!({"type": "thinking", "thinking": part.block.text, "signature": signed["signature"]})
            }
            whole => whole.clone(),
        },
        BlockKind::Call { name, .. } => {
            let input: Value = serde_json::from_str(part.block.arguments()).unwrap_or(json!({}));
            json!({"type": "tool_use", "id": part.id, "name": name, "input": input})
        }
    })
}

#[derive(Default)]
struct Assembler {
    by_index: HashMap<u64, usize>,
    /// Input that came whole with a block's start, which stands if no deltas follow.
    whole_input: Option<(usize, String)>,
    uncached_tokens: u64,
}

impl Decoder for Assembler {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Error> {
        if data.trim() == "[DONE]" {
            return Ok(Flow::KeepAlive);
        }
        let event: Value = serde_json::from_str(data)?;
        let (wire_index, delta) = (event["index"].as_u64().unwrap_or(0), &event["delta"]);
        match text(&event["type"]) {
            "content_block_start" => self.start(wire_index, &event["content_block"], draft),
            "content_block_delta" => match (text(&delta["type"]), self.by_index.get(&wire_index)) {
                ("text_delta", None) => draft.say(text(&delta["text"])),
                ("text_delta", Some(&index)) => draft.push(index, text(&delta["text"])),
                ("thinking_delta", Some(&index)) => draft.push(index, text(&delta["thinking"])),
                ("input_json_delta", Some(&index)) => draft.push(index, text(&delta["partial_json"])),
                ("signature_delta", Some(&index)) => sign(draft, index, text(&delta["signature"])),
                _ => {}
            },
            "content_block_stop" => {
                if let Some((index, input)) =
                    self.whole_input.take().filter(|(index, _)| draft.reply.blocks[*index].text.is_empty())
                {
                    draft.push(index, &input);
                }
            }
            "message_start" => self.count(&event["message"]["usage"], draft),
            "message_delta" => {
                self.count(&event["usage"], draft);
                draft.stop = delta["stop_reason"].as_str().map(|reason| match reason {
                    "max_tokens" | "model_context_window_exceeded" => Stop::CutOff,
                    "pause_turn" => Stop::Paused,
                    "refusal" => Stop::Refused(
                        delta["stop_details"]["explanation"].as_str().unwrap_or("it gave no reason").into(),
                    ),
                    _ => Stop::Finished,
                });
            }
            "message_stop" => {
                draft.stop.get_or_insert(Stop::Finished);
                return Ok(Flow::End);
            }
            _ if !event["error"].is_null() => return Err(Error::from_body(None, data)),
            _ => return Ok(Flow::KeepAlive),
        }
        Ok(Flow::More)
    }
}

impl Assembler {
    fn start(&mut self, wire_index: u64, block: &Value, draft: &mut Draft) {
        let index = match text(&block["type"]) {
            "text" => draft.open(BlockKind::Text),
            "thinking" | "redacted_thinking" => draft.open(BlockKind::Reasoning),
            "tool_use" => draft.open_call(text(&block["id"]), text(&block["name"])),
            _ => return,
        };
        self.by_index.insert(wire_index, index);
        draft.push(index, block["text"].as_str().unwrap_or(text(&block["thinking"])));
        sign(draft, index, text(&block["signature"]));
        if block["type"] == "redacted_thinking" {
            draft.reply.blocks[index].opaque = Some(block.clone());
        }
        self.whole_input = block.get("input").map(|input| (index, input.to_string()));
    }

    /// Counts are cumulative, and each may be absent.
    fn count(&mut self, counts: &Value, draft: &mut Draft) {
        let usage = &mut draft.usage;
        for (name, total) in [
            ("input_tokens", &mut self.uncached_tokens),
            ("output_tokens", &mut usage.output_tokens),
            ("cache_read_input_tokens", &mut usage.cache_read_tokens),
            ("cache_creation_input_tokens", &mut usage.cache_write_tokens),
        ] {
            *total = counts[name].as_u64().unwrap_or(*total);
        }
        usage.input_tokens = self.uncached_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
    }
}

fn sign(draft: &mut Draft, index: usize, signature: &str) {
    if !signature.is_empty() {
        draft.reply.blocks[index].opaque = Some(json!({"type": "thinking", "signature": signature}));
    }
}
