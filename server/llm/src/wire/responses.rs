//! OpenAI's Responses API, with nothing stored on the server.

use serde_json::{Value, json};

use super::history::{self, Part, Turn};
use super::{Context, Decoder, Flow, Format, text};
use crate::{BlockKind, Draft, Error, Image, Stop};

pub struct Responses;

impl Format for Responses {
    fn path(&self) -> &'static str {
        "responses"
    }

    fn encode(&self, context: &Context) -> Value {
        let request = context.request;
        let mut body =
            json!({"model": context.model, "stream": true, "store": false, "instructions": request.system});
        if context.may_send("include") {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if context.may_send("summary") {
            body["reasoning"]["summary"] = "auto".into();
        }
        if let Some(effort) = request.effort {
            body["reasoning"]["effort"] = json!(effort);
        }
        if context.quirks.cache_key && context.may_send("prompt_cache_key") {
            body["prompt_cache_key"] = request.cache_key.into();
        }
        if let Some(limit) = context.max_output_tokens() {
            body["max_output_tokens"] = limit.into();
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
            });
            body["tools"] = tools.collect();
        }
        let mut input = Vec::new();
        for turn in history::turns(context) {
            match turn {
                Turn::User(user) => {
                    input.push(json!({"role": "user", "content": content(&user.text, user.images)}))
                }
                Turn::Assistant { parts, results } => {
                    input.extend(parts.iter().filter_map(item));
                    input.extend(results.iter().map(|result| {
                        json!({"type": "function_call_output", "call_id": result.id, "output": content(&result.content.text, result.content.images)})
                    }));
                }
            }
        }
        body["input"] = input.into();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Assembler::default())
    }
}

fn content(text: &str, images: &[Image]) -> Value {
    if images.is_empty() {
        return text.into();
    }
    let images = images.iter().map(|image| json!({"type": "input_image", "image_url": image.url()}));
    [json!({"type": "input_text", "text": text})].into_iter().chain(images).collect()
}

fn item(part: &Part) -> Option<Value> {
    Some(match &part.block.kind {
        BlockKind::Text => {
            let content = json!([{"type": "output_text", "text": part.block.text}]);
            let mut message = json!({"type": "message", "role": "assistant", "content": content});
            if let Some(phase) = part.opaque {
                message["phase"] = phase.clone();
            }
            message
        }
        BlockKind::Reasoning => part.opaque?.clone(),
        BlockKind::Call { name, .. } => {
            json!({"type": "function_call", "call_id": part.id, "name": name, "arguments": part.block.arguments()})
        }
    })
}

/// Servers differ in which of an item's id and `output_index` they send, so either finds it.
#[derive(Default)]
struct Assembler {
    items: Vec<Item>,
}

struct Item {
    id: String,
    output_index: Option<u64>,
    block: usize,
    done: bool,
}

impl Decoder for Assembler {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Error> {
        if data.trim() == "[DONE]" {
            return Ok(Flow::KeepAlive);
        }
        let event: Value = serde_json::from_str(data)?;
        let (kind, response) = (text(&event["type"]).trim_start_matches("response."), &event["response"]);
        let mut grow = |kind: BlockKind, piece: &str| {
            let block = self.find(&event, &kind, draft).block;
            draft.push(block, piece);
        };
        match kind {
            "output_text.delta" | "refusal.delta" => grow(BlockKind::Text, text(&event["delta"])),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                grow(BlockKind::Reasoning, text(&event["delta"]))
            }
            "reasoning_summary_part.added" if event["summary_index"].as_u64() > Some(0) => {
                grow(BlockKind::Reasoning, "\n\n")
            }
            "function_call_arguments.delta" => grow(unnamed_call(), text(&event["delta"])),
            "output_item.added" | "output_item.done" => self.item(&event, kind == "output_item.done", draft),
            "completed" | "incomplete" => {
                let (usage, number) = (&response["usage"], |value: &Value| value.as_u64().unwrap_or(0));
                draft.usage.input_tokens = number(&usage["input_tokens"]);
                draft.usage.output_tokens = number(&usage["output_tokens"]);
                draft.usage.cache_read_tokens = number(&usage["input_tokens_details"]["cached_tokens"]);
                draft.usage.cache_write_tokens = number(&usage["input_tokens_details"]["cache_write_tokens"]);
                draft.stop = Some(match (kind, text(&response["incomplete_details"]["reason"])) {
                    (_, "content_filter") => Stop::Refused("its content filter stopped the reply".into()),
                    ("completed", "") => Stop::Finished,
                    _ => Stop::CutOff,
                });
                return Ok(Flow::End);
            }
            "failed" => return Err(Error::from_body(None, &json!({"error": response["error"]}).to_string())),
            _ if kind == "error" || !event["error"].is_null() => return Err(Error::from_body(None, data)),
            _ => return Ok(Flow::KeepAlive),
        }
        Ok(Flow::More)
    }
}

fn unnamed_call() -> BlockKind {
    BlockKind::Call { id: String::new(), name: String::new() }
}

impl Assembler {
    fn find(&mut self, event: &Value, kind: &BlockKind, draft: &mut Draft) -> &mut Item {
        let id = event["item_id"].as_str().unwrap_or(text(&event["item"]["id"]));
        let output_index = event["output_index"].as_u64();
        let is_it = |item: &Item| {
            let same_kind =
                std::mem::discriminant(&draft.reply.blocks[item.block].kind) == std::mem::discriminant(kind);
            let same_item = match (item.output_index, output_index) {
                (Some(known), Some(given)) => known == given,
                _ => id.is_empty() || item.id.is_empty() || item.id == id,
            };
            same_kind && same_item && !item.done
        };
        let found =
            self.items.iter().rposition(is_it).filter(|_| event["type"] != "response.output_item.added");
        let place = found.unwrap_or_else(|| {
            self.items.push(Item {
                id: id.to_owned(),
                output_index,
                block: draft.open(kind.clone()),
                done: false,
            });
            self.items.len() - 1
        });
        &mut self.items[place]
    }

    fn item(&mut self, event: &Value, done: bool, draft: &mut Draft) {
        let item = &event["item"];
        let joined = |parts: &Value| {
            parts.as_array().into_iter().flatten().map(|part| text(&part["text"])).collect::<String>()
        };
        let (kind, whole, opaque) = match text(&item["type"]) {
            "message" => (BlockKind::Text, joined(&item["content"]), item["phase"].as_str().map(Value::from)),
            // Without its encrypted content, a replayed item is looked up on the server and not found.
            "reasoning" => {
                let replay = json!({"type": "reasoning", "id": item["id"], "summary": item.get("summary").unwrap_or(&json!([])), "encrypted_content": item["encrypted_content"]});
                (
                    BlockKind::Reasoning,
                    joined(&item["summary"]),
                    Some(replay).filter(|_| !text(&item["encrypted_content"]).is_empty()),
                )
            }
            "function_call" => (unnamed_call(), text(&item["arguments"]).to_owned(), None),
            _ => return,
        };
        let found = self.find(event, &kind, draft);
        found.done = done;
        let index = found.block;
        draft.identify(index, text(&item["call_id"]), text(&item["name"]));
        if done {
            // Whatever did not come as deltas.
            draft.push(index, whole.strip_prefix(&draft.reply.blocks[index].text).unwrap_or_default());
            draft.reply.blocks[index].opaque = opaque;
        }
    }
}
