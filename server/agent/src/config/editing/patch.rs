//! Giving a YAML or JSON file a new value by changing only what differs, so that its comments stay.

use anyhow::{Result, anyhow, ensure};
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};
use yaml_edit::{ScalarValue, YamlFile, YamlNode, YamlValue};

const BY_HAND: &str = "This change cannot be made without disturbing the rest of the file, so nothing was saved. Make it by hand.";

pub fn parse_yaml(text: &str) -> Result<Value> {
    let parsed: Option<Value> =
        serde_saphyr::from_str(text).map_err(|error| anyhow!("{}", error.without_snippet()))?;
    Ok(parsed.unwrap_or(json!({})))
}

/// JSON as people write it, with comments and trailing commas.
pub fn parse_json(text: &str) -> Result<Value> {
    let options = jsonc_parser::ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..Default::default()
    };
    Ok(jsonc_parser::parse_to_serde_value::<Option<Value>>(text, &options)?.unwrap_or(json!({})))
}

pub fn yaml(text: &str, new: &Value) -> Result<String> {
    let (old, file) = (parse_yaml(text)?, text.parse::<YamlFile>().map_err(|_| anyhow!(BY_HAND))?);
    // A file of comments alone has nothing to hang new keys on.
    let patched = match file.document().and_then(|document| document.as_mapping()) {
        Some(root) => {
            patch(&YamlNode::Mapping(root), &old, new);
            file.to_string()
        }
        None if old == *new => text.to_owned(),
        None => {
            let keys = yaml("_: 0\n", new)?;
            format!("{text}{}{keys}", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" })
        }
    };
    ensure!(parse_yaml(&patched).is_ok_and(|value| value == *new), BY_HAND);
    Ok(patched)
}

pub fn json(text: &str, new: &Value) -> Result<String> {
    let (old, root) = (parse_json(text)?, CstRootNode::parse(text, &Default::default())?);
    patch(&CstNode::from(root.object_value_or_set()), &old, new);
    let patched = root.to_string();
    ensure!(parse_json(&patched).is_ok_and(|value| value == *new), BY_HAND);
    Ok(patched)
}

/// A node of a syntax tree. An operation that does not fit the node does nothing, which the caller's check finds.
trait Node: Sized {
    fn field(&self, key: &str) -> Option<Self>;
    fn set_field(&self, key: &str, value: Option<&Value>) -> Option<()>;
    fn item(&self, index: usize) -> Option<Self>;
    fn insert_item(&self, index: usize, value: &Value) -> Option<()>;
    fn remove_item(&self, index: usize) -> Option<()>;
    fn move_item(&self, from: usize, to: usize, value: &Value) -> Option<()> {
        self.remove_item(from).and(self.insert_item(to, value))
    }
}

fn can_patch(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => !old.is_empty() && !new.is_empty(),
        (Value::Array(old), Value::Array(new)) => !old.is_empty() && !new.is_empty(),
        _ => false,
    }
}

/// The least of `value` that the rest can be added to, which keeps the order of its keys.
fn seed(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().take(1).map(|(key, value)| (key.clone(), seed(value))).collect()
        }
        Value::Array(items) => items.iter().take(1).map(seed).collect(),
        scalar => scalar.clone(),
    }
}

/// Additions come before removals, so that no collection is ever empty.
fn patch(node: &impl Node, old: &Value, new: &Value) -> Option<()> {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
                let known = old.get(key).filter(|old| can_patch(old, value)).cloned();
                let now = known.or_else(|| node.set_field(key, Some(&seed(value))).map(|()| seed(value)))?;
                patch(&node.field(key)?, &now, value)?;
            }
            old.keys().filter(|key| !new.contains_key(*key)).try_for_each(|key| node.set_field(key, None))?;
        }
        (Value::Array(old), Value::Array(new)) => patch_list(node, old.clone(), new)?,
        _ => return None,
    }
    Some(())
}

