//! Margent's calls, questions and settings in ACP's shapes.

use margent_agent::Service;
use margent_protocol::*;
use serde_json::{Value, json};
use strum::VariantNames;

use super::client::Project;

pub fn block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// Clients read content as Markdown, so plain text goes in a block that it cannot end.
pub fn fenced(language: &str, text: &str) -> Value {
    json!({"type": "content", "content": block(&margent_workspace::output::fenced(language, text))})
}

pub fn call(project: &Project, ToolUse { name, summary, input, .. }: &ToolUse) -> Value {
    let kind = match name.as_str() {
        "read_file" | "list_dir" | "skill" => "read",
        "edit_file" | "write_file" => "edit",
        "delete_file" => "delete",
        "move_file" => "move",
        "grep" | "find_files" => "search",
        "run_command" => "execute",
        "fetch" => "fetch",
        "todo" => "think",
        _ => "other",
    };
    let path = input.as_ref().and_then(|input| input["path"].as_str()).filter(|_| kind != "other");
    let locations = Vec::from_iter(path.map(|path| json!({"path": project.absolute( path)})));
    json!({"title": summary, "kind": kind, "status": "pending", "rawInput": input, "locations": locations})
}

pub fn result(project: &Project, result: &ToolResult) -> Value {
    let status = if result.is_error { "failed" } else { "completed" };
    let mut update =
        json!({"title": result.summary, "status": status, "content": [fenced("", &result.output)]});
    if let Some(Location { path, line }) = &result.location {
        update["locations"] = json!([{"path": project.absolute( path), "line": line}]);
    }
    if let (Some(diff), Some(Location { path, .. })) = (&result.diff, &result.location) {
        let part = |(old, new)| json!({"type": "diff", "path": project.absolute( path), "oldText": Some(old).filter(|_| !result.output.starts_with("Created ")), "newText": new});
        update["content"] = sides(diff).into_iter().map(part).collect();
    } else if let Some(diff) = &result.diff {
        update["content"] = json!([fenced("diff", diff)]);
    }
    update
}

/// The old and new text of each hunk of a unified diff.
fn sides(diff: &str) -> Vec<(String, String)> {
    let (mut hunks, mut lines) = (Vec::<(String, String)>::new(), diff.split_inclusive('\n').peekable());
    while let Some(line) = lines.next() {
        let unended = lines.next_if(|next| next.starts_with('\\')).is_some();
        match (line.split_at_checked(1), hunks.last_mut()) {
            (Some(("@", _)), _) => hunks.push(Default::default()),
            (Some((sign @ (" " | "-" | "+"), text)), Some((old, new))) => {
                let sides = (sign != "+").then_some(old).into_iter().chain((sign != "-").then_some(new));
                sides.for_each(|side| *side += if unended { text.trim_end_matches('\n') } else { text });
            }
            _ => {}
        }
    }
    hunks
}

pub fn question(project: &Project, Question { summary, detail, change, .. }: &Question) -> Value {
    let diff = change.as_ref().map(|change| {
        let old = (change.op != ChangeOp::Create).then_some(&change.before);
        json!({"type": "diff", "path": project.absolute( &change.path), "oldText": old, "newText": change.after})
    });
    let content: Vec<_> = detail.iter().map(|detail| fenced("", detail)).chain(diff).collect();
    json!({"title": summary, "status": "pending", "content": content})
}

pub fn options(question: &Question) -> Value {
    let option = |answer: &Answer| {
        let kind = match answer.decision {
            Decision::Allow => "allow_once",
            Decision::Always => "allow_always",
            Decision::Deny => "reject_once",
        };
        json!({"optionId": answer.key, "name": answer.label, "kind": kind})
    };
    question.options.iter().map(option).collect()
}

pub fn plan(tasks: &[Task]) -> Value {
    let entry = |Task { text, status }: &Task| {
        let status = match status {
            TaskStatus::Pending => "pending",
            TaskStatus::Active => "in_progress",
            TaskStatus::Done => "completed",
        };
        json!({"content": text, "priority": "medium", "status": status})
    };
    json!({"entries": tasks.iter().map(entry).collect::<Vec<_>>()})
}

pub fn config_options(service: &Service, status: &Status) -> Vec<Value> {
    let select = |id: &str, name: &str, category: &str, current: String, values: Vec<String>| {
        let options: Vec<_> = values.iter().map(|value| json!({"value": value, "name": value})).collect();
        json!({"id": id, "name": name, "category": category, "type": "select", "currentValue": current, "options": options})
    };
    let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
    let model = status.model.as_deref().map(|label| {
        let (current, models) = service.configured_models(label);
        select("model", "Model", "model", current, models)
    });
    let effort = status.effort.unwrap_or(Effort::Default).to_string();
    let mode = select("mode", "Mode", "mode", status.mode.to_string(), names(Mode::VARIANTS));
    [mode]
        .into_iter()
        .chain(model)
        .chain([select("effort", "Effort", "thought_level", effort, names(Effort::VARIANTS))])
        .collect()
}
