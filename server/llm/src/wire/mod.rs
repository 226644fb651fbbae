//! The three request and stream formats, and what they share.

mod anthropic;
mod chat;
mod history;
mod responses;
mod sse;

use serde_json::Value;

pub(crate) use self::sse::read;
use crate::preset::{CallIds, MaxTokensField, Quirks, ReasoningField, Wire};
use crate::{Draft, Endpoint, Error, Request};

pub(crate) struct Context<'a> {
    pub request: &'a Request<'a>,
    pub endpoint: &'a Endpoint,
    pub model: &'a str,
    pub quirks: &'a Quirks,
    pub origin: &'a str,
}

pub(crate) trait Format: Sync {
    fn path(&self) -> &'static str;
    /// The same history must always give the same bytes, or prompt caches and signatures break.
    fn encode(&self, context: &Context) -> Value;
    fn decoder(&self) -> Box<dyn Decoder>;
}

pub(crate) trait Decoder: Send {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Error>;
}

#[derive(PartialEq)]
pub(crate) enum Flow {
    More,
    KeepAlive,
    End,
}

pub(crate) fn format(wire: Wire) -> &'static dyn Format {
    match wire {
        Wire::Openai => &chat::Chat,
        Wire::Responses => &responses::Responses,
        Wire::Anthropic => &anthropic::Anthropic,
    }
}

impl Context<'_> {
    fn max_output_tokens(&self) -> Option<u64> {
        self.request.max_output_tokens.or(self.endpoint.max_output_tokens)
    }

    fn may_send(&self, part: &str) -> bool {
        !self.quirks.refused.contains(&part)
    }
}

/// Learns from a refusal that names a part of the request which we can do without or spell
/// another way. Each lesson is taken once; false means that there was none.
pub(crate) fn adapt(quirks: &mut Quirks, refusal: &str) -> bool {
    let refusal = refusal.to_lowercase();
    let lessons: &[(&str, &[&str])] = match quirks.wire {
        Wire::Openai => &[
            ("token_limit", &["max_tokens", "max_completion_tokens"]),
            ("prompt_cache_key", &["prompt_cache_key"]),
            ("stream_options", &["stream_options"]),
            ("reasoning", &["reasoning_content", "'reasoning'", "\"reasoning\"", ".reasoning"]),
            ("call_ids", &["length of 9"]),
        ],
        Wire::Responses => &[
            ("prompt_cache_key", &["prompt_cache_key"]),
            ("summary", &["reasoning.summary", "reasoning summaries"]),
            ("include", &["encrypted content is not supported"]),
        ],
        Wire::Anthropic => &[
            ("adaptive", &["adaptive", "thinking.type", "output_config", "effort"]),
            ("cache", &["cache_control"]),
        ],
    };
    let applies = |(lesson, markers): &&(&str, &[&str])| {
        !quirks.refused.contains(lesson) && markers.iter().any(|marker| refusal.contains(marker))
    };
    let images: (&str, &[&str]) = ("images", &["image", "multimodal", "vision"]);
    let Some(&(lesson, _)) = lessons.iter().chain([&images]).find(applies) else { return false };
    quirks.refused.push(lesson);
    match lesson {
        "token_limit" if quirks.max_tokens_field == MaxTokensField::MaxTokens => {
            quirks.max_tokens_field = MaxTokensField::MaxCompletionTokens;
        }
        "token_limit" => quirks.max_tokens_field = MaxTokensField::MaxTokens,
        "reasoning"
            if ["missing", "must be passed", "required"].iter().any(|word| refusal.contains(word)) =>
        {
            (quirks.reasoning_field, quirks.reasoning_filler) =
                (ReasoningField::ReasoningContent, Some(" ".into()));
        }
        "reasoning" => quirks.reasoning_field = ReasoningField::Off,
        "call_ids" => quirks.call_ids = CallIds::NineAlphanumeric,
        _ => {}
    }
    true
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
