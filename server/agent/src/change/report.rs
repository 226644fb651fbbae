//! Telling the model exactly what the user kept.

use std::collections::BTreeSet;
use std::path::Path;

use margent_protocol::{Location, ToolStatus};
use margent_workspace::anchor::Listing;
use margent_workspace::diff::{self, Hunk};
use margent_workspace::live::Live;
use margent_workspace::output::bounded;
use margent_workspace::review::Comment;
use margent_workspace::seen::Sighting;
use margent_workspace::verdict::{Fate, Verdict};
use margent_workspace::{clip, count};

use super::{Landed, Proposal};
use crate::questions::Answered;
use crate::tools::Outcome;
use crate::turn::Turn;

const SECTION_BYTES: usize = 6 << 10;
const HUNK_BYTES: usize = 600;
pub const DIFF_BYTES: usize = 64 << 10;

pub struct Report<'a> {
    turn: &'a Turn,
    original: &'a Live,
    proposed: &'a str,
    /// Where the file moves.
    to: Option<&'a Path>,
    /// It is one of many files, so its new lines are not listed.
    brief: bool,
    /// The text that the first review settled on.
    reviewed: Option<String>,
    refused: BTreeSet<usize>,
    comments: Vec<Comment>,
    pub warning: Option<String>,
    pub conflicted: bool,
}

impl<'a> Report<'a> {
    pub fn new(turn: &'a Turn, proposal: &'a Proposal, brief: bool) -> Self {
        Self {
            turn,
            original: &proposal.live,
            proposed: proposal.draft(),
            to: proposal.to.as_deref(),
            brief,
            reviewed: None,
            refused: BTreeSet::new(),
            comments: Vec::new(),
            warning: None,
            conflicted: false,
        }
    }

    /// Notes an answer, and gives the text that it settled on.
    pub fn reviewed(&mut self, Answered { decided, feedback, .. }: Answered) -> String {
        self.comments
            .extend(decided.comments.into_iter().chain(feedback.map(|text| Comment { about: None, text })));
        if self.reviewed.is_none() {
            self.refused = decided.refused;
        }
        self.reviewed.insert(decided.text).clone()
    }

    pub fn refused(self) -> Outcome {
        let label = self.turn.workspace().label(&self.original.path);
        let mut output = format!("The user refused the whole change to {label}; nothing was written.\n");
        if self.conflicted {
            output += "It conflicted with a change that they had made meanwhile; read the file again.\n";
        } else if let Some(warning) = &self.warning {
            output += &format!("They were warned: {warning}\n");
        }
        Outcome { status: ToolStatus::Refused, ..Outcome::new(output + &self.reasons(), "rejected") }
    }

