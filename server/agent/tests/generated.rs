//! Keeps the configuration's JSON Schema and reference equal to its Rust types.
//! `make generate` rewrites them.

use expect_test::expect_file;
use margent_agent::config::Config;
use margent_llm::preset::PRESETS;
use schemars::generate::SchemaSettings;
use serde_json::Value;

fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<Config>().to_value()
}

#[test]
fn schema_is_current() {
    expect_file!["../../../docs/config.schema.json"]
        .assert_eq(&(serde_json::to_string_pretty(&schema()).unwrap() + "\n"));
}

#[test]
fn reference_is_current() {
    let mut page = "<!-- Generated from server/agent/src/config by `make generate`. Do not edit. -->\n\n\
        # Configuration reference\n\nEvery key of `config.yaml`. [Configuration](configuration.md) says where the \
        file lives and has examples.\n\n| key | type | meaning |\n|---|---|---|\n"
        .to_owned();
    rows("", &schema(), &mut page);
    page += "\n## Providers\n\n| `provider` | for | base URL | key variable | default model | window |\n|---|---|---|---|---|---|\n";
    for preset in PRESETS.iter() {
        let code = |text: &Option<String>| text.as_ref().map_or("none".into(), |text| format!("`{text}`"));
        let (key, model) = (code(&preset.key_variable), code(&preset.default_model));
        page += &format!(
            "| `{}` | {} | `{}` | {key} | {model} | {} |\n",
            preset.name, preset.label, preset.base_url, preset.context_tokens
        );
    }
    expect_file!["../../../docs/configuration-reference.md"].assert_eq(&page);
}

fn rows(prefix: &str, object: &Value, page: &mut String) {
    for (name, property) in object["properties"].as_object().into_iter().flatten() {
        let meaning = property["description"].as_str().unwrap().replace('\n', " ");
        let choices = names(property);
        let kind = if choices.is_empty() {
            property["type"].get(0).unwrap_or(&property["type"]).as_str().unwrap().into()
        } else {
            choices.join(", ")
        };
        *page += &format!("| `{prefix}{name}` | {kind} | {meaning} |\n");
        rows(&format!("{prefix}{name}."), property, page);
        rows(&format!("{prefix}{name}[]."), &property["items"], page);
    }
}

/// The strings that an enum allows, however its schema nests them.
fn names(schema: &Value) -> Vec<String> {
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    let own =
        list("enum").chain(schema.get("const")).filter_map(Value::as_str).map(|name| format!("`{name}`"));
    own.chain(list("anyOf").chain(list("oneOf")).flat_map(names)).collect()
}
