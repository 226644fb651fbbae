//! One item of the transcript, as rows.

use margent_protocol::{Level, Notice, ToolStatus, UserMessage};
use margent_workspace::output::{printable, visible};
use ratatui::style::Style;
use ratatui::text::Span;

use super::highlight::Highlighter;
use super::markdown;
use super::text::{Row, hang, span};
use super::theme::Theme;

/// How much of a call's detail shows before it is opened.
const GLIMPSE: usize = 10;

pub enum Item {
    User(UserMessage),
    /// One outermost block of Markdown.
    Text(String),
    Reasoning(String),
    Tool(Tool),
    Notice(Notice),
}

#[derive(Default)]
pub struct Tool {
    pub summary: String,
    pub is_command: bool,
    /// `None` while it runs.
    pub status: Option<ToolStatus>,
    pub output: String,
    pub diff: Option<String>,
}

impl Item {
    pub fn rows(&self, open: bool, theme: &Theme, highlighter: &mut Highlighter, width: usize) -> Vec<Row> {
        let plain =
            |marker: &str, text: &str, style| hang(span(marker, style), &printable(text), style, width);
        match self {
            Self::User(UserMessage { text, attachments, queued }) => {
                let style = if *queued { theme.faint } else { Style::new().bold() };
                let mut rows = hang(
                    span("› ", theme.accent.bold()),
                    &printable(&glimpse(text, open, 2 * GLIMPSE)),
                    style,
                    width,
                );
                rows.extend(attachments.iter().flat_map(|name| plain("  + ", name, theme.faint)));
                rows.extend(
                    queued
                        .then(|| plain("  ", "queued; Alt+↑ takes it back", theme.faint))
                        .into_iter()
                        .flatten(),
                );
                rows
            }
            Self::Text(text) => markdown::render(&printable(text), theme, highlighter, width),
            Self::Reasoning(text) if open => plain("▾ ", text.trim(), theme.faint.italic()),
            Self::Reasoning(_) => plain("▸ ", "Thinking", theme.faint.italic()),
            Self::Tool(tool) => tool.rows(open, theme, width),
            Self::Notice(Notice { level, message, action }) => {
                let mut rows = match level {
                    Level::Info => plain("· ", message, theme.faint),
                    Level::Warning => plain("! ", message, theme.warning),
                    Level::Error => plain("✗ ", message, theme.bad),
                };
                rows.extend(
                    action
                        .iter()
                        .flat_map(|action| plain("  ", &format!("Ctrl+G: {}", action.label), theme.accent)),
                );
                rows
            }
        }
    }
}

impl Tool {
    fn rows(&self, open: bool, theme: &Theme, width: usize) -> Vec<Row> {
        let (marker, style) = match self.status {
            None => ("○ ", theme.warning),
            Some(ToolStatus::Ok) => ("● ", theme.good),
            Some(ToolStatus::Error) => ("✗ ", theme.bad),
            Some(ToolStatus::Refused | ToolStatus::Cancelled) => ("⊘ ", theme.faint),
        };
        let mut rows = hang(span(marker, style), &self.summary, style, width);
        let ran = self.is_command && self.status != Some(ToolStatus::Refused);
        let detail = match (&self.diff, self.status) {
            (Some(diff), Some(_)) => {
                let shown =
                    diff.split_inclusive('\n').filter(|line| open || line.starts_with(['+', '-', '@']));
                visible(&glimpse(&shown.collect::<String>(), open, GLIMPSE))
            }
            (Some(diff), None) => visible(&last_lines(diff, open)),
            (None, status) if open || ran || status.is_none() => {
                // The call's own line has said so, and a progress bar ends as what it last drew.
                let output = printable(&last_lines(self.output.trim_end_matches("[Exit code 0.]"), open));
                output
                    .lines()
                    .filter_map(|line| line.trim_end().rsplit('\r').next())
                    .collect::<Vec<_>>()
                    .join("\n")
            }
            (None, _) => String::new(),
        };
        for line in detail.lines() {
            let style = match line.chars().next().filter(|_| self.diff.is_some()) {
                Some('+') => theme.good,
                Some('-') => theme.bad,
                _ => theme.faint,
            };
            rows.extend(hang(Span::raw("  "), line, style, width));
        }
        rows
    }
}

fn glimpse(text: &str, open: bool, lines: usize) -> String {
    match text.match_indices('\n').nth(lines).filter(|_| !open) {
        Some((end, _)) if text[end..].lines().count() > 2 => {
            format!("{}\n… {} more lines (Ctrl+O)", &text[..end], text[end + 1..].lines().count())
        }
        _ => text.to_owned(),
    }
}

fn last_lines(text: &str, open: bool) -> String {
    let text = text.trim_end();
    let start = text.rmatch_indices('\n').nth(GLIMPSE).map_or(0, |(at, _)| at + 1);
    match start.max(text.ceil_char_boundary(text.len().saturating_sub(GLIMPSE * 200))) {
        start if start > 0 && !open => format!("… (Ctrl+O)\n{}", &text[start..]),
        _ => text.to_owned(),
    }
}
