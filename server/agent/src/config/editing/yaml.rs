//! `config.yaml` as a value, and a new value in its text.

use std::sync::LazyLock;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use yaml_edit::{ScalarValue, YamlFile, YamlNode, YamlValue};

use super::patch::{BY_HAND, Node, patch, whole_numbers};
use crate::config::Config;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let inlined =
        schemars::generate::SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    inlined.into_generator().into_root_schema_for::<Config>().to_value()
});

pub fn parse(text: &str) -> Result<Value> {
    let parsed: Option<Value> =
        serde_saphyr::from_str(text).map_err(|error| anyhow!("{}", error.without_snippet()))?;
    let mut value = parsed.unwrap_or(json!({}));
    ensure!(value.is_object(), "it must hold settings by name");
    if let Some(root) = text.parse().ok().as_ref().and_then(root) {
        keep_spellings(&mut value, &root, &SCHEMA);
    }
    Ok(whole_numbers(value))
}

fn root(file: &YamlFile) -> Option<YamlNode> {
    file.document()?.as_mapping().map(YamlNode::Mapping)
}

/// Where text is wanted, `off` and `4.10` are text, as they are when the settings load.
fn keep_spellings(value: &mut Value, node: &YamlNode, schema: &Value) -> Option<()> {
    let schema = schema.pointer("/anyOf/0").unwrap_or(schema);
    match value {
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| {
            let schema = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            node.field(key).and_then(|node| keep_spellings(value, &node, schema));
        }),
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, value)| {
            node.item(index).and_then(|node| keep_spellings(value, &node, &schema["items"]));
        }),
        Value::Bool(_) | Value::Number(_) if schema.to_string().contains("\"string\"") => {
            *value = node.as_scalar()?.as_string().into()
        }
        _ => {}
    }
    None
}

pub fn write(text: &str, new: &Value) -> Result<String> {
    let text = &with_models_in_order(text, &parse(text)?["models"], &new["models"])
        .unwrap_or_else(|| text.to_owned());
    let (old, file) =
        (parse(text).map_err(|_| anyhow!(BY_HAND))?, text.parse().map_err(|_| anyhow!(BY_HAND))?);
    let patched = match root(&file) {
        _ if old == *new => text.to_owned(),
        Some(root) => {
            patch(&root, &old, new);
            file.to_string()
        }
        // A file of comments alone has nothing to hang new keys on, so they grow from one that is then patched away.
        None => format!(
            "{text}{}{}",
            if text.is_empty() || text.ends_with('\n') { "" } else { "\n" },
            write("_: 0\n", new)?
        ),
    };
    ensure!(parse(&patched).is_ok_and(|value| value == *new), BY_HAND);
    Ok(patched)
}

/// Moves each model's lines with the comments above and beside them, which the syntax tree leaves behind.
fn with_models_in_order(text: &str, old: &Value, new: &Value) -> Option<String> {
    let (old, new, text) =
        (old.as_array()?, new.as_array()?, format!("{}\n", text.strip_suffix('\n').unwrap_or(text)));
    let places: Vec<_> =
        old.iter().map(|model| new.iter().position(|wanted| wanted["name"] == model["name"])).collect();
    let (lines, indent) =
        (margent_workspace::diff::lines(&text), |line: &str| line.len() - line.trim_start().len());
    let is_aside = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
    let first = lines
        .iter()
        .position(|line| line.starts_with("models:"))
        .filter(|_| !places.iter().flatten().is_sorted())?
        + 1;
    let margin = indent(lines[first..].iter().find(|line| !is_aside(line))?);
    // The line after each model's last.
    let mut ends = Vec::new();
    for (number, line) in lines.iter().enumerate().skip(first) {
        match ends.last_mut() {
            _ if indent(line) == margin && line.trim_start().starts_with('-') && !line.starts_with("---") => {
                ends.push(number + 1)
            }
            Some(end) if indent(line) > margin && !line.trim().is_empty() => *end = number + 1,
            _ if is_aside(line) => {}
            _ => break,
        }
    }
    let starts = [first].into_iter().chain(ends.clone());
    let mut models: Vec<_> = places
        .iter()
        .zip(starts.zip(&ends))
        .map(|(place, (start, end))| (place, &lines[start..*end]))
        .collect();
    models.sort_by_key(|(place, _)| place.unwrap_or(usize::MAX));
    let moved = models.iter().flat_map(|(_, lines)| *lines);
    let rest = &lines[*ends.last().filter(|_| ends.len() == old.len())?..];
    Some(lines[..first].iter().chain(moved).chain(rest).copied().collect())
}

