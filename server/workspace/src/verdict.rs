//! What became of each hunk of a proposal, worked out from the text that the user kept.

use std::collections::BTreeSet;

use crate::diff::{self, Hunk};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Kept,
    Refused,
    /// Kept in part, or rewritten.
    Changed,
}

pub struct Verdict {
    pub hunks: Vec<(Hunk, Fate)>,
    /// The proposal without its refused hunks. Whatever else differs in the kept text is the user's.
    pub expected: String,
}

impl Verdict {
    /// `refused` names hunks known to be rejected; a diff of repeated lines could not tell.
    pub fn new(before: &str, proposed: &str, kept: &str, refused: &BTreeSet<usize>) -> Self {
        let hunks = diff::hunks(before, proposed);
        let mut fates: Vec<_> = (0..hunks.len())
            .map(|index| if refused.contains(&index) { Fate::Refused } else { Fate::Kept })
            .collect();
        let without_refused = |fates: &[Fate]| {
            let left = hunks.iter().zip(fates).filter(|(_, fate)| **fate != Fate::Refused);
            diff::apply(before, proposed, left.map(|(hunk, _)| hunk))
        };
        let by_user = diff::hunks(&without_refused(&fates), kept);
        let applied = if by_user.is_empty() { Vec::new() } else { diff::hunks(before, kept) };
        let touched =
            |changes: &[Hunk], lines| changes.iter().any(|change| diff::touches(&change.old, &lines));
        let mut shift = 0;
        for (hunk, fate) in hunks.iter().zip(&mut fates) {
            let start = hunk.old.start.saturating_add_signed(shift);
            let length = if *fate == Fate::Refused { hunk.old.len() } else { hunk.new.len() };
            shift += length as isize - hunk.old.len() as isize;
            if touched(&by_user, start..start + length) {
                *fate = if touched(&applied, hunk.old.clone()) { Fate::Changed } else { Fate::Refused };
            }
        }
        Self { expected: without_refused(&fates), hunks: hunks.into_iter().zip(fates).collect() }
    }

    pub fn count(&self, wanted: Fate) -> usize {
        self.hunks.iter().filter(|(_, fate)| *fate == wanted).count()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::diff::tests::{seeded, text};

    #[test]
    fn fates_are_read_from_the_kept_text() {
        let verdict =
            Verdict::new("a\n-\nb\n-\nc\n", "A\n-\nB\n-\nC\n", "A\n-\nb\n-\nmine\n", &BTreeSet::new());
        let fates: Vec<_> = verdict.hunks.iter().map(|(_, fate)| *fate).collect();
        assert_eq!(fates, [Fate::Kept, Fate::Refused, Fate::Changed]);
        assert_eq!(verdict.expected, "A\n-\nb\n-\nC\n");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn whole_decisions_are_reported_exactly(before in text(), after in text(), refused in prop::collection::btree_set(0..4usize, 0..4)) {
            let hunks = diff::hunks(&before, &after);
            let chosen = hunks.iter().enumerate().filter(|(index, _)| !refused.contains(index));
            let kept = diff::apply(&before, &after, chosen.map(|(_, hunk)| hunk));
            let verdict = Verdict::new(&before, &after, &kept, &refused);
            for (index, (_, fate)) in verdict.hunks.iter().enumerate() {
                prop_assert_eq!(*fate, if refused.contains(&index) { Fate::Refused } else { Fate::Kept });
            }
            prop_assert_eq!(verdict.expected, kept);
        }
    }
}
