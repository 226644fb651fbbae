//! What a session's log holds. Released builds wrote these, so a change must still read them.

use margent_llm::{Content, Image, Reply};
use margent_protocol::{Effort, Event, FinalReason, Mode, Task, ToolResult, Usage};
use margent_workspace::seen::Sighting;
use serde::{Deserialize, Serialize};

use super::checkpoint::{Checkpoint, Packed};
use crate::gate::Grant;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Setup(Setup),
    User(User),
    /// Something for the model alone. `situation` is the date and mode, if it gives them.
    Note {
        text: String,
        situation: Option<String>,
    },
    /// Block `n` of the reply is transcript item `{item}.{n}`.
    Assistant {
        item: String,
        reply: Reply,
        usage: Usage,
    },
    /// A call is waiting for the user, so it has done nothing yet.
    Asked {
        item: String,
    },
    Answered {
        item: String,
    },
    Result(CallResult),
    /// Written before the file is.
    Checkpoint(Checkpoint<Packed>),
    /// A message is waiting for the model's next step.
    Queued {
        typed: String,
    },
    /// A notice or error worth seeing again.
    Shown {
        item: String,
        event: Event,
    },
    /// The history becomes `summary`, then `pinned`, then its last `keep` messages.
    Compaction {
        summary: String,
        pinned: Vec<Content>,
        keep: usize,
        situation: String,
    },
    /// The provider no longer accepts the signed reasoning so far.
    Unsign,
    /// The session is again as it was after record `to`. `from` is where `/redo` returns to.
    Jump {
        to: u64,
        from: Option<u64>,
    },
    /// Unlike the rest, this is not taken back by a jump.
    Prefs(Prefs),
    End {
        reason: FinalReason,
    },
}

/// Freezes the system prompt, until the tools change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub system: String,
    /// A hash of their specifications.
    pub tools: u64,
    /// Our estimate for both.
    pub tokens: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct User {
    pub item: String,
    pub typed: String,
    pub attachments: Vec<String>,
    /// What the model gets. Blank for a `!command`, whose result speaks for it.
    pub content: Content,
    pub situation: Option<String>,
    /// It joined a turn rather than starting one.
    pub steering: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Sighting>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallResult {
    pub item: String,
    pub result: ToolResult,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Sighting>,
}

/// The user's choices for one session, and its totals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prefs {
    pub title: String,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    /// The mode that `/go` returns to.
    pub mode_before_plan: Option<Mode>,
    pub effort: Option<Effort>,
    pub grants: Vec<Grant>,
    pub usage: Usage,
    pub context_tokens: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Task>,
}

pub fn block_item(item: &str, block: usize) -> String {
    format!("{item}.{block}")
}
