//! What the server and its clients say to each other, as plain types.
//!
//! The TypeScript and LuaCATS types and `docs/protocol.md` are generated from
//! this crate by `make generate`.

/// Declares camel-cased wire structs whose `None` fields are left out, because
/// JSON `null` is truthy in Lua.
macro_rules! wire {
    ($($item:item)*) => {$(
        #[serde_with::skip_serializing_none]
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

/// Declares enums that travel as snake-cased strings.
macro_rules! names {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $item
    )*};
}

mod editor;
mod event;
mod language;
pub mod method;
mod question;
mod session;
mod settings;

pub use editor::*;
pub use event::*;
pub use language::*;
pub use question::*;
pub use session::*;
pub use settings::*;

wire! {
    /// No fields.
    #[derive(Default)]
    pub struct Empty {}
}