impl Node for YamlNode {
    fn field(&self, key: &str) -> Option<Self> {
        self.as_mapping()?.get(key)
    }

    fn set_field(&self, key: &str, value: Option<&Value>) -> Option<()> {
        self.as_mapping().map(|fields| match value {
            Some(value) => fields.set(key, to_yaml(value)),
            None => _ = fields.remove(key),
        })
    }

    fn rename_field(&self, key: &str, new_key: &str) -> Option<()> {
        self.as_mapping()?.rename_key(key, new_key).then_some(())
    }

    fn item(&self, index: usize) -> Option<Self> {
        self.as_sequence()?.get(index)
    }

    fn insert_item(&self, index: usize, value: &Value) -> Option<()> {
        self.as_sequence().map(|items| items.insert(index, to_yaml(value)))
    }

    fn remove_item(&self, index: usize) -> Option<()> {
        self.as_sequence()?.remove(index).map(drop)
    }

    fn set_item(&self, index: usize, value: &Value) -> Option<()> {
        self.as_sequence()?.set(index, to_yaml(value)).then_some(())
    }

    fn move_item(&self, from: usize, to: usize, _: &Value) -> Option<()> {
        self.as_sequence()?.insert(to, self.item(from)?);
        self.remove_item(from + 1)
    }
}

fn to_yaml(value: &Value) -> YamlValue {
    YamlValue::Scalar(match value {
        Value::Object(fields) => {
            return YamlValue::Mapping(
                fields.iter().map(|(key, value)| (key.clone(), to_yaml(value))).collect(),
            );
        }
        Value::Array(items) => return YamlValue::Sequence(items.iter().map(to_yaml).collect()),
        Value::String(text) if serde_saphyr::from_str::<Value>(text).is_ok_and(|bare| bare == *value) => {
            ScalarValue::string(text)
        }
        Value::String(text) => ScalarValue::double_quoted(text),
        other => ScalarValue::parse(other.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const YAML: [&str; 4] = [
        "",
        "# mine\n",
        "# mine\nmodels:  # best first\n  - name: a\n    provider: x  # why\n  - { name: b, provider: y }\npermissions:\n  # careful\n  bash: { allow: [\"cargo test\", ls] }\n",
        "models:\n- name: b\n  headers:\n    a: b\n- name: a\npermissions:\n# mine\n",
    ];

    fn settings() -> impl Strategy<Value = Value> {
        let text = || {
            prop::sample::select(vec![
                "x", "ls", "off", "no", "1", "rm -rf *", "a: b", "#é", "", "[a], b", "null", "'\"\\",
            ])
        };
        let model =
            ("[abc]", text(), prop::option::of(text())).prop_map(|(name, provider, header)| match header {
                Some(header) => json!({"name": name, "provider": provider, "headers": {"a": header}}),
                None => json!({"name": name, "provider": provider}),
            });
        (prop::collection::vec(model, 0..4), prop::collection::vec(text(), 0..3), 0..3u8).prop_map(
            |(models, allow, more)| {
                let mut value = json!({"models": models, "permissions": {"bash": {"allow": allow}}});
                (0..more)
                    .for_each(|n| value[format!("k{n}")] = json!({"on": true, "share": 0.5, "count": n}));
                value
            },
        )
    }

    #[test]
    fn comments_stay_with_what_they_are_about() {
        let mut value = parse(YAML[2]).unwrap();
        value["models"].as_array_mut().unwrap().reverse();
        value["models"].as_array_mut().unwrap().push(json!({"name": "c", "api_key_env": "K"}));
        value["permissions"]["mode"] = "plan".into();
        let expected = "# mine\nmodels:  # best first\n  - { name: b, provider: y }\n  - name: a\n    provider: x  # why\n  - name: c\n    api_key_env: K\n\
            permissions:\n  # careful\n  bash: { allow: [\"cargo test\", ls] }\n  mode: plan\n";
        assert_eq!(write(YAML[2], &value).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_run_of_changes_can_be_saved(start in 0..YAML.len(), values in prop::collection::vec(settings(), 1..4)) {
            let (mut as_yaml, mut as_json) = (YAML[start].to_owned(), "// mine\n{}".to_owned());
            for value in values {
                let failed = |text: &str| TestCaseError::fail(format!("from\n{text}\nto {value}"));
                as_yaml = write(&as_yaml, &value).map_err(|_| failed(&as_yaml))?;
                as_json = crate::config::editing::json::write(&as_json, &value).map_err(|_| failed(&as_json))?;
            }
            prop_assert!((start == 0 || as_yaml.contains("# mine")) && as_json.contains("// mine"), "{}", as_yaml);
        }
    }
}
