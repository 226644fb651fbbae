//! Markdown into rows.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::highlight::Highlighter;
use super::text::{Row, Spans, span, wrap};
use super::theme::Theme;

const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);
const MAX_NESTING: usize = 12;

/// Where the outermost blocks after the first start, as far as more text cannot change that.
pub fn block_starts(text: &str) -> Vec<usize> {
    let (mut depth, mut starts) = (0, Vec::new());
    for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        if depth == 0 && text[range.start..].contains('\n') {
            starts.push(text[..range.start].rfind('\n').map_or(0, |at| at + 1));
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    starts.split_off(starts.len().min(1))
}

pub fn render(text: &str, theme: &Theme, highlighter: &mut Highlighter, width: usize) -> Vec<Row> {
    let mut page = Page { theme: *theme, width, ..Page::default() };
    Parser::new_ext(text, OPTIONS).for_each(|event| page.take(event, highlighter));
    page.end_line();
    page.rows
}

#[derive(Default)]
struct Page {
    theme: Theme,
    width: usize,
    rows: Vec<Row>,
    line: Spans,
    styles: Vec<Style>,
    /// For each enclosing quote or item: what starts its next row, and the ones after.
    margins: Vec<(Span<'static>, Span<'static>)>,
    /// The next number of each enclosing list.
    lists: Vec<Option<u64>>,
    link: String,
    /// The language and the text.
    code: Option<(String, String)>,
    table: Vec<Vec<Spans>>,
}

impl Page {
    fn take(&mut self, event: Event, highlighter: &mut Highlighter) {
        let (style, theme) = (self.styles.last().copied().unwrap_or_default(), self.theme);
        match event {
            Event::Start(tag) => self.start(tag, style),
            Event::End(tag) => self.end(tag, highlighter),
            Event::Text(text) if let Some((_, code)) = &mut self.code => *code += &text,
            Event::Html(text) => {
                self.line.push(span(&*text, style));
                self.end_line();
            }
            Event::Text(text) | Event::InlineHtml(text) => self.line.push(span(&*text, style)),
            Event::Code(text) if theme.accent.fg.is_none() => {
                self.line.push(span(format!("`{text}`"), style))
            }
            Event::Code(text) => self.line.push(span(&*text, style.patch(theme.accent))),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(done) => self.line.push(Span::raw(if done { "[x] " } else { "[ ] " })),
            Event::Rule => {
                self.gap();
                self.put(&[span("─".repeat(self.width / 2), theme.faint)]);
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag, style: Style) {
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::BlockQuote(_)
                | Tag::CodeBlock(_)
                | Tag::List(_)
                | Tag::Table(_)
                | Tag::HtmlBlock
        ) {
            self.gap();
        }
        self.styles.push(match &tag {
            Tag::Heading { .. } => self.theme.accent.bold(),
            Tag::Strong | Tag::TableHead => style.bold(),
            Tag::Emphasis => style.italic(),
            Tag::Strikethrough => style.crossed_out(),
            Tag::Link { .. } | Tag::Image { .. } => style.underlined(),
            _ => style,
        });
        match tag {
            Tag::BlockQuote(_) => {
                self.margins.push((span("▎ ", self.theme.faint), span("▎ ", self.theme.faint)))
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".into(),
                };
                let indent = Span::raw(" ".repeat(marker.chars().count()));
                self.margins.push((span(marker, self.theme.faint), indent));
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.code =
                    Some((info.split([' ', ',', ':']).next().unwrap_or_default().into(), String::new()))
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.code = Some(Default::default()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.link = dest_url.into_string(),
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, highlighter: &mut Highlighter) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) => self.end_line(),
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.end_line();
                self.margins.pop();
            }
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::CodeBlock => {
                let (language, code) = self.code.take().unwrap_or_default();
                for line in highlighter.lines(&language, &code, &self.theme) {
                    self.margins.push((span("│ ", self.theme.faint), span("↪ ", self.theme.faint)));
                    self.put(&line);
                    self.margins.pop();
                }
            }
            TagEnd::Link | TagEnd::Image if self.line.last().is_none_or(|text| text.content != self.link) => {
                self.line.push(span(format!(" ({})", self.link), self.theme.faint))
            }
            TagEnd::TableCell => {
                self.table.last_mut().into_iter().for_each(|row| row.push(std::mem::take(&mut self.line)))
            }
            TagEnd::Table => self.put_table(),
            _ => {}
        }
    }

    /// Parts the outermost blocks.
    fn gap(&mut self) {
        self.end_line();
        if self.margins.is_empty() && !self.rows.is_empty() {
            self.rows.push(Row::default());
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if !line.is_empty() {
            self.put(&line);
        }
    }

    fn put(&mut self, line: &[Span]) {
        let shown = self.margins.iter_mut().take(MAX_NESTING);
        let (first, rest): (Spans, Spans) =
            shown.map(|(next, later)| (std::mem::replace(next, later.clone()), later.clone())).unzip();
        self.rows.extend(wrap(&first, &rest, line, self.width));
    }

    fn put_table(&mut self) {
        let table = std::mem::take(&mut self.table);
        let columns = table.first().map_or(0, Vec::len);
        let natural = |column| {
            table
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell: &Spans| cell.iter().map(Span::width).sum())
                .max()
        };
        let mut widths: Vec<usize> =
            (0..columns).map(|column| natural(column).unwrap_or(0).clamp(2, self.width.max(2))).collect();
        let room = self.width.saturating_sub(3 * columns);
        while widths.iter().sum::<usize>() > room
            && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > 4)
        {
            *widest -= 1;
        }
        for (index, row) in table.iter().enumerate() {
            let cells: Vec<_> =
                row.iter().zip(&widths).map(|(cell, width)| wrap(&[], &[], cell, *width)).collect();
            for height in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                let mut line = Vec::new();
                for (cell, width) in cells.iter().zip(&widths) {
                    let part = cell.get(height).cloned().unwrap_or_default();
                    let padding = Span::raw(" ".repeat((width + 1).saturating_sub(part.width())));
                    line.extend(part.spans.into_iter().chain([padding, span("│ ", self.theme.faint)]));
                }
                self.put(&line[..line.len().saturating_sub(2)]);
            }
            if index == 0 {
                let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
                self.put(&[span(rules.join("─┼─"), self.theme.faint)]);
            }
        }
    }
}

#[test]
fn a_reply_splits_at_the_same_blocks_however_it_arrives() {
    let text = "# é\n\n1. a\n\n2. b\n\n```sh\nx\n\ny\n```\ntext\n\n    code\n";
    let whole = block_starts(text);
    assert_eq!(
        whole.iter().map(|at| text[*at..].lines().next().unwrap()).collect::<Vec<_>>(),
        ["1. a", "```sh", "text", "    code"]
    );
    assert!(
        (0..text.len())
            .filter_map(|end| text.get(..end))
            .all(|start| whole.starts_with(&block_starts(start)))
    );
}
