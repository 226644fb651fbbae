//! `grep` and `find_files`.

use margent_workspace::count;
use margent_workspace::search::{Glob, Regex, Search};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Prepared, Tool, read};
use crate::gate::Need;
use crate::turn::Turn;

const MAX_FILES: usize = 200;

#[derive(Deserialize)]
struct Grep {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
}

#[derive(Deserialize)]
struct Find {
    pattern: String,
}

pub fn grep() -> Tool {
    let description = "Search the contents of files, unsaved changes included, with a Rust regular expression. \
        Ignored files are skipped. Gives up to 200 lines as `path:line:text`.";
    let properties = json!({
        "pattern": {"type": "string", "description": "Start with (?i) to ignore case"},
        "path": {"type": "string", "description": "A file or folder to search"},
        "glob": {"type": "string", "description": "Only files that match, such as *.rs"},
    });
    Tool::new("grep", description, (properties, &["pattern"]), |turn, Grep { pattern, path, glob }| {
        let regex = Regex::new(&pattern)?;
        let glob = glob.as_deref().filter(|glob| !glob.is_empty()).map(Glob::new).transpose()?;
        let start = read::existing_or_root(turn, path)?;
        anyhow::ensure!(
            !turn.settings.secret_files().holds(&start),
            "That path usually holds secrets, so it is never searched."
        );
        Prepared::blocking(Need::Read(start.clone()), move |turn| {
            let matches = search(turn).grep(&regex, &start, glob.as_ref());
            let lines =
                matches.lines.iter().map(|((path, number), text)| format!("{path}:{number}:{text}\n"));
            Ok(report(turn, lines, matches.total, "match"))
        })
    })
    .read_only()
}

pub fn find() -> Tool {
    let description = "Find files by a glob, such as `*.rs` or `src/**/test_*`, or by part of their path. Ignored files are skipped.";
    Tool::new(
        "find_files",
        description,
        (json!({"pattern": {"type": "string"}}), &["pattern"]),
        |_, Find { pattern }| {
            let glob = pattern.contains(['*', '?', '[', '{']).then(|| Glob::new(&pattern)).transpose()?;
            Prepared::blocking(Need::Nothing, move |turn| {
                let (mut files, part) =
                    (search(turn).files(glob.as_ref()), pattern.trim_start_matches("./").to_lowercase());
                files.retain(|path| glob.is_some() || path.to_lowercase().contains(&part));
                Ok(report(
                    turn,
                    files.iter().take(MAX_FILES).map(|path| format!("{path}\n")),
                    files.len(),
                    "file",
                ))
            })
        },
    )
    .read_only()
}

fn search(turn: &Turn) -> Search<'_> {
    Search { workspace: turn.workspace(), secrets: turn.settings.secret_files(), cancel: &turn.cancel }
}

fn report(turn: &Turn, mut lines: impl Iterator<Item = String>, total: usize, noun: &str) -> Outcome {
    let (mut output, mut shown, limit) = (String::new(), 0, turn.result_bytes());
    while let Some(line) = lines.next().filter(|_| output.len() < limit) {
        output += &line;
        shown += 1;
    }
    if total == 0 {
        output = format!("No {noun} found.");
    } else if shown < total {
        output += &format!(
            "[The first {shown} of {}; {} are left out. Narrow the search.]",
            count(total, noun),
            total - shown
        );
    }
    Outcome::new(output, count(total, noun))
}
