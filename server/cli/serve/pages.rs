//! The browser's pages, each one compressed file.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

macro_rules! page {
    ($name:literal) => {
        Page { name: $name, built_in: include_bytes!(concat!(env!("OUT_DIR"), "/", $name)) }
    };
}

pub const CHAT: Page = page!("chat.html.gz");
pub const SETTINGS: Page = page!("settings.html.gz");

pub struct Page {
    name: &'static str,
    built_in: &'static [u8],
}

/// A folder to take them from, instead of the binary.
pub struct Pages(pub Option<PathBuf>);

impl Pages {
    pub fn get(&self, page: Page) -> Result<Vec<u8>> {
        let compressed = match self.0.as_ref().map(|folder| folder.join(page.name)) {
            Some(path) => std::fs::read(&path).with_context(|| format!("Cannot read {}", path.display()))?,
            None => page.built_in.to_vec(),
        };
        ensure!(
            !compressed.is_empty(),
            "This build has no browser pages, since they take Node.js to make. In a checkout, run \
             `make pages && cargo install --locked --path .`, or use a release archive."
        );
        let mut html = Vec::new();
        flate2::read::GzDecoder::new(&compressed[..]).read_to_end(&mut html)?;
        Ok(html)
    }
}