    pub fn landed(self, Landed { before, merged, written, deleted }: Landed) -> Outcome {
        let (original, place) = (&self.original.text, self.to.unwrap_or(&self.original.path));
        let [old_label, label] = [&self.original.path, place].map(|path| self.turn.workspace().label(path));
        let kept = if self.conflicted { &merged } else { self.reviewed.as_deref().unwrap_or(self.proposed) };
        let verdict = Verdict::new(original, self.proposed, kept, &self.refused);
        let (total, whole) = (verdict.hunks.len(), verdict.count(Fate::Kept));
        let applied = diff::hunks(&before, &written.text);
        let mut note = diff::stat(&applied);
        let mut output = match whole == total {
            true if deleted => format!("Deleted {label}.\n"),
            true if self.to.is_some() && total == 0 => String::new(),
            true if self.original.exists() && total == 1 => {
                format!("Applied to {label}: the hunk was kept.\n")
            }
            true if self.original.exists() => {
                format!("Applied to {label}: all {} kept.\n", count(total, "hunk"))
            }
            true => format!("Created {label}.\n"),
            false => {
                let tally = [(Fate::Refused, "refused"), (Fate::Changed, "changed")]
                    .map(|(fate, word)| (verdict.count(fate), word));
                let tally: Vec<_> = tally
                    .iter()
                    .filter(|(number, _)| *number > 0)
                    .map(|(number, word)| format!("{word} {number}"))
                    .collect();
                note += &format!(", {}", tally.join(", "));
                format!(
                    "Applied in part to {label}: of {} the user kept {whole}, {}.\n{}",
                    count(total, "hunk"),
                    tally.join(", "),
                    self.fates(&verdict)
                )
            }
        };

        if self.to.is_some() {
            output.insert_str(0, &format!("Moved {old_label} to {label}.\n"));
            note = if applied.is_empty() { String::new() } else { note };
        }
        output += &self.reasons();
        let mut show_diff = |title: &str, old: &str, new: &str| {
            if old != new {
                output += &format!("{title}:\n{}", bounded(&diff::unified(old, new, 1), SECTION_BYTES));
            }
        };
        show_diff("The user's own changes, which are in the file too", &verdict.expected, &merged);
        show_diff("Then the formatter changed it on save", &merged, &written.text);
        if let Some(why) = &written.unsaved {
            output += &format!(
                "It is in the editor's buffer but not saved, because {why}. Commands will not see it yet.\n"
            );
            note += ", unsaved";
        }
        let mut listing = Listing::new(SECTION_BYTES.min(self.turn.result_bytes() / 2));
        let regions: Vec<_> = diff::hunks(original, &written.text).into_iter().map(|hunk| hunk.new).collect();
        if !self.brief && !deleted {
            listing.regions(&diff::lines(&written.text), &regions, |_| false);
        }
        if !listing.text.is_empty() {
            output += &format!("The file now reads:\n{}", listing.text);
        }
        // The model has not heard of what the user changed between its read and this proposal.
        let earlier = super::belief(self.turn, self.original);
        let as_believed = |text: &str| {
            diff::merge_favouring_ours(original, text, earlier.as_ref().unwrap_or(original)).into()
        };
        let belief = earlier.is_some().then(|| as_believed(&written.text));
        let assumed = (self.proposed != written.text).then(|| as_believed(self.proposed));
        let diff =
            (!applied.is_empty()).then(|| bounded(&diff::unified(&before, &written.text, 3), DIFF_BYTES));
        let line = applied.first().map_or(0, |hunk| hunk.new.start) + 1;
        let belief = belief.filter(|_| !deleted);
        let sighting = Sighting::new(place, written.text.into(), listing.shown).believing(belief);
        let seen = vec![sighting.after_write(assumed).moved_from(self.to.map(|_| &*self.original.path))];
        Outcome {
            diff,
            location: (!deleted).then_some(Location { path: label, line }),
            seen,
            ..Outcome::new(output, note)
        }
    }

    fn fates(&self, verdict: &Verdict) -> String {
        let (old, new) = (diff::lines(&self.original.text), diff::lines(self.proposed));
        let quote = |hunk: &Hunk| {
            let signed = |sign: char, lines: &[&str]| {
                lines
                    .iter()
                    .map(|line| format!("{sign}{}\n", line.trim_end_matches('\n')))
                    .collect::<String>()
            };
            let sides = [signed('-', &old[hunk.old.clone()]), signed('+', &new[hunk.new.clone()])];
            sides
                .iter()
                .filter(|side| !side.is_empty())
                .map(|side| format!("{}\n", clip(side.trim_end_matches('\n'), HUNK_BYTES)))
                .collect::<String>()
        };
        let describe = |(index, (hunk, fate)): (usize, &(Hunk, Fate))| {
            let fate = match fate {
                Fate::Kept => "kept.\n".into(),
                Fate::Changed => "kept in part or rewritten, as shown below.\n".into(),
                Fate::Refused => format!("refused. This was not applied:\n{}", quote(hunk)),
            };
            format!("Hunk {} (was line {}): {fate}", index + 1, hunk.old.start + 1)
        };
        bounded(&verdict.hunks.iter().enumerate().map(describe).collect::<String>(), 2 * SECTION_BYTES)
    }

    fn reasons(&self) -> String {
        let quote = |Comment { about, text }: &Comment| match about {
            Some(line) => format!("On the hunk at `{line}` the user said: \"{text}\"\n"),
            None => format!("The reason given: \"{text}\"\n"),
        };
        self.comments.iter().map(quote).collect()
    }
}
