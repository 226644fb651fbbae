//! An open question, as rows.

use margent_protocol::{Answer, Change, Decision, Hunk, Question, Side};
use margent_workspace::output::visible;
use ratatui::style::Style;
use ratatui::text::Span;

use super::text::{Row, Spans, flow, hang, span, wrap};
use super::theme::Theme;

const CONTEXT: usize = 2;
/// The keys go without their labels to leave this many rows for what is asked about.
const LEAST_BODY: usize = 6;

/// Rows, each with its hunk.
type Body = Vec<(Option<usize>, Row)>;

pub struct Asked {
    pub question: Question,
    /// The one that the keys act on.
    pub hunk: usize,
    /// The keys are spelt out even where they leave little room.
    pub all_keys: bool,
    /// The first row of the body in view. `None` is wherever the hunk starts.
    scroll: Option<usize>,
    /// With the width, theme and revision that it is for.
    body: Option<((usize, usize, u64), Body)>,
    height: usize,
}

impl Asked {
    pub fn new(question: Question) -> Self {
        Self { question, hunk: 0, all_keys: false, scroll: Some(0), body: None, height: 0 }
    }

    pub fn answer(&self, key: char) -> Option<&Answer> {
        self.question.options.iter().find(|answer| answer.key.starts_with(key))
    }

    pub fn current(&self) -> Option<&Hunk> {
        self.question.change.as_ref()?.hunks.get(self.hunk)
    }

    pub fn go_to(&mut self, hunk: usize) {
        let hunks = self.question.change.as_ref().map_or(0, |change| change.hunks.len());
        (self.hunk, self.scroll) = (hunk.min(hunks.saturating_sub(1)), None);
    }

    pub fn page(&self) -> isize {
        self.height.saturating_sub(1).max(1) as isize
    }

    /// False if it could go no further. The keys never act on a hunk that is out of view.
    pub fn scroll(&mut self, rows: isize) -> bool {
        let Some((_, body)) = &self.body else { return false };
        let top =
            self.scroll.unwrap_or(0).saturating_add_signed(rows).min(body.len().saturating_sub(self.height));
        let in_view: Vec<_> = body.iter().skip(top).take(self.height).filter_map(|(hunk, _)| *hunk).collect();
        self.hunk = in_view
            .first()
            .zip(in_view.last())
            .map_or(self.hunk, |(first, last)| self.hunk.clamp(*first, *last));
        self.scroll.replace(top) != Some(top)
    }

    /// `place` is its number among the open questions, and theirs.
    pub fn rows(
        &mut self,
        theme: &Theme,
        focused: bool,
        place: (usize, usize),
        width: usize,
        most: usize,
    ) -> Vec<Row> {
        let mut title = self.question.summary.clone();
        if let Some(hunks) =
            self.question.change.as_ref().map(|change| change.hunks.len()).filter(|hunks| *hunks > 1)
        {
            title += &format!(" · hunk {} of {hunks}", self.hunk + 1);
        }
        if let Some(Change { accepted, rejected, .. }) =
            self.question.change.as_ref().filter(|change| change.accepted + change.rejected > 0)
        {
            title += &format!(" · {accepted} accepted, {rejected} rejected");
        }
        title.extend((place.1 > 1).then(|| format!(" · question {} of {}", place.0 + 1, place.1)));
        let mut rows = hang(span("? ", theme.warning.bold()), &title, Style::new().bold(), width);
        let phrases = self.keys(theme, focused, place.1 > 1);
        let mut keys = flow(phrases.clone(), width);
        let key = (width, theme.index, self.question.change.as_ref().map_or(0, |change| change.revision));
        self.body.take_if(|(made_for, _)| *made_for != key);
        let (_, body) = self.body.get_or_insert_with(|| (key, body(&self.question, theme, width)));
        if !self.all_keys && rows.len() + body.len().min(LEAST_BODY) + keys.len() > most {
            let letters = phrases.into_iter().map(|mut phrase| phrase.remove(0));
            keys =
                wrap(&[], &[], &letters.chain([span("? explains", theme.faint)]).collect::<Spans>(), width);
        }
        let room = most.saturating_sub(rows.len() + keys.len()).max(2);
        self.height = if body.len() > room { room - 1 } else { room };
        let start = || {
            body.iter()
                .position(|(hunk, _)| *hunk == Some(self.hunk))
                .unwrap_or(0)
                .saturating_sub(CONTEXT.min(self.height / 2))
        };
        let top = self.scroll.unwrap_or_else(start).min(body.len().saturating_sub(self.height));
        self.scroll = Some(top);
        for (hunk, row) in body.iter().skip(top).take(self.height) {
            let bar = span(if *hunk == Some(self.hunk) { "▌" } else { " " }, theme.accent);
            rows.push([bar].into_iter().chain(row.spans.clone()).collect());
        }
        if body.len() > self.height {
            rows.push(
                span(
                    format!("  rows {}-{} of {} (PgUp, PgDn)", top + 1, top + self.height, body.len()),
                    theme.warning,
                )
                .into(),
            );
        }
        rows.extend(keys);
        rows
    }

