//! The `navigate` tool.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use margent_protocol::{Location, NavigateParams, Navigation};
use margent_workspace::editor::path_of;
use margent_workspace::{clip, count};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{rename, servers};
use crate::gate::{self, Need, Pass};
use crate::tools::{Outcome, Pace, Prepared, Tool, read};
use crate::turn::Turn;
use crate::turn::calls::Call;

const MAX_PLACES: usize = 200;

#[derive(Deserialize)]
struct Navigate {
    action: Navigation,
    path: Option<String>,
    line: Option<usize>,
    symbol: Option<String>,
    new_name: Option<String>,
}

pub fn tool() -> Tool {
    let description = "Ask the editor's language server about `symbol`, as written on `line` of `path`. \
        `symbols` outlines `path`, or without one searches the project for `symbol`. `rename` changes every file.";
    let properties = json!({
        "action": {"type": "string", "enum": ["definition", "references", "hover", "symbols", "rename"]},
        "path": {"type": "string"},
        "line": {"type": "integer"},
        "symbol": {"type": "string"},
        "new_name": {"type": "string"},
    });
    let tool = Tool::new("navigate", description, (properties, &["action"]), |turn, mut input: Navigate| {
        for field in [&mut input.path, &mut input.symbol, &mut input.new_name] {
            field.take_if(|text| text.is_empty());
        }
        let path = input.path.as_deref().map(|path| read::existing(turn, path)).transpose()?;
        let need = match (input.action, &path, &input.symbol) {
            (Navigation::Symbols, None, Some(_)) => Need::Nothing,
            (Navigation::Rename, Some(path), Some(_)) => {
                ensure!(input.new_name.is_some(), "A rename needs `new_name`.");
                Need::Write { path: path.clone(), reads: true }
            }
            (Navigation::Symbols, Some(path), _) | (_, Some(path), Some(_)) => Need::Read(path.clone()),
            (Navigation::Symbols, ..) => anyhow::bail!("`symbols` needs `path` or `symbol`."),
            (action, ..) => anyhow::bail!("`{action}` needs `path` and `symbol`."),
        };
        Prepared::new(need, async move |call, pass| navigate(&call, pass, path, input).await)
    });
    // A server answers for the text that has landed, and a rename is a batch of its own.
    Tool { pace: Pace::Alone, ..tool.read_only() }
}

async fn navigate(call: &Call, pass: Pass, path: Option<PathBuf>, input: Navigate) -> Result<Outcome> {
    let (turn, action, symbol) = (&call.turn, input.action, input.symbol.unwrap_or_default());
    let uri = path.as_deref().and_then(|path| turn.workspace().uri(path)).map(Into::into);
    let name = input.new_name.filter(|_| action == Navigation::Rename).or_else(|| Some(symbol.clone()));
    let mut params = NavigateParams { action, uri, line: None, prefix: None, name };
    if let Some(path) = path.as_deref().filter(|_| action != Navigation::Symbols) {
        let (line, prefix) = locate(&turn.workspace().live(path)?.text, input.line, &symbol)?;
        (params.line, params.prefix) = (Some(line), Some(prefix));
    }
    let versions = turn.workspace().buffers.versions();
    let answer = turn.unless_cancelled(servers(turn)?.navigate(params)).await??;
    let result = answer.result.unwrap_or_default();
    let lines = match action {
        Navigation::Rename => {
            let now = turn.workspace().buffers.versions();
            let typed =
                versions.iter().any(|(path, version)| now.get(path).is_some_and(|now| now != version));
            ensure!(
                !typed,
                "Nothing was renamed: the user typed while the language server worked. Try again."
            );
            return rename::propose(call, pass, &symbol, &result, answer.encoding.as_deref()).await;
        }
        Navigation::Definition | Navigation::References => return Ok(places(turn, &result)),
        Navigation::Hover => items(&result["contents"]).iter().filter_map(hover_text).collect(),
        Navigation::Symbols => {
            items(&result).iter().flat_map(|item| outline(turn, path.as_deref(), item, 0)).collect()
        }
    };
    Ok(listing(lines, if action == Navigation::Hover { "answer" } else { "symbol" }))
}

