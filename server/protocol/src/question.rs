//! Questions to the user, and the review of a proposed change.

names! {
    pub enum QuestionKind {
        Edit,
        Command,
        Tool,
        Trust,
        Choice,
        Continue,
    }

    pub enum Decision {
        Allow,
        Always,
        Deny,
    }

    pub enum ChangeOp {
        Create,
        Modify,
        Delete,
        /// The file moves here from `from`. It may have no hunks.
        Move,
    }

    pub enum Side {
        Before,
        After,
    }

    pub enum ReviewAction {
        /// Accepts the hunk at `line`, or the selected lines.
        Accept,
        /// Rejects the hunk at `line`, or the selected lines.
        Reject,
        /// Accepts all that is undecided, and finishes.
        AcceptRest,
        /// Rejects all that is undecided, and finishes. What was accepted is applied.
        RejectRest,
        /// Attaches `comment` to the hunk at `line` without deciding it.
        Comment,
        /// Takes back the last `accept` or `reject`.
        Undo,
    }
}

wire! {
    pub struct Question {
        /// The same when the question is offered again after a crash.
        pub id: String,
        pub kind: QuestionKind,
        /// The item of the tool call that asks, if one does. A sub-agent's is in no transcript.
        pub item_id: Option<String>,
        /// One line of plain text.
        pub summary: String,
        /// Plain text to show in full before the user answers: the command, or a warning.
        pub detail: Option<String>,
        /// The answers to offer, in order. None is a default. A denial may also carry feedback.
        pub options: Vec<Answer>,
        pub change: Option<Change>,
        /// It comes from an inline edit, so the user expects it in the file's own window.
        pub inline: Option<bool>,
    }

    /// One answer. Send its `decision` and `option` back in `agent/confirm`.
    pub struct Answer {
        pub label: String,
        /// A letter or digit that no other answer has, for clients that answer by key. Never `f`.
        pub key: String,
        pub decision: Decision,
        pub option: Option<String>,
    }

    /// A change to one file. Its texts have LF line endings and no BOM.
    pub struct Change {
        /// Relative to the workspace when inside it, else absolute.
        pub path: String,
        pub op: ChangeOp,
        /// Where a moved file is now.
        pub from: Option<String>,
        /// The file's text, with the hunks accepted so far.
        pub before: String,
        /// The draft: the proposal without the hunks rejected so far, with the user's edits.
        pub after: String,
        /// The undecided hunks.
        pub hunks: Vec<Hunk>,
        /// The words that differ within those hunks, in order, where lines are alike enough for that to help.
        pub words: Vec<Words>,
        pub revision: u64,
        /// How many hunks, or parts of one, were accepted.
        pub accepted: usize,
        pub rejected: usize,
    }

    /// Lines count from 0. A side with no lines starts at the line that follows the gap.
    #[derive(Copy)]
    pub struct Hunk {
        pub before_start: usize,
        pub before_lines: usize,
        pub after_start: usize,
        pub after_lines: usize,
    }

    /// Part of one line.
    #[derive(Copy)]
    pub struct Words {
        pub side: Side,
        /// From 0.
        pub line: usize,
        /// In UTF-8 bytes from the start of the line.
        pub start: usize,
        pub end: usize,
    }

    pub struct ConfirmParams {
        pub id: String,
        /// For an edit, `deny` writes nothing, whatever was accepted before.
        pub decision: Decision,
        pub option: Option<String>,
        /// The undecided hunks to accept, by index from 0.
        pub hunks: Option<Vec<usize>>,
        /// The final text. With neither this nor `hunks`, the draft is taken as it stands.
        pub content: Option<String>,
        /// The user's reason, which the model hears.
        pub feedback: Option<String>,
    }

    /// With neither `draft` nor `action` this only reads the review, at any revision.
    #[derive(Default)]
    pub struct ReviewParams {
        pub id: String,
        pub revision: u64,
        /// The draft's text, if the user edited it. It is taken before the action.
        pub draft: Option<String>,
        pub action: Option<ReviewAction>,
        /// Which text `line` counts in; `after` by default.
        pub side: Option<Side>,
        /// The cursor's line, or a selection's first, from 0.
        pub line: Option<usize>,
        /// A selection's last line. Without it the whole hunk is decided.
        pub last_line: Option<usize>,
        /// The user's reason for this step, which the model hears.
        pub comment: Option<String>,
    }

    pub struct ReviewAllParams {
        /// The edit questions that the user can see. Send edited drafts with `agent/review` first.
        pub ids: Vec<String>,
        /// Accept what is undecided in each, or else reject it.
        pub accept: bool,
    }

    pub struct ReviewedAll {
        /// Still open: a change with a warning is only ever made by itself.
        pub left: Vec<String>,
    }

    pub struct ReviewState {
        pub change: Change,
        /// What this step did to `change.before`, last first, so that each applies as it stands.
        pub before_edits: Vec<LineEdit>,
        /// What this step's action did to the draft, last first.
        pub after_edits: Vec<LineEdit>,
        /// The step answered the question: it was `accept_rest` or `reject_rest`, or decided the
        /// last hunk of an unedited proposal.
        pub done: bool,
    }

    /// Replaces lines `start` up to but not including `end`, from 0.
    pub struct LineEdit {
        pub start: usize,
        pub end: usize,
        /// Whole lines with their LFs; only a text's last line can lack one.
        pub text: String,
    }
}

impl ConfirmParams {
    /// An answer that takes a review as it stands.
    pub fn new(id: String, decision: Decision, option: Option<String>, feedback: Option<String>) -> Self {
        Self { id, decision, option, feedback, hunks: None, content: None }
    }
}
