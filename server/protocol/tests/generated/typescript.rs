use margent_protocol::method::Flow;

use crate::model::{Kind, Protocol, Shape, name_of};

pub fn render(protocol: &Protocol) -> String {
    let mut out = format!("// {}\n", crate::BANNER);
    for definition in &protocol.types {
        let name = &definition.name;
        out += &format!("\n{}", comment("", &definition.doc));
        match &definition.shape {
            Shape::Names(names) => {
                let names: Vec<_> = names.iter().map(|(name, _)| format!("{name:?}")).collect();
                out += &format!("export type {name} = {};\n", names.join(" | "));
            }
            Shape::Struct(fields) if fields.is_empty() => {
                out += &format!("export type {name} = Record<string, never>;\n");
            }
            Shape::Struct(fields) => {
                let base = if name == "SessionEvent" { "AgentEvent & " } else { "" };
                out += &format!("export type {name} = {base}{{\n");
                for field in fields {
                    let mark = if field.optional { "?" } else { "" };
                    out += &comment("  ", &field.doc);
                    out += &format!("  {}{mark}: {};\n", field.name, spell(&field.kind));
                }
                out += "};\n";
            }
        }
    }
    out += "\nexport type AgentEvent =";
    for event in &protocol.events {
        let (doc, data) = (comment("  ", &event.doc), spell(&event.kind));
        out += &format!("\n{doc}  | {{ type: {:?}; data: {data} }}", event.name);
    }
    out += ";\n\nexport type Requests = {\n";
    for method in protocol.methods.iter().filter(|method| method.flow == Flow::ClientRequest) {
        let (params, result) = (name_of(&method.params), name_of(&method.result));
        out += &comment("  ", method.doc.trim());
        out += &format!("  {:?}: {{ params: {params}; result: {result} }};\n", method.name);
    }
    out + "};\n"
}

fn comment(indent: &str, doc: &str) -> String {
    if doc.is_empty() { String::new() } else { format!("{indent}/** {doc} */\n") }
}

fn spell(kind: &Kind) -> String {
    match kind {
        Kind::List(item) => format!("{}[]", spell(item)),
        Kind::Plain(name) if name == "integer" => "number".into(),
        Kind::Plain(name) if name == "any" => "unknown".into(),
        Kind::Named(name) | Kind::Plain(name) => name.clone(),
    }
}
