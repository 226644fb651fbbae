//! Giving a syntax tree a new value by changing only what differs, so that its comments stay.

use serde_json::Value;

pub const BY_HAND: &str = "This change cannot be made without disturbing the rest of the file, so nothing was saved. Make it by hand.";

/// A browser cannot tell `3.0` from `3`, so neither does a comparison.
pub fn whole_numbers(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, whole_numbers(value))).collect(),
        Value::Array(items) => items.into_iter().map(whole_numbers).collect(),
        _ if let Some(number) = value.as_f64()
            && number.fract() == 0.0
            && number.abs() < 1e15 =>
        {
            (number as i64).into()
        }
        _ => value,
    }
}

/// A node of a syntax tree. An operation that does not fit the node does nothing, which the caller's check finds.
pub trait Node: Sized {
    fn field(&self, key: &str) -> Option<Self>;
    fn set_field(&self, key: &str, value: Option<&Value>) -> Option<()>;
    fn rename_field(&self, key: &str, new_key: &str) -> Option<()>;
    fn item(&self, index: usize) -> Option<Self>;
    fn insert_item(&self, index: usize, value: &Value) -> Option<()>;
    fn remove_item(&self, index: usize) -> Option<()>;
    fn set_item(&self, index: usize, value: &Value) -> Option<()> {
        self.insert_item(index, value).and(self.remove_item(index + 1))
    }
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
pub fn patch(node: &impl Node, old: &Value, new: &Value) -> Option<()> {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            let mut old = old.clone();
            let renamed = |((was, value), (is, wanted)): &((&String, &Value), (&String, &Value))| {
                value.is_object() && wanted.is_object() && !new.contains_key(*was) && !old.contains_key(*is)
            };
            let renames: Vec<_> =
                old.iter().zip(new).filter(renamed).map(|((was, _), (is, _))| (was.clone(), is)).collect();
            for (was, is) in renames {
                node.rename_field(&was, is)?;
                old.shift_remove(&was).map(|value| old.insert(is.clone(), value));
            }
            for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
                let known = old.get(key).filter(|old| can_patch(old, value)).cloned();
                let now = known.or_else(|| node.set_field(key, Some(&seed(value))).map(|()| seed(value)))?;
                patch(&node.field(key)?, &now, value)?;
            }
            old.keys().filter(|key| !new.contains_key(*key)).try_for_each(|key| node.set_field(key, None))?;
        }
        (Value::Array(old), Value::Array(new)) => patch_list(node, old, new)?,
        _ => return None,
    }
    Some(())
}

fn patch_list(node: &impl Node, old: &[Value], new: &[Value]) -> Option<()> {
    let mut now = old.to_vec();
    let same = |a: &Value, b: &Value| a == b || a.get("name").is_some_and(|name| b.get("name") == Some(name));
    let is_spare = |item: &Value| !new.iter().any(|wanted| same(item, wanted));
    // A record that is mostly another's was renamed, and keeps its comments. Any other takes them with it.
    let alike = |a: &Value, b: &Value| {
        a.as_object()
            .is_none_or(|a| 2 * a.iter().filter(|(key, value)| b.get(key) == Some(value)).count() >= a.len())
    };
    let is_gone = |item: &Value| {
        is_spare(item)
            && !new.iter().any(|wanted| alike(item, wanted) && !old.iter().any(|other| same(other, wanted)))
    };
    while let Some(spare) = now
        .iter()
        .rposition(is_gone)
        .or_else(|| now.iter().rposition(is_spare).filter(|_| now.len() > new.len()))
        .filter(|_| now.len() > 1)
    {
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
            None if now.get(index).is_some_and(|item| is_spare(item) && alike(item, wanted)) => {
                if !can_patch(&now[index], wanted) {
                    now[index] = seed(wanted);
                    node.set_item(index, &now[index])?;
                }
            }
            None => {
                node.insert_item(index, &seed(wanted))?;
                now.insert(index, seed(wanted));
            }
        }
        patch(&node.item(index)?, &now[index], wanted)?;
    }
    (new.len()..now.len()).rev().try_for_each(|index| node.remove_item(index))
}
