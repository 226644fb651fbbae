//! Styled text into rows of the screen. Everything drawn passes through here, and loses its control characters.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub type Row = Line<'static>;
pub type Spans = Vec<Span<'static>>;

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

/// Breaks one line at spaces, or anywhere in a word that is too long. Later rows start with `rest`.
pub fn wrap(first: &[Span<'static>], rest: &[Span<'static>], spans: &[Span], width: usize) -> Vec<Row> {
    let room = width.saturating_sub(first.iter().map(Span::width).sum()).max(2);
    let cells: Vec<(&str, Style)> = spans
        .iter()
        .flat_map(|span| span.content.graphemes(true).map(|cell| (cell, span.style)))
        .flat_map(|(cell, style)| match cell {
            "\t" => std::iter::repeat_n((" ", style), 4),
            _ => std::iter::repeat_n((cell, style), usize::from(!cell.contains(char::is_control))),
        })
        .collect();
    let (mut rows, mut left) = (Vec::new(), &cells[..]);
    while !left.is_empty() || rows.is_empty() {
        let mut used = 0;
        let mut end = left
            .iter()
            .take_while(|(cell, _)| {
                used += cell.width();
                used <= room
            })
            .count()
            .max(1);
        if left.get(end).is_some_and(|(cell, _)| *cell == " ") {
            end += 1;
        } else if end < left.len() {
            let space = left[..end].iter().rposition(|(cell, _)| *cell == " ").filter(|at| *at > end / 3);
            end = space.map_or(end, |at| at + 1);
        }
        let (taken, later) = left.split_at(end.min(left.len()));
        let runs = taken.chunk_by(|a, b| a.1 == b.1);
        let runs = runs.map(|run| span(run.iter().map(|(cell, _)| *cell).collect::<String>(), run[0].1));
        rows.push(if rows.is_empty() { first } else { rest }.iter().cloned().chain(runs).collect());
        left = later;
    }
    rows
}

/// Plain text of several lines, hanging from `marker`.
pub fn hang(marker: Span<'static>, text: &str, style: Style, width: usize) -> Vec<Row> {
    let (indent, marker) = ([Span::raw(" ".repeat(marker.width()))], [marker]);
    let rows = |(index, line)| {
        wrap(if index == 0 { &marker } else { &indent }, &indent, &[Span::styled(line, style)], width)
    };
    text.trim_end().split('\n').enumerate().flat_map(rows).collect()
}

/// As much of one line as fits.
pub fn fit(spans: &[Span], width: usize) -> Row {
    if spans.iter().map(Span::width).sum::<usize>() <= width {
        return wrap(&[], &[], spans, usize::MAX).remove(0);
    }
    let mut row = wrap(&[], &[], spans, width.saturating_sub(2)).remove(0);
    row.push_span("…");
    row
}

/// Lays out short phrases, breaking rows only between them.
pub fn flow(phrases: Vec<Spans>, width: usize) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for phrase in phrases.iter().map(|phrase| wrap(&[], &[Span::raw("  ")], phrase, width.saturating_sub(2)))
    {
        match (rows.last_mut(), &phrase[..]) {
            (Some(last), [only]) if last.width() + 3 + only.width() <= width => {
                last.extend([Span::raw("   ")].into_iter().chain(only.spans.clone()))
            }
            _ => rows.extend(phrase),
        }
    }
    rows
}

#[test]
fn rows_fit_and_hold_no_control_characters() {
    let text = "日本語のテキスト wraps\tat \x1b]0;x\x07spaces 👩‍👩‍👧 averyveryverylongword";
    for width in 4..40 {
        let rows = hang(Span::raw("> "), text, Style::new(), width);
        let texts: Vec<_> = rows.iter().map(ToString::to_string).collect();
        assert!(texts.iter().all(|row| row.trim_end().width() <= width && !row.contains(char::is_control)));
        let letters =
            |text: &str| text.replace(|c: char| c.is_whitespace() || c.is_control() || c == '>', "");
        assert_eq!(letters(&texts.concat()), letters(text));
    }
}
