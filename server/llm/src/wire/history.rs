//! History as any wire can take it: nothing blank, one result a call, and call ids that are valid
//! and unique.

use std::borrow::Cow;
use std::collections::HashSet;

use super::Context;
use crate::preset::{CallIds, Wire};
use crate::{Block, BlockKind, Content, Image, Message, Reply, ToolOutput};

const NO_RESULT: &str = "Margent stopped before this call's result was stored, so its outcome is unknown.";

pub enum Turn<'a> {
    User(Shown<'a>),
    Assistant { parts: Vec<Part<'a>>, results: Vec<CallResult<'a>> },
}

pub struct Part<'a> {
    pub block: &'a Block,
    /// Absent if another model wrote the block.
    pub opaque: Option<&'a serde_json::Value>,
    pub own: bool,
    /// A call's id on this wire.
    pub id: String,
}

pub struct CallResult<'a> {
    pub id: String,
    pub content: Shown<'a>,
    pub is_error: bool,
}

pub struct Shown<'a> {
    pub text: Cow<'a, str>,
    pub images: &'a [Image],
}

fn shown<'a>(context: &Context, Content { text, images }: &'a Content) -> Shown<'a> {
    if !images.is_empty() && !context.may_send("images") {
        return Shown { text: format!("{text}\n[The provider refused the image.]").into(), images: &[] };
    }
    Shown { text: if text.trim().is_empty() { "(no output)" } else { text }.into(), images }
}

pub fn turns<'a>(context: &'a Context) -> impl Iterator<Item = Turn<'a>> {
    let mut used = HashSet::new();
    context.request.messages.iter().filter_map(move |message| match message {
        Message::User(content) => Some(Turn::User(shown(context, content))),
        Message::Assistant(reply, results) => assistant(context, reply, results, &mut used),
    })
}

fn assistant<'a>(
    context: &Context,
    reply: &'a Reply,
    outputs: &'a [Option<ToolOutput>],
    used: &mut HashSet<String>,
) -> Option<Turn<'a>> {
    let own = reply.origin == context.origin;
    let (mut parts, mut results) = (Vec::new(), Vec::new());
    for block in &reply.blocks {
        let mut part = Part { block, opaque: block.opaque.as_ref().filter(|_| own), own, id: String::new() };
        match &block.kind {
            BlockKind::Text if block.text.trim().is_empty() => continue,
            BlockKind::Text | BlockKind::Reasoning => {}
            BlockKind::Call { id, .. } => {
                part.id = wire_id(context, id, own, used);
                let output = outputs.get(results.len()).and_then(Option::as_ref);
                results.push(CallResult {
                    id: part.id.clone(),
                    content: output.map_or(Shown { text: NO_RESULT.into(), images: &[] }, |output| {
                        shown(context, &output.content)
                    }),
                    is_error: output.is_none_or(|output| output.is_error),
                });
            }
        }
        parts.push(part);
    }
    parts
        .iter()
        .any(|part| part.block.kind != BlockKind::Reasoning)
        .then_some(Turn::Assistant { parts, results })
}

/// The provider's own id where it will do; else one that depends only on what came before.
fn wire_id(context: &Context, id: &str, own: bool, used: &mut HashSet<String>) -> String {
    let portable =
        id.len() <= 40 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let valid = match context.quirks.call_ids {
        CallIds::NineAlphanumeric => id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        CallIds::Any => !id.is_empty() && (portable || own && context.quirks.wire != Wire::Anthropic),
    };
    let made_up = (used.len()..).map(|number| format!("m{number:08}"));
    let chosen = valid.then(|| id.to_owned()).into_iter().chain(made_up).find(|id| !used.contains(id));
    let chosen = chosen.expect("the ids never run out");
    used.insert(chosen.clone());
    chosen
}
