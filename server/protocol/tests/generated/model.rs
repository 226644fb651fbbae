//! The protocol's JSON Schema, reduced to the few shapes that it uses.

use margent_protocol::method::{self, Description};
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

pub struct Protocol {
    pub methods: Vec<Description>,
    /// Each event's `type`, with the type of its `data`.
    pub events: Vec<Field>,
    pub types: Vec<Definition>,
}

pub struct Definition {
    pub name: String,
    pub doc: String,
    pub shape: Shape,
}

pub enum Shape {
    Struct(Vec<Field>),
    /// Each string, with its documentation.
    Names(Vec<(String, String)>),
}

pub struct Field {
    pub name: String,
    pub doc: String,
    pub optional: bool,
    pub kind: Kind,
}

pub enum Kind {
    Named(String),
    List(Box<Kind>),
    /// A JSON Schema type such as `string`, or `any`.
    Plain(String),
}

impl Protocol {
    pub fn load() -> Self {
        let mut schemas = SchemaGenerator::default();
        let methods = method::describe(&mut schemas);
        schemas.subschema_for::<margent_protocol::ClientOptions>();
        let definitions = schemas.take_definitions(true);
        let events = items(&definitions["SessionEvent"]["oneOf"])
            .map(|event| Field {
                name: text(&event["properties"]["type"]["const"]),
                doc: doc(event),
                optional: false,
                kind: kind(&event["properties"]["data"]),
            })
            .collect();
        let mut types: Vec<_> = definitions
            .iter()
            .map(|(name, schema)| Definition { name: name.clone(), doc: doc(schema), shape: shape(schema) })
            .collect();
        types.sort_by(|a, b| a.name.cmp(&b.name));
        Self { methods, events, types }
    }
}

pub fn name_of(reference: &Schema) -> String {
    last_segment(&reference.as_value()["$ref"])
}

fn shape(schema: &Value) -> Shape {
    if schema["type"] == "object" {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let field = |(name, property): (&String, &Value)| Field {
            name: name.clone(),
            doc: doc(property),
            optional: !items(&schema["required"]).any(|required| required == name),
            kind: kind(property),
        };
        return Shape::Struct(properties.map(field).collect());
    }
    let groups = items(&schema["oneOf"]).chain([schema]);
    let names = groups.flat_map(|group| {
        let plain = items(&group["enum"]).map(|name| (text(name), String::new()));
        plain.chain(group.get("const").map(|name| (text(name), doc(group))))
    });
    Shape::Names(names.collect())
}

fn kind(schema: &Value) -> Kind {
    if let Some(reference) = schema.get("$ref") {
        return Kind::Named(last_segment(reference));
    }
    // An optional value lists its real type first, then null.
    if let Some(present) = schema["anyOf"].get(0) {
        return kind(present);
    }
    match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
        Some("array") => Kind::List(Box::new(kind(&schema["items"]))),
        name => Kind::Plain(name.unwrap_or("any").to_owned()),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn doc(schema: &Value) -> String {
    text(&schema["description"]).replace('\n', " ")
}

fn last_segment(reference: &Value) -> String {
    text(reference).rsplit('/').next().unwrap().to_owned()
}
