//! Keeps the clients' types and the protocol reference equal to the Rust types.
//! `make generate` rewrites them.

mod lua;
mod markdown;
mod model;
mod typescript;

use expect_test::expect_file;

use crate::model::Protocol;

const BANNER: &str = "Generated from server/protocol by `make generate`. Do not edit.";

#[test]
fn typescript_is_current() {
    expect_file!["../../../../editors/chat/src/protocol.ts"]
        .assert_eq(&typescript::render(&Protocol::load()));
}

#[test]
fn lua_is_current() {
    expect_file!["../../../../lua/margent/protocol.lua"].assert_eq(&lua::render(&Protocol::load()));
}

#[test]
fn reference_is_current() {
    expect_file!["../../../../docs/protocol.md"].assert_eq(&markdown::render(&Protocol::load()));
}
