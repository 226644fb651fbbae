//! The agent: its loop, tools and gate, behind [`Service`], the one method table.

mod agents;
mod archive;
mod audit;
mod builder;
mod change;
mod commands;
mod complete;
pub mod config;
mod doctor;
mod extensions;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod gate;
mod host;
mod language;
mod mask;
mod mcp;
mod questions;
mod service;
mod session;
mod tools;
mod turn;

pub use margent_llm::demo::SAMPLE_PROJECT;

pub use crate::archive::local_time;
pub use crate::builder::Builder;
pub use crate::extensions::plugins;
pub use crate::mcp::edit_file as edit_mcp_file;
pub use crate::service::{Refusal, Service};

/// Whether a slash command of this name comes with Margent.
pub fn is_built_in(command: &str) -> bool {
    commands::built_in(command).is_some() || command == commands::added::INIT
}

/// Up to 32 unguessable bytes, in hex.
pub fn random_id(bytes: usize) -> String {
    let random: [u8; 32] =
        ring::rand::generate(&ring::rand::SystemRandom::new()).expect("the system has randomness").expose();
    hex(&random[..bytes])
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The start of `text`, fit for a title or a summary.
fn one_line(text: &str, limit: usize) -> String {
    let start = margent_workspace::output::visible(
        &margent_workspace::clip(text.trim_start(), limit * 8).replace('\r', " "),
    );
    margent_workspace::clip(&start.split_whitespace().collect::<Vec<_>>().join(" "), limit).into_owned()
}

/// The candidate that `typo` most likely means.
fn nearest<'a>(typo: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|candidate| {
        (
            strsim::jaro_winkler(typo, candidate) + strsim::normalized_damerau_levenshtein(typo, candidate),
            candidate,
        )
    });
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// Parses one of an enum's names, or lists them.
fn parse_name<T: std::str::FromStr + strum::VariantNames>(what: &str, text: &str) -> anyhow::Result<T> {
    text.parse()
        .map_err(|_| anyhow::anyhow!("{what} cannot be {text:?}. Use one of: {}.", T::VARIANTS.join(", ")))
}
