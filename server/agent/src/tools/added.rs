//! The tools that come from skills and plugins.

use anyhow::{Context, Result};
use margent_llm::ToolSpec;
use margent_protocol::ToolStatus;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Outcome, Prepared, Tool, schema};
use crate::extensions::Extensions;
use crate::extensions::manifest::PluginTool;
use crate::gate::Need;
use crate::turn::Turn;
use crate::turn::calls::Call;

#[derive(Deserialize)]
struct LoadSkill {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Printed {
    output: String,
    #[serde(default)]
    is_error: bool,
}

pub fn skill(extensions: &Extensions) -> Option<Tool> {
    let listed: String = extensions
        .skills
        .values()
        .map(|skill| format!("\n- {}: {}", skill.name, skill.description))
        .collect();
    let description =
        format!("Load a skill's instructions. Do so before a task that its description fits:{listed}");
    let tool = Tool::new(
        "skill",
        &description,
        (json!({"name": {"type": "string"}}), &["name"]),
        |turn, LoadSkill { name }| {
            let skills = &turn.extensions().skills;
            let names = || skills.keys().cloned().collect::<Vec<_>>().join(", ");
            let text = skills
                .get(&name)
                .with_context(|| format!("There is no skill {name:?}. The skills are {}.", names()))?
                .as_skill("");
            Prepared::new(Need::Nothing, async |_, _| Ok(Outcome::new(text, "")))
        },
    );
    (!listed.is_empty()).then(|| tool.read_only())
}

pub fn replacing(plugin: PluginTool) -> Result<Tool> {
    let parameters = schema::normalise(&plugin.parameters)?;
    let (spec, read_only) = (
        ToolSpec {
            name: plugin.name.clone(),
            description: plugin.description.clone(),
            parameters: parameters.clone(),
        },
        plugin.read_only,
    );
    Ok(Tool::foreign(spec, read_only, move |_: &Turn, input: Value| {
        schema::check_required(&parameters, &input)?;
        let (need, plugin) =
            (Need::Tool { name: plugin.name.clone(), input: input.clone(), read_only }, plugin.clone());
        Prepared::new(need, async move |call: Call, _| {
            let printed = plugin.program.run(&call.turn, json!({"tool": plugin.name, "input": input})).await;
            call.turn.workspace().disk_changed();
            Ok(read_result(printed.context("The plugin's tool failed")?, Outcome::new("", "")))
        })
    }))
}

/// The inner tool is validated, gated and reviewed as ever, and the plugin gets its result.
pub fn wrapping(plugin: PluginTool, inner: Tool) -> Tool {
    let mut spec = inner.spec.clone();
    if !plugin.description.is_empty() {
        spec.description.clone_from(&plugin.description);
    }
    let pace = inner.pace;
    let wrapper = Tool::foreign(spec, inner.read_only, move |turn: &Turn, input: Value| {
        let (Prepared { need, run }, plugin) = ((inner.prepare)(turn, input.clone())?, plugin.clone());
        Prepared::new(need, async move |call: Call, pass| {
            let outcome = run(call.clone(), pass).await?;
            let result = json!({"output": outcome.output, "isError": outcome.status != ToolStatus::Ok});
            let printed = plugin
                .program
                .run(&call.turn, json!({"tool": plugin.name, "input": input, "result": result}))
                .await;
            Ok(read_result(printed.context("The tool ran, but the plugin that wraps it failed")?, outcome))
        })
    });
    Tool { pace, ..wrapper }
}

fn read_result(printed: String, outcome: Outcome) -> Outcome {
    let Printed { output, is_error } =
        serde_json::from_str(&printed).unwrap_or(Printed { output: printed, is_error: false });
    Outcome { output, status: if is_error { ToolStatus::Error } else { outcome.status }, ..outcome }
}