fn patch_list(node: &impl Node, mut now: Vec<Value>, new: &[Value]) -> Option<()> {
    let same = |a: &Value, b: &Value| a == b || a.get("name").is_some_and(|name| b.get("name") == Some(name));
    let is_spare = |item: &Value| !new.iter().any(|wanted| same(item, wanted));
    while let Some(spare) = now.iter().rposition(is_spare).filter(|_| now.len() > new.len()) {
        node.remove_item(spare)?;
        now.remove(spare);
    }
    for (index, wanted) in new.iter().enumerate() {
        match now[index..].iter().position(|item| same(item, wanted)) {
            Some(0) => {}
            Some(distance) => {
                node.move_item(index + distance, index, &now[index + distance])?;
                now[index..=index + distance].rotate_right(1);
            }
            None if now.get(index).is_some_and(|item| is_spare(item) && can_patch(item, wanted)) => {}
            None => {
                node.insert_item(index, &seed(wanted))?;
                now.insert(index, seed(wanted));
            }
        }
        patch(&node.item(index)?, &now[index], wanted)?;
    }
    (new.len()..now.len()).rev().try_for_each(|index| node.remove_item(index))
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

    fn item(&self, index: usize) -> Option<Self> {
        self.as_sequence()?.get(index)
    }

    fn insert_item(&self, index: usize, value: &Value) -> Option<()> {
        self.as_sequence().map(|items| items.insert(index, to_yaml(value)))
    }

    fn remove_item(&self, index: usize) -> Option<()> {
        self.as_sequence()?.remove(index).map(drop)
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
        Value::String(text) => ScalarValue::string(text),
        other => ScalarValue::parse(other.to_string()),
    })
}

impl Node for CstNode {
    fn field(&self, key: &str) -> Option<Self> {
        self.as_object()?.get(key)?.value()
    }

    fn set_field(&self, key: &str, value: Option<&Value>) -> Option<()> {
        self.as_object().map(|fields| match (fields.get(key), value) {
            (Some(field), Some(value)) => field.set_value(to_json(value)),
            (None, Some(value)) => _ = fields.append(key, to_json(value)),
            (field, None) => field.into_iter().for_each(|field| field.remove()),
        })
    }

    fn item(&self, index: usize) -> Option<Self> {
        self.as_array()?.elements().into_iter().nth(index)
    }

    fn insert_item(&self, index: usize, value: &Value) -> Option<()> {
        self.as_array().map(|items| _ = items.insert(index, to_json(value)))
    }

    fn remove_item(&self, index: usize) -> Option<()> {
        self.item(index).map(Self::remove)
    }
}

fn to_json(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), to_json(value))).collect())
        }
    }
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
        let mut value = parse_yaml(YAML[2]).unwrap();
        value["models"].as_array_mut().unwrap().reverse();
        value["models"].as_array_mut().unwrap().push(json!({"name": "c", "api_key_env": "K"}));
        value["permissions"]["mode"] = "plan".into();
        let expected = "# mine\nmodels:  # best first\n  - { name: b, provider: y }\n  - name: a\n    provider: x  # why\n  - name: c\n    api_key_env: K\n\
            permissions:\n  # careful\n  bash: { allow: [\"cargo test\", ls] }\n  mode: plan\n";
        assert_eq!(yaml(YAML[2], &value).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_run_of_changes_can_be_saved(start in 0..YAML.len(), values in prop::collection::vec(settings(), 1..4)) {
            let (mut as_yaml, mut as_json) = (YAML[start].to_owned(), "// mine\n{}".to_owned());
            for value in values {
                let failed = |text: &str| TestCaseError::fail(format!("from\n{text}\nto {value}"));
                as_yaml = yaml(&as_yaml, &value).map_err(|_| failed(&as_yaml))?;
                as_json = json(&as_json, &value).map_err(|_| failed(&as_json))?;
            }
            prop_assert!((start == 0 || as_yaml.contains("# mine")) && as_json.contains("// mine"), "{}", as_yaml);
        }
    }
}
