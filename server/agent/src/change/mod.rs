//! The one road for every file change: propose, review, merge with the live text, checkpoint, apply.

mod batch;
mod decide;
pub mod land;
pub mod preview;
mod report;
pub mod revert;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use margent_protocol::{ChangeOp, Decision, QuestionKind};
use margent_workspace::diff;
use margent_workspace::live::{Like, Live};
use margent_workspace::review::Review;
use margent_workspace::seen::Belief;

pub use self::batch::{Batch, propose};
pub use self::decide::CONFLICT;
pub use self::land::{Landed, Landing};
use crate::mask::MASK;
use crate::questions::Ask;
use crate::turn::Turn;

/// What is to become of one file.
#[derive(Clone)]
pub struct Proposal {
    pub live: Live,
    /// `None` is no file.
    pub text: Option<Arc<str>>,
    /// Where it moves.
    pub to: Option<PathBuf>,
    /// For a new file, what it takes its line endings from.
    pub like: Option<Like>,
}

impl Proposal {
    pub fn unchanged(live: Live) -> Self {
        Self { text: live.exists().then(|| live.text.clone()), live, to: None, like: None }
    }

    pub fn with_text(self, text: &str) -> Self {
        Self { text: Some(text.into()), ..self }
    }

    pub fn is_unchanged(&self) -> bool {
        let same_text = self.text == self.live.exists().then(|| self.live.text.clone());
        same_text && self.to.is_none() && !self.live.differs_in_form(self.like.as_ref())
    }

    /// Where the file will be.
    pub fn place(&self) -> &Path {
        self.to.as_deref().unwrap_or(&self.live.path)
    }

    pub fn draft(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// A question that reviews it. The caller adds the other answers.
    pub fn review(&self, turn: &Turn) -> Ask {
        let (verb, op) = match self {
            Self { to: Some(_), .. } => ("Move", ChangeOp::Move),
            Self { text: None, .. } => ("Delete", ChangeOp::Delete),
            Self { live, .. } if live.exists() => ("Edit", ChangeOp::Modify),
            _ => ("Create", ChangeOp::Create),
        };
        let label = |path| turn.workspace().label(path);
        let mut review = Review::new(label(self.place()), op, self.live.text.clone(), self.draft().into());
        review.from = self.to.as_ref().map(|_| label(&self.live.path));
        ask_about(verb, review)
    }
}

pub fn ask_about(verb: &str, review: Review) -> Ask {
    let name = |path| crate::one_line(path, 200);
    let from = review.from.as_deref().map(|from| format!("{} to ", name(from))).unwrap_or_default();
    let hunks = review.undecided();
    let stat = if hunks.is_empty() { String::new() } else { format!(" ({})", diff::stat(&hunks)) };
    let summary = format!("{verb} {from}{}{stat}", name(&review.path));
    let ask = Ask::new(QuestionKind::Edit, summary).answer('y', "Accept file", Decision::Allow);
    Ask { review: Some(review), ..ask }
}

/// What the model takes a file to hold, if that is not its live text.
pub fn belief(turn: &Turn, live: &Live) -> Option<Arc<str>> {
    match turn.session.conversation.lock().seen.belief(&live.path, &live.text) {
        Belief::Earlier(text) => Some(text),
        _ => None,
    }
}

/// Whether a text would be taken for one with a hidden key, and so could not be restored.
pub fn looks_masked(text: &str) -> bool {
    text.contains(MASK)
}

fn check(live: &Live, text: &str) -> Result<()> {
    ensure!(
        text.matches(MASK).count() <= live.text.matches(MASK).count(),
        "the text has the mask `[key …{MASK}` where a key belongs; leave that line as it is"
    );
    live.can_hold(text)
}
