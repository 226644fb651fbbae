use crate::model::{Kind, Protocol, Shape};

pub fn render(protocol: &Protocol) -> String {
    let mut out = format!("---@meta\n-- {}\n", crate::BANNER);
    for definition in &protocol.types {
        let name = &definition.name;
        out += "\n";
        if !definition.doc.is_empty() {
            out += &format!("---{}\n", definition.doc);
        }
        match &definition.shape {
            Shape::Names(names) => {
                out += &format!("---@alias margent.{name} {}\n", union(names.iter().map(|(name, _)| name)));
            }
            Shape::Struct(fields) => {
                out += &format!("---@class margent.{name}\n");
                for field in fields {
                    let mark = if field.optional { "?" } else { "" };
                    let doc = if field.doc.is_empty() { String::new() } else { format!(" # {}", field.doc) };
                    out += &format!("---@field {}{mark} {}{doc}\n", field.name, spell(&field.kind));
                }
            }
        }
        if name == "SessionEvent" {
            let types = union(protocol.events.iter().map(|event| &event.name));
            out += &format!("---@field type {types}\n---@field data any # Its class follows from `type`.\n");
        }
    }
    out
}

fn union<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| format!("{name:?}")).collect::<Vec<_>>().join("|")
}

fn spell(kind: &Kind) -> String {
    match kind {
        Kind::Named(name) => format!("margent.{name}"),
        Kind::List(item) => format!("{}[]", spell(item)),
        Kind::Plain(name) => name.clone(),
    }
}
