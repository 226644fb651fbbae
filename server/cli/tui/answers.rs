//! What each key does at a question.

use std::time::Instant;

use anyhow::Result;
use margent_protocol::{ConfirmParams, Decision, Level, ReviewAction, ReviewAllParams, ReviewParams, Side};
use ratatui::crossterm::event::KeyCode::{self, *};

use super::app::{App, Focus};
use super::keys::step_round;

impl App {
    pub async fn in_question(&mut self, key: KeyCode) -> Result<()> {
        let (open, asked) = (self.questions.len(), &mut self.questions[self.current]);
        match (key, self.focus.clone()) {
            (Enter, Focus::Held(held, _)) => self.act_on(held).await?,

            (Char('+' | '=' | '-') | Up | Down, Focus::Held(held @ ('+' | '=' | '-'), _)) => {
                self.act_on(held).await?;
                if self.focus == Focus::Question {
                    Box::pin(self.in_question(key)).await?;
                }
            }
            (Char(next), Focus::Held(held, _)) => {
                self.begin_reason(false, &format!("{held}{next}"));
            }
            (_, Focus::Held(..)) => self.focus = Focus::Question,
            (Char('/'), _) => self.act_on('/').await?,
            (Char(way @ ('[' | ']')), _) => self.current = step_round(self.current, way == '[', open),
            (Char('?'), _) => asked.all_keys ^= true,
            (Char(letter), _) if letter != ' ' => {
                let lasting = asked.answer(letter).is_some_and(|answer| answer.decision == Decision::Always);
                self.focus = Focus::Held(letter, (!lasting).then(Instant::now));
            }
            (Down, _) if asked.current().is_some() => asked.go_to(asked.hunk + 1),
            (Up, _) if asked.current().is_some() => asked.go_to(asked.hunk.saturating_sub(1)),
            (Down | Up, _) => _ = asked.scroll(if key == Up { -1 } else { 1 }),
            _ => {}
        }
        Ok(())
    }

    pub async fn act_on(&mut self, key: char) -> Result<()> {
        self.focus = Focus::Question;
        let asked = &self.questions[self.current];
        let (on_hunk, is_edit) = (asked.current().is_some(), asked.question.change.is_some());
        match (key, asked.answer(key).cloned()) {
            (_, Some(answer)) if answer.decision == Decision::Deny && answer.option.is_none() => {
                self.refuse(None).await?
            }
            (_, Some(answer)) => self.confirm(answer.decision, answer.option, None).await?,
            ('f' | 'c', _) if key == 'f' || on_hunk => {
                self.begin_reason(key == 'c', "");
            }
            ('+' | '=', _) if on_hunk => self.step(ReviewAction::Accept, None).await?,
            ('-', _) if on_hunk => self.step(ReviewAction::Reject, None).await?,
            ('u', _) if is_edit => self.step(ReviewAction::Undo, None).await?,
            ('Y' | 'N', _) if is_edit && self.questions.len() > 1 => self.decide_all(key == 'Y').await?,
            ('/', _) => {
                self.composer.insert("/");
                self.focus = Focus::Composer;
            }
            _ => self.begin_reason(false, &key.to_string()),
        }
        Ok(())
    }

    async fn decide_all(&mut self, accept: bool) -> Result<()> {
        let edits =
            self.questions.iter().map(|asked| &asked.question).filter(|question| question.change.is_some());
        let ids: Vec<_> = edits.map(|question| question.id.clone()).collect();
        let left = self.service.review_all(ReviewAllParams { ids: ids.clone(), accept }).await?.left;
        ids.iter().filter(|id| !left.contains(id)).for_each(|id| self.close(id));
        if !left.is_empty() {
            self.transcript.say(Level::Warning, "A change with a warning is only decided by itself.");
        }
        Ok(())
    }

    /// Words typed at a question are its answer: no, and what to do instead.
    fn begin_reason(&mut self, about_hunk: bool, start: &str) {
        self.focus = Focus::Reason { about_hunk, draft: self.composer.text() };
        self.composer.set(start);
    }

    pub fn end_reason(&mut self) -> String {
        let reason = self.composer.text();
        if let Focus::Reason { draft, .. } = std::mem::replace(&mut self.focus, Focus::Question) {
            self.composer.set(&draft);
        }
        reason
    }

    /// The hunks that were accepted stay so.
    pub async fn refuse(&mut self, reason: Option<String>) -> Result<()> {
        match self.questions[self.current].question.change.as_ref().is_some_and(|change| change.accepted > 0)
        {
            true => self.step(ReviewAction::RejectRest, reason).await,
            false => self.confirm(Decision::Deny, None, reason).await,
        }
    }

    async fn confirm(
        &mut self,
        decision: Decision,
        option: Option<String>,
        feedback: Option<String>,
    ) -> Result<()> {
        let id = self.questions[self.current].question.id.clone();
        self.service.confirm(ConfirmParams::new(id.clone(), decision, option, feedback)).await?;
        self.close(&id);
        Ok(())
    }

    pub async fn step(&mut self, action: ReviewAction, comment: Option<String>) -> Result<()> {
        let asked = &mut self.questions[self.current];
        let (side, line) = match asked.current() {
            Some(hunk) if hunk.after_lines == 0 => (Some(Side::Before), Some(hunk.before_start)),
            hunk => (None, hunk.map(|hunk| hunk.after_start)),
        };
        let (id, revision) =
            (asked.question.id.clone(), asked.question.change.as_ref().map_or(0, |change| change.revision));
        let params = ReviewParams {
            id: id.clone(),
            revision,
            action: Some(action),
            side,
            line,
            comment,
            ..Default::default()
        };
        let state = self.service.review(params).await?;
        asked.question.change = Some(state.change);
        asked.go_to(asked.hunk);
        if state.done {
            self.close(&id);
        } else if action == ReviewAction::Comment {
            self.hint = Some("The model will get your comment on this hunk");
        }
        Ok(())
    }
}
