use margent_protocol::method::Flow;

use crate::model::{Kind, Protocol, Shape, name_of};

const INTRODUCTION: &str = "# Protocol

`margent lsp` speaks JSON-RPC 2.0 on stdio in LSP framing. Standard LSP carries the lifecycle
(`initialize`, whose `rootUri` may be absent and whose `initializationOptions` are
[ClientOptions](#clientoptions)), document sync (`textDocument/didOpen`, `didChange`, `didSave`,
`didClose`) and edits to open buffers (`workspace/applyEdit`). Positions are UTF-16 unless the client
offers UTF-8 or UTF-32.

An edit names the version that it was merged against. Check that version and apply the edit in one
tick, or answer `applied: false`, and the server merges again.

Absent fields are left out, never `null`, and `[]` is accepted for empty parameters. A message may be
up to 64 MiB. A refused request has error -32602 (bad parameters), -32801 (a stale review) or -32803,
with a message for the user.
";

pub fn render(protocol: &Protocol) -> String {
    let mut out = format!("<!-- {} -->\n\n{INTRODUCTION}", crate::BANNER);
    for (flow, title) in [
        (Flow::ClientRequest, "Requests from the client"),
        (Flow::ClientNotification, "Notifications from the client"),
        (Flow::ServerRequest, "Requests from the server"),
        (Flow::ServerNotification, "Notifications from the server"),
    ] {
        out += &format!("\n## {title}\n\n| method | types | meaning |\n|---|---|---|\n");
        for method in protocol.methods.iter().filter(|method| method.flow == flow) {
            let mut types = link(&name_of(&method.params));
            if matches!(flow, Flow::ClientRequest | Flow::ServerRequest) {
                types += &format!(" → {}", link(&name_of(&method.result)));
            }
            out += &format!("| `{}` | {types} |{} |\n", method.name, method.doc);
        }
    }
    out += "\n## Events\n\nA [SessionEvent](#sessionevent) also has a `type` and its `data`.\n";
    out += "\n| type | data | meaning |\n|---|---|---|\n";
    for event in &protocol.events {
        out += &format!("| `{}` | {} | {} |\n", event.name, spell(&event.kind), event.doc);
    }
    out += "\n## Types\n";
    for definition in &protocol.types {
        out += &format!("\n### {}\n", definition.name);
        if !definition.doc.is_empty() {
            out += &format!("\n{}\n", definition.doc);
        }
        match &definition.shape {
            Shape::Struct(fields) if fields.is_empty() => {}
            Shape::Struct(fields) => {
                out += "\n| field | type | meaning |\n|---|---|---|\n";
                for field in fields {
                    let mark = if field.optional { "?" } else { "" };
                    out += &format!("| `{}{mark}` | {} | {} |\n", field.name, spell(&field.kind), field.doc);
                }
            }
            Shape::Names(names) => {
                out += "\n";
                for (name, doc) in names {
                    out += &format!("- `{name}`{}{doc}\n", if doc.is_empty() { "" } else { ": " });
                }
            }
        }
    }
    out
}

fn link(name: &str) -> String {
    format!("[{name}](#{})", name.to_lowercase())
}

fn spell(kind: &Kind) -> String {
    match kind {
        Kind::Named(name) => link(name),
        Kind::List(item) => format!("list of {}", spell(item)),
        Kind::Plain(name) => name.clone(),
    }
}
