//! Sessions, prompts and settings.

use crate::SessionEvent;

names! {
    /// What the agent may do without asking.
    #[derive(Default)]
    pub enum Mode {
        /// Every edit and command asks.
        #[default]
        Ask,
        /// Read only: the agent investigates and proposes.
        Plan,
        /// Edits in the workspace pass; commands ask.
        Edits,
        /// Edits in the workspace and confined commands pass.
        Sandbox,
        /// Edits and commands pass, except what a rule denies.
        Off,
    }

    pub enum TaskStatus {
        Pending,
        Active,
        Done,
    }

    /// How hard the model reasons.
    pub enum Effort {
        /// The provider's own default.
        Default,
        None,
        Minimal,
        Low,
        Medium,
        High,
        Xhigh,
        Max,
    }
}

wire! {
    pub struct SessionRef {
        pub session_id: String,
    }

    /// A session, ready to draw.
    pub struct Opened {
        pub session_id: String,
        pub events: Vec<SessionEvent>,
        /// Pass this to `agent/history`. Absent when nothing is earlier.
        pub before: Option<u64>,
        /// The last live event that `events` and `status` cover.
        pub seq: u64,
        pub status: Status,
    }

    #[derive(Default)]
    pub struct ResumeParams {
        /// An id or a unique prefix of one; the newest session by default.
        pub session_id: Option<String>,
    }

    pub struct HistoryParams {
        pub session_id: String,
        pub before: u64,
    }

    pub struct Page {
        pub events: Vec<SessionEvent>,
        /// Absent when nothing is earlier.
        pub before: Option<u64>,
    }

    #[derive(Default)]
    pub struct ListSessionsParams {
        /// Only sessions whose title or messages hold this text, in any case.
        pub query: Option<String>,
        /// 100 by default.
        pub limit: Option<usize>,
    }

    pub struct SessionList {
        pub sessions: Vec<SessionInfo>,
    }

    pub struct SessionInfo {
        pub session_id: String,
        pub title: String,
        /// Milliseconds since 1970.
        pub updated_at: u64,
    }

    #[derive(Default)]
    pub struct PromptParams {
        pub session_id: String,
        /// What the user typed, and nothing else: the server reads commands and mentions in it.
        pub text: String,
        pub attachments: Option<Vec<Attachment>>,
        /// Where the user is in the editor.
        pub cursor: Option<Cursor>,
        /// Makes this an inline edit of these lines: `text` says what to change, the model is asked
        /// once, and its change is reviewed in every mode. It is refused during a turn.
        pub edit: Option<Lines>,
    }

    pub struct Cursor {
        /// Absolute, or relative to the workspace.
        pub path: String,
        /// From 1.
        pub line: usize,
        pub selection: Option<Selection>,
    }

    pub struct Selection {
        /// From 1.
        pub start_line: usize,
        pub end_line: usize,
        /// The server keeps the first 2 KiB, so a client need send little more.
        pub text: String,
    }

    pub struct Lines {
        /// Absolute, or relative to the workspace.
        pub path: String,
        /// From 1.
        pub start_line: usize,
        /// The last one.
        pub end_line: usize,
    }

    /// A selection, piped input or image. It is never parsed. Give `text` or `data`.
    #[derive(Default)]
    pub struct Attachment {
        /// The file that it came from.
        pub path: Option<String>,
        /// A selection's first line, from 1.
        pub start_line: Option<usize>,
        /// A selection's last line.
        pub end_line: Option<usize>,
        pub text: Option<String>,
        /// A PNG, JPEG, GIF or WebP image in base64.
        pub data: Option<String>,
    }

    pub struct Unqueued {
        /// Absent when nothing was queued.
        pub text: Option<String>,
        pub attachments: Option<Vec<Attachment>>,
    }

    #[derive(Default)]
    pub struct ConfigureParams {
        pub session_id: String,
        pub model: Option<String>,
        pub mode: Option<Mode>,
        pub effort: Option<Effort>,
    }

    /// What a status line shows.
    #[derive(Default)]
    pub struct Status {
        /// Absent before the first message.
        pub title: Option<String>,
        /// Absent when no model is configured.
        pub model: Option<String>,
        pub mode: Mode,
        pub effort: Option<Effort>,
        /// What the running turn is doing, in a word or two. Absent when idle.
        pub activity: Option<String>,
        /// The session's totals.
        pub usage: Usage,
        pub context_tokens: u64,
        pub context_window: u64,
        /// Context used, tokens, cache hits and cost as one line. Empty before the first reply.
        pub usage_summary: String,
        /// The list that the model keeps of its work.
        pub tasks: Vec<Task>,
    }

    pub struct Task {
        /// One line of plain text.
        pub text: String,
        pub status: TaskStatus,
    }

    #[derive(Copy, Default)]
    pub struct Usage {
        /// The whole prompt, cached parts included.
        pub input_tokens: u64,
        pub output_tokens: u64,
        pub cache_read_tokens: u64,
        pub cache_write_tokens: u64,
        /// In US dollars, where a price is known.
        pub cost: Option<f64>,
    }

    pub struct ModelList {
        pub models: Vec<ModelInfo>,
        /// Why the provider's own list is missing.
        pub warning: Option<String>,
    }

    pub struct ModelInfo {
        /// What `agent/configure` takes.
        pub name: String,
        pub provider: String,
        pub current: bool,
    }

    pub struct CompleteParams {
        /// The input up to the cursor.
        pub text: String,
    }

    pub struct Completions {
        /// The end of the text, which an item replaces.
        pub prefix: String,
        /// Filtered, best first.
        pub items: Vec<Completion>,
    }

    pub struct Completion {
        pub text: String,
        /// What a command takes after its name, if anything.
        pub argument: Option<String>,
        pub detail: Option<String>,
    }

    pub struct Inputs {
        /// Newest first.
        pub inputs: Vec<String>,
    }

    pub struct ServerInfo {
        pub version: String,
        /// The workspace's real path.
        pub workspace: String,
        /// Where the user's `config.yaml` is, or would be.
        pub config_path: String,
        /// The default model. Absent when none is configured.
        pub model: Option<String>,
        pub checks: Vec<Check>,
        pub presets: Vec<PresetInfo>,
    }

    /// One finding about the set-up.
    pub struct Check {
        pub name: String,
        pub level: crate::Level,
        /// The finding, and what to do about a bad one.
        pub message: String,
    }

    /// A provider that `AGENT_PROVIDER` can name.
    pub struct PresetInfo {
        pub name: String,
        pub label: String,
        pub base_url: String,
        /// Absent when it needs no key.
        pub key_variable: Option<String>,
        pub default_model: Option<String>,
    }
}

impl Mode {
    pub const ALL: [Self; 5] = [Self::Ask, Self::Plan, Self::Edits, Self::Sandbox, Self::Off];

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Ask => "every edit and command asks",
            Self::Plan => "the agent only reads, and proposes a plan",
            Self::Edits => "edits in the workspace pass, and commands ask",
            Self::Sandbox => "edits in the workspace pass, and so do confined commands",
            Self::Off => "edits and commands pass, except what a rule denies",
        }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
    }
}
