//! The one notification, `agent/event`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Decision, Empty, Question, Status, Usage};

/// Events with the same `itemId` draw one item of the transcript; an unknown id starts a new one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    /// The user's message. A queued one is later removed, and sent again once the model has it.
    UserMessage(UserMessage),
    /// Markdown to append. Neighbours are joined: about 30 events a second, the first at once.
    TextDelta(Delta),
    /// The model's reasoning, to append and show folded.
    ReasoningDelta(Delta),
    /// The model began a tool call.
    ToolUseStart(ToolUse),
    /// More of a call's arguments arrived.
    ToolUseDelta(ToolDelta),
    /// The change that a call is still writing, to show under its line. Each replaces the last,
    /// and `tool_use_end` ends them.
    ChangePreview(Preview),
    /// The call's arguments are complete.
    ToolUseEnd(ToolUse),
    /// Live output to append, until `tool_result` replaces it.
    ToolOutput(ToolDelta),
    /// The call ended.
    ToolResult(ToolResult),
    /// A question opened. Several can be open at once. It has no `itemId`.
    ConfirmRequest(Question),
    /// A question closed, by an answer from any client or a cancel.
    ConfirmResolved(Resolved),
    /// One reply of the model ended, with what it used.
    MessageEnd(Usage),
    /// Remove the item: a retry took it back, or it left the queue.
    ItemRemoved(Empty),
    /// A word from Margent itself.
    Notice(Notice),
    /// Something failed.
    Error(Failure),
    /// The status line changed.
    Status(Status),
    /// Draw this session afresh with `agent/resumeSession`. It may be the same one.
    SessionChanged(crate::SessionRef),
    /// The user typed `/exit`: close the chat.
    Exit(Empty),
    /// The turn ended.
    Final(Final),
}

names! {
    pub enum Level {
        Info,
        Warning,
        Error,
    }

    pub enum ToolStatus {
        Ok,
        Error,
        /// The user, the mode or a rule said no.
        Refused,
        Cancelled,
    }

    pub enum FinalReason {
        Done,
        Cancelled,
        Error,
        MaxRounds,
    }
}

wire! {
    pub struct SessionEvent {
        pub session_id: String,
        /// Rises by one with each live event of the session in this server; 0 in a replay.
        pub seq: u64,
        pub item_id: Option<String>,
        #[serde(flatten)]
        pub event: Event,
    }

    pub struct UserMessage {
        pub text: String,
        /// A label for each attachment.
        pub attachments: Vec<String>,
        pub queued: bool,
    }

    pub struct Delta {
        pub text: String,
    }

    pub struct ToolUse {
        pub id: String,
        pub name: String,
        /// The item's one line, in plain text.
        pub summary: String,
        /// The arguments, once complete and valid JSON.
        pub input: Option<serde_json::Value>,
    }

    pub struct ToolDelta {
        pub id: String,
        pub name: String,
        pub text: String,
    }

    pub struct Preview {
        pub id: String,
        /// The item's one line, in plain text.
        pub summary: String,
        /// The last 60 lines of a unified diff.
        pub diff: String,
    }

    pub struct ToolResult {
        pub id: String,
        pub name: String,
        /// The item's one line, in plain text.
        pub summary: String,
        pub status: ToolStatus,
        /// The status is not `ok`.
        pub is_error: bool,
        /// What the model was told, in plain text.
        pub output: String,
        /// A unified diff of what was applied. Show it in place of `output`.
        pub diff: Option<String>,
        pub location: Option<Location>,
    }

    /// A place to jump to.
    pub struct Location {
        /// Relative to the workspace when inside it, else absolute.
        pub path: String,
        /// From 1.
        pub line: usize,
    }

    pub struct Resolved {
        pub id: String,
        /// Absent when the question was withdrawn.
        pub decision: Option<Decision>,
    }

    pub struct Notice {
        pub level: Level,
        /// Plain text, which may have several lines.
        pub message: String,
        pub action: Option<Action>,
    }

    /// A next step to offer on one key or button.
    pub struct Action {
        pub label: String,
        /// The text to send as a prompt.
        pub prompt: String,
    }

    pub struct Failure {
        /// The cause and what to do, in plain text.
        pub message: String,
    }

    pub struct Final {
        pub reason: FinalReason,
    }
}

impl Event {
    pub fn notice(level: Level, message: impl Into<String>) -> Self {
        Self::Notice(Notice { level, message: message.into(), action: None })
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::Error(Failure { message: message.into() })
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::TextDelta(Delta { text: text.into() })
    }
}
