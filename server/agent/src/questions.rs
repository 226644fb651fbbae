//! The open questions. They are the server's state: every client sees them, and the first answer wins.

use anyhow::{Context, Result, ensure};
use margent_protocol::{
    Answer, ConfirmParams, Decision, Question, QuestionKind, ReviewAction, ReviewAllParams, ReviewParams,
    ReviewState,
};
use margent_workspace::review::{Decided, Review};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::service::Refusal;

pub struct Ask {
    pub question: Question,
    pub review: Option<Review>,
    /// The step that is not taken for many at once, because the user has a warning to read first.
    pub by_itself: Option<ReviewAction>,
}

pub struct Answered {
    pub decision: Decision,
    pub option: Option<String>,
    pub feedback: Option<String>,
    /// Where a review stood when it was answered.
    pub decided: Decided,
}

struct Open {
    session: String,
    ask: Ask,
    reply: oneshot::Sender<Answered>,
}

/// Oldest first.
#[derive(Default)]
pub struct Questions(Mutex<Vec<Open>>);

impl Ask {
    pub fn new(kind: QuestionKind, summary: impl Into<String>) -> Self {
        let question = Question {
            id: crate::random_id(6),
            kind,
            summary: summary.into(),
            detail: None,
            options: Vec::new(),
            change: None,
            item_id: None,
            inline: None,
        };
        Self { question, review: None, by_itself: None }
    }

    pub fn detail(mut self, detail: impl Into<Option<String>>) -> Self {
        self.question.detail = detail.into();
        self.by_itself = self.question.detail.is_some().then_some(ReviewAction::AcceptRest);
        self
    }

    pub fn answer(self, key: char, label: &str, decision: Decision) -> Self {
        self.option(key, label, decision, None)
    }

    pub fn option(mut self, key: char, label: &str, decision: Decision, option: Option<&str>) -> Self {
        self.question.options.push(Answer {
            label: label.into(),
            key: key.into(),
            decision,
            option: option.map(Into::into),
        });
        self
    }

    pub fn as_it_stands(&self) -> Question {
        Question { change: self.review.as_ref().map(Review::change), ..self.question.clone() }
    }
}

impl Answered {
    pub fn allows(&self) -> bool {
        self.decision != Decision::Deny
    }
}

impl Questions {
    pub fn open(&self, session: &str, ask: Ask) -> oneshot::Receiver<Answered> {
        let (reply, answered) = oneshot::channel();
        self.0.lock().push(Open { session: session.to_owned(), ask, reply });
        answered
    }

    pub fn withdraw(&self, id: &str) {
        self.0.lock().retain(|open| open.ask.question.id != id);
    }

    pub fn of(&self, session: &str) -> Vec<Question> {
        self.0
            .lock()
            .iter()
            .filter(|open| open.session == session)
            .map(|open| open.ask.as_it_stands())
            .collect()
    }

    pub fn is_open(&self, id: &str) -> bool {
        self.0.lock().iter().any(|open| open.ask.question.id == id)
    }

    pub fn any(&self, session: &str) -> bool {
        self.0.lock().iter().any(|open| open.session == session)
    }

    /// A late answer is ignored. A malformed one is refused, and the question stays open.
    pub fn answer(&self, params: ConfirmParams) -> Result<()> {
        let mut all = self.0.lock();
        let Some(place) = all.iter().position(|open| open.ask.question.id == params.id) else {
            return Ok(());
        };
        let Ask { question, review, .. } = &all[place].ask;
        let offered =
            params.option.is_none() || question.options.iter().any(|answer| answer.option == params.option);
        ensure!(offered, "This question has no option {:?}.", params.option.unwrap_or_default());
        let decided =
            review.as_ref().map(|review| review.finish(params.hunks.as_deref(), params.content.as_deref()));
        let decided = decided.transpose()?.unwrap_or_default();
        let feedback = params.feedback.filter(|feedback| !feedback.trim().is_empty());
        _ = all.remove(place).reply.send(Answered {
            decision: params.decision,
            option: params.option,
            feedback,
            decided,
        });
        Ok(())
    }

    /// Gives the ids that stay open.
    pub fn review_all(&self, ReviewAllParams { mut ids, accept }: ReviewAllParams) -> Vec<String> {
        let action = Some(if accept { ReviewAction::AcceptRest } else { ReviewAction::RejectRest });
        ids.retain(|id| {
            let found = self.0.lock().iter().find(|open| open.ask.question.id == *id).and_then(
                |Open { ask, .. }| Some((ask.review.as_ref()?.revision(), ask.by_itself == action)),
            );
            found.is_some_and(|(revision, warned)| {
                warned
                    || self
                        .review(&ReviewParams { id: id.clone(), revision, action, ..Default::default() })
                        .is_err()
            })
        });
        ids
    }

    pub fn review(&self, step: &ReviewParams) -> Result<ReviewState> {
        let mut all = self.0.lock();
        let place =
            all.iter().position(|open| open.ask.question.id == step.id).context("This review is over.")?;
        let review = all[place].ask.review.as_mut().context("This question has no change to review.")?;
        if (step.action.is_some() || step.draft.is_some()) && step.revision != review.revision() {
            return Err(Refusal::Stale.into());
        }
        let state = review.step(step)?;
        if state.done {
            let decided = review.finish(None, None)?;
            _ = all.remove(place).reply.send(Answered {
                decision: Decision::Allow,
                option: None,
                feedback: None,
                decided,
            });
        }
        Ok(state)
    }
}
