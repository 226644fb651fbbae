//! Colouring code. The grammars load with the first block that names a language.

use std::sync::LazyLock;

use ratatui::style::Style;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::text::{Spans, span};
use super::theme::Theme;

/// Past these, colouring would hold up the keys.
const MAX_LINES: usize = 1000;
const MAX_LINE_BYTES: usize = 500;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

type Role = fn(&Theme) -> Style;

static ROLES: LazyLock<Vec<(Scope, Role)>> = LazyLock::new(|| {
    let roles: [(&str, Role); 9] = [
        ("comment", |theme| theme.faint),
        ("string", |theme| theme.string),
        ("constant", |theme| theme.number),
        ("keyword.operator", |_| Style::new()),
        ("keyword storage", |theme| theme.keyword),
        ("entity.name support.function support.macro variable.function", |theme| theme.function),
        ("support.type support.class entity.other", |theme| theme.accent),
        ("markup.inserted", |theme| theme.good),
        ("markup.deleted", |theme| theme.bad),
    ];
    let scopes = |(names, role): (&'static str, Role)| {
        names.split(' ').flat_map(Scope::new).map(move |scope| (scope, role))
    };
    roles.into_iter().flat_map(scopes).collect()
});

/// Remembers the last block, so that one which is still growing is coloured once.
#[derive(Default)]
pub struct Highlighter(Option<Block>);

struct Block {
    /// The language and the theme.
    kind: (String, usize),
    code: String,
    lines: Vec<Spans>,
    state: (ParseState, ScopeStack),
}

impl Highlighter {
    pub fn lines(&mut self, language: &str, code: &str, theme: &Theme) -> Vec<Spans> {
        let kind = (language.to_lowercase(), theme.index);
        self.0.take_if(|block| block.kind != kind || !code.starts_with(&block.code));
        self.0 = self.0.take().or_else(|| Block::start(kind));
        let Some(block) = &mut self.0 else { return code.lines().map(plain).collect() };
        let mut last = None;
        for line in code[block.code.len()..].split_inclusive('\n') {
            let colour =
                |state| (block.lines.len() < MAX_LINES).then(|| colour(state, line, theme)).flatten();
            if line.ends_with('\n') {
                let spans = colour(&mut block.state).unwrap_or_else(|| plain(line));
                block.lines.push(spans);
                block.code += line;
            } else {
                last = colour(&mut block.state.clone()).or_else(|| Some(plain(line)));
            }
        }
        block.lines.iter().cloned().chain(last).collect()
    }
}

impl Block {
    fn start(kind: (String, usize)) -> Option<Self> {
        // The bundled grammars lack these, and a relative's colours most of them right.
        let token = match kind.0.as_str() {
            "" | "text" => return None,
            "ts" | "tsx" | "typescript" | "jsx" => "js",
            "kotlin" | "kt" | "dart" => "java",
            "shell" | "console" => "sh",
            "toml" | "ini" => "properties",
            "jsonc" => "json",
            "csharp" => "cs",
            other => other,
        };
        let state = (ParseState::new(SYNTAXES.find_syntax_by_token(token)?), ScopeStack::new());
        Some(Self { kind, code: String::new(), lines: Vec::new(), state })
    }
}

fn plain(line: &str) -> Spans {
    vec![span(line, Style::new())]
}

fn colour((parser, scopes): &mut (ParseState, ScopeStack), line: &str, theme: &Theme) -> Option<Spans> {
    let steps = (line.len() <= MAX_LINE_BYTES).then(|| parser.parse_line(line, &SYNTAXES))?.ok()?;
    let mut spans = Vec::new();
    for (text, step) in ScopeRegionIterator::new(&steps, line) {
        scopes.apply(step).ok()?;
        let role = |scope: &Scope| ROLES.iter().find(|(known, _)| known.is_prefix_of(*scope));
        spans.push(span(
            text,
            scopes.as_slice().iter().rev().find_map(role).map_or(Style::new(), |(_, role)| role(theme)),
        ));
    }
    Some(spans)
}
