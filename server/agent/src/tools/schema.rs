//! Making other people's tool names and schemas acceptable to every model API.

use anyhow::{Result, bail, ensure};
use margent_workspace::anchor::hash;
use serde_json::{Map, Value, json};

const MAX_NAME_BYTES: usize = 64;

/// Within `[A-Za-z0-9_-]{1,64}`, with a stable hash if it is too long or `taken`.
pub fn safe_name(name: &str, taken: impl Fn(&str) -> bool) -> String {
    let safe = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    match safe.len() > MAX_NAME_BYTES || taken(&safe) {
        true => format!("{}_{:08x}", &safe[..safe.len().min(MAX_NAME_BYTES - 9)], hash(name) as u32),
        false => safe,
    }
}

/// An object with `properties` and no combinator at its root, which each provider demands one of.
pub fn normalise(schema: &Value) -> Result<Value> {
    let mut root = match schema {
        Value::Null => Map::new(),
        Value::Object(root) => root.clone(),
        _ => bail!("its input schema is not an object"),
    };
    ensure!(
        root.get("type").is_none_or(|kind| kind == "object"),
        "its input schema does not describe an object"
    );
    let mut properties =
        root.remove("properties").and_then(|found| found.as_object().cloned()).unwrap_or_default();
    let referred = root.remove("$ref").map(|target| json!([{"$ref": target}]));
    for branches in ["oneOf", "anyOf", "allOf"]
        .into_iter()
        .filter_map(|key| root.remove(key))
        .chain(referred)
        .collect::<Vec<_>>()
    {
        for branch in branches.as_array().into_iter().flatten() {
            let branch = branch["$ref"]
                .as_str()
                .and_then(|target| schema.pointer(target.strip_prefix('#')?))
                .unwrap_or(branch);
            for (name, property) in branch["properties"].as_object().into_iter().flatten() {
                let known = properties.entry(name).or_insert_with(|| property.clone());
                if known != property {
                    *known = json!({"anyOf": [known, property]});
                }
            }
        }
    }
    root.retain(|key, _| !["$schema", "not", "enum"].contains(&key.as_str()));
    root.extend([("type".to_owned(), "object".into()), ("properties".to_owned(), properties.into())]);
    Ok(root.into())
}

/// Nobody is asked about a call that lacks a required argument.
pub fn check_required(schema: &Value, input: &Value) -> Result<()> {
    match schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .find(|name| input.get(name).is_none())
    {
        Some(name) => bail!("Bad arguments: missing field `{name}`. The schema is {schema}"),
        None => Ok(()),
    }
}