/// The line, from 0, and its text before the symbol. Models cannot count columns.
fn locate(text: &str, line: Option<usize>, symbol: &str) -> Result<(usize, String)> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    // In `a.b` or `a::b`, the last name is the one meant.
    let last_name = symbol.rfind(['.', ':']).map_or(0, |at| at + 1);
    let find = |(index, text): (usize, &str)| {
        let whole =
            |at: &usize| !text[..*at].ends_with(in_word) && !text[at + symbol.len()..].starts_with(in_word);
        let at = text.match_indices(symbol).map(|(at, _)| at).find(whole)?;
        Some((index, text[..at + last_name].to_owned()))
    };
    let mut lines = text.split('\n').enumerate();
    let wanted = lines.clone().nth(line.unwrap_or(1).saturating_sub(1)).and_then(find);
    match (wanted, lines.find_map(find), line) {
        (Some(found), ..) | (_, Some(found), None) => Ok(found),
        (_, Some((first, _)), Some(line)) => {
            anyhow::bail!("`{symbol}` is not on line {line}. It is first written on line {}.", first + 1)
        }
        (_, None, _) => anyhow::bail!("`{symbol}` is not written in this file."),
    }
}

/// LSP gives one thing, a list, or nothing.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// The first line, from 1, of a location, a link or a symbol.
fn line_of(item: &Value) -> Option<usize> {
    let range = ["targetSelectionRange", "selectionRange", "range"].iter().find_map(|key| item.get(key))?;
    Some((range["start"]["line"].as_u64()? as usize).saturating_add(1))
}

fn file_of(item: &Value) -> Option<PathBuf> {
    path_of(item["uri"].as_str().or(item["targetUri"].as_str())?)
}

fn places(turn: &Turn, result: &Value) -> Outcome {
    let mut files: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    for (path, line) in items(result).iter().filter_map(|item| file_of(item).zip(line_of(item))) {
        files.entry(path).or_default().push(line);
    }
    let (mut lines, mut location) = (Vec::new(), None);
    for (path, mut numbers) in files {
        let (label, wanted) = (turn.workspace().label(&path), lines.len() < MAX_PLACES);
        let live =
            (wanted && gate::read_warning(turn, &path).is_none()).then(|| turn.workspace().live(&path).ok());
        let texts: Vec<_> = live.iter().flatten().flat_map(|live| live.text.lines()).collect();
        numbers.sort_unstable();
        numbers.dedup();
        location.get_or_insert(Location { path: label.clone(), line: numbers[0] });
        let text = |line: usize| texts.get(line - 1).map(|text| format!(":{}", clip(text.trim_end(), 300)));
        lines.extend(
            numbers.into_iter().map(|line| format!("{label}:{line}{}", text(line).unwrap_or_default())),
        );
    }
    Outcome { location, ..listing(lines, "place") }
}

fn hover_text(content: &Value) -> Option<String> {
    content
        .as_str()
        .or(content["value"].as_str())
        .map(|text| clip(text.trim(), 8 << 10).into_owned())
        .filter(|text| !text.is_empty())
}

fn outline(turn: &Turn, of: Option<&Path>, symbol: &Value, depth: usize) -> Vec<String> {
    let file = file_of(&symbol["location"]).filter(|file| Some(file.as_path()) != of);
    if file.as_ref().is_some_and(|file| turn.settings.secret_files().holds(file)) {
        return Vec::new();
    }
    let label = file.map(|file| format!("{}:", turn.workspace().label(&file))).unwrap_or_default();
    let line = line_of(symbol).or(line_of(&symbol["location"])).unwrap_or(1);
    let kind = serde_json::from_value::<lsp_types::SymbolKind>(symbol["kind"].clone());
    let kind = kind.map(|kind| format!("{kind:?} ").to_lowercase()).unwrap_or_default();
    let name = crate::one_line(symbol["name"].as_str().unwrap_or_default(), 200);
    let children = items(&symbol["children"]).iter().flat_map(|child| outline(turn, of, child, depth + 1));
    [format!("{label}{line}: {}{kind}{name}", "  ".repeat(depth))].into_iter().chain(children).collect()
}

fn listing(lines: Vec<String>, noun: &str) -> Outcome {
    let mut output = lines[..lines.len().min(MAX_PLACES)].join("\n");
    match lines.len() {
        0 => output += "The language server found nothing. It may still be starting; grep always works.",
        total if total > MAX_PLACES => output += &format!("\n[{} more are left out.]", total - MAX_PLACES),
        _ => {}
    }
    Outcome::new(output, count(lines.len(), noun))
}

#[test]
fn a_symbol_is_found_as_a_whole_word() {
    let text = "total_sum = é.sum(a)\nsum\n";
    assert_eq!(locate(text, Some(1), "sum").unwrap(), (0, "total_sum = é.".into()));
    assert_eq!(locate(text, None, "é.sum").unwrap(), (0, "total_sum = é.".into()));
    assert!(locate(text, Some(2), "a").unwrap_err().to_string().contains("line 1"));
}
