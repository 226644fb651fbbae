//! A JSON file as people write it, with comments and trailing commas, and a new value in its text.

use anyhow::{Result, ensure};
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};

use super::patch::{BY_HAND, Node, patch, whole_numbers};

pub fn parse(text: &str) -> Result<Value> {
    let options = jsonc_parser::ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..Default::default()
    };
    Ok(whole_numbers(
        jsonc_parser::parse_to_serde_value::<Option<Value>>(text, &options)?.unwrap_or(json!({})),
    ))
}

pub fn write(text: &str, new: &Value) -> Result<String> {
    let (old, root) = (parse(text)?, CstRootNode::parse(text, &Default::default())?);
    patch(&CstNode::from(root.object_value_or_set()), &old, new);
    let patched = root.to_string();
    ensure!(parse(&patched).is_ok_and(|value| value == *new), BY_HAND);
    Ok(patched)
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

    fn rename_field(&self, key: &str, new_key: &str) -> Option<()> {
        self.as_object()?
            .get(key)?
            .name()?
            .as_string_lit()
            .map(|name| name.set_raw_value(Value::from(new_key).to_string()))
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