    fn keys(&self, theme: &Theme, focused: bool, several: bool) -> Vec<Spans> {
        let options =
            self.question.options.iter().map(|answer| match (answer.decision, &self.question.change) {
                (Decision::Deny, Some(change)) if change.accepted > 0 => (&*answer.key, "Reject the rest"),
                (Decision::Allow, Some(change)) if change.accepted + change.rejected > 0 => {
                    (&*answer.key, "Accept the rest")
                }
                _ => (&*answer.key, &*answer.label),
            });
        let mut keys: Vec<_> = options.chain([("f", "Say no in your own words")]).collect();
        if self.current().is_some() {
            keys.extend([
                ("+", "Accept hunk"),
                ("-", "Reject hunk"),
                ("c", "Comment"),
                ("↑↓", "Move"),
                ("u", "Undo"),
            ]);
        }
        if several {
            keys.push(("[ ]", "Other questions"));
            keys.extend(
                self.question
                    .change
                    .iter()
                    .flat_map(|_| [("Y", "Accept all files"), ("N", "Reject all files")]),
            );
        }
        let (key_style, label_style) =
            if focused { (theme.accent.bold(), Style::new()) } else { (theme.faint, theme.faint) };
        keys.into_iter()
            .map(|(key, label)| vec![span(format!("{key} "), key_style), span(label, label_style)])
            .collect()
    }
}

fn body(question: &Question, theme: &Theme, width: usize) -> Body {
    let (style, width) =
        (if question.change.is_some() { theme.warning } else { Style::new() }, width.saturating_sub(1));
    let unsaid = question.detail.iter().filter(|detail| !question.summary.contains(*detail));
    let detail = unsaid.flat_map(|detail| hang(Span::raw(" "), &visible(detail), style, width));
    detail
        .map(|row| (None, row))
        .chain(question.change.iter().flat_map(|change| diff(change, theme, width)))
        .collect()
}

fn diff(change: &Change, theme: &Theme, width: usize) -> Body {
    let [old, new] =
        [&change.before, &change.after].map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let digits = old.len().max(new.len()).to_string().len();
    let mut words = std::collections::HashMap::<_, Vec<_>>::new();
    for word in &change.words {
        words.entry((word.side == Side::After, word.line)).or_default().push(word.start..word.end);
    }
    let line = |hunk: Option<usize>, after: bool, number: usize| {
        let (text, (sign, style)) = (
            if after { new[number] } else { old[number] },
            match (hunk, after) {
                (None, _) => (' ', theme.faint),
                (_, true) => ('+', theme.good),
                (_, false) => ('-', theme.bad),
            },
        );
        let (mut spans, mut at) = (Vec::new(), 0);
        for word in words.get(&(after, number)).into_iter().flatten() {
            spans.extend([
                span(visible(&text[at..word.start]), style),
                span(visible(&text[word.clone()]), style.reversed()),
            ]);
            at = word.end;
        }
        spans.push(span(visible(&text[at..]), style));
        let (whole, lines) = if after { (&change.after, new.len()) } else { (&change.before, old.len()) };
        spans.extend(
            (hunk.is_some() && number + 1 == lines && !whole.ends_with('\n'))
                .then(|| span("  (no newline at end)", theme.faint)),
        );
        let first = [span(format!("{:>digits$} ", number + 1), theme.faint), span(sign, style)];
        wrap(&first, &[Span::raw(" ".repeat(digits + 2))], &spans, width)
            .into_iter()
            .map(move |row| (hunk, row))
    };
    let (mut rows, mut drawn) = (Vec::new(), 0);
    for (index, hunk) in change.hunks.iter().enumerate() {
        let (start, end) =
            (hunk.after_start.saturating_sub(CONTEXT).max(drawn), hunk.after_start + hunk.after_lines);
        rows.extend(
            (index > 0 && start > drawn)
                .then(|| (None, span(format!("{:>digits$}", "⋮"), theme.faint).into())),
        );
        rows.extend((start..hunk.after_start).flat_map(|number| line(None, true, number)));
        rows.extend(
            (hunk.before_start..hunk.before_start + hunk.before_lines)
                .flat_map(|number| line(Some(index), false, number)),
        );
        rows.extend((hunk.after_start..end).flat_map(|number| line(Some(index), true, number)));
        drawn = (end + CONTEXT).min(change.hunks.get(index + 1).map_or(new.len(), |next| next.after_start));
        rows.extend((end..drawn).flat_map(|number| line(None, true, number)));
    }
    rows
}
