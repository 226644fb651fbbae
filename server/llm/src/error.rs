//! Why a request failed, and whether to try again.

use std::time::Duration;

use serde_json::Value;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Worth another try, after the wait that the server asked for, if any.
    Transient(Option<Duration>),
    /// The conversation does not fit the window.
    Overflow,
    /// Earlier signed reasoning is no longer accepted.
    StaleReasoning,
    /// The request itself is at fault.
    Rejected,
    Fatal,
}

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceeds the context window",
    "prompt is too long",
    "maximum context length",
    "exceeds the available context size",
    "exceed_context_size",
    "exceeds the maximum number of tokens",
    "exceeded model token limit",
    "exceed context limit",
    "request_too_large",
    "prompt too long",
    "prompt exceeds max length",
    "range of input length should be",
];
const STALE_REASONING: &[&str] = &[
    "different conversation",
    "invalid `signature`",
    "invalid signature",
    "invalid_encrypted_content",
    "blocks in the latest assistant message",
];
const SPENT: &[&str] = &["insufficient_quota", "billing_error", "insufficient balance"];
const PERMANENT: &[&str] =
    &["invalid_request", "authentication_error", "permission_error", "not_found_error", "invalid_prompt"];

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::new(Kind::Transient(None), message)
    }

    /// Reads an error body: an object, an array of one, or plain text. `status` is `None` for an
    /// error inside a stream that began well.
    pub(crate) fn from_body(status: Option<u16>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let outer = json.get(0).unwrap_or(&json);
        let error = outer.get("error").unwrap_or(outer);
        let said = match error.get("message").or(error.get("detail")).unwrap_or(error) {
            Value::String(text) => text.clone(),
            Value::Null => body.trim().to_owned(),
            other => other.to_string(),
        };
        let said = &said[..said.floor_char_boundary(1500)];
        let lower = body.to_lowercase();
        let names = |markers: &[&str]| markers.iter().any(|marker| lower.contains(marker));
        let code = status.or(error["code"]
            .as_u64()
            .and_then(|code| code.try_into().ok())
            .filter(|code| (400..600).contains(code)));
        let (kind, advice) = match code {
            _ if names(OVERFLOW) => (Kind::Overflow, ""),
            Some(413) => (Kind::Overflow, ""),
            _ if names(STALE_REASONING) => (Kind::StaleReasoning, ""),
            _ if names(SPENT) => (Kind::Fatal, " Check the account's balance, or switch with /model."),
            _ if names(&["no user query found"]) => (
                Kind::Fatal,
                " The server dropped the start of the prompt: raise its window (OLLAMA_CONTEXT_LENGTH).",
            ),
            Some(400 | 404) if names(&["v1/responses"]) => {
                (Kind::Fatal, " Set this model's provider to `responses`.")
            }
            Some(401 | 403) => (Kind::Fatal, " Check the API key; `margent doctor` says which one is used."),
            Some(404) => {
                (Kind::Fatal, " Check the model's name and base URL; /model lists the provider's models.")
            }
            Some(300..=399) => {
                (Kind::Fatal, " Redirects are not followed, to keep the key safe: correct the base URL.")
            }
            Some(408 | 409 | 429 | 500..) => (Kind::Transient(None), ""),
            Some(_) => (Kind::Rejected, ""),
            None if names(PERMANENT) => (Kind::Rejected, ""),
            None => (Kind::Transient(None), ""),
        };
        let source = status.map_or("The provider reported an error".into(), |status| {
            format!("The provider answered {status}")
        });
        Self::new(kind, format!("{source}: {}.{advice}", said.trim_end_matches('.')))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::transient(format!("The provider sent an event that cannot be read: {error}."))
    }
}
