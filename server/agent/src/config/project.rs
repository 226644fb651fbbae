//! Whether a workspace's own files are trusted, by a digest of them all. Whoever loads one asks here first.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use margent_workspace::disk;
use margent_workspace::encoding::{Decoded, plain};
use margent_workspace::output::visible;
use ring::digest;

use super::{Decisions, Home};

pub const OWN_FILES: [&str; 4] = [".margent", ".mcp.json", ".agents/skills", ".claude/skills"];
const MAX_FILES: usize = 5000;
const MAX_BYTES: u64 = 32 << 20;
/// A longer file is named rather than quoted, unless it is a setting.
const MAX_QUOTED_BYTES: usize = 4 << 10;

pub struct Project {
    root: PathBuf,
    /// By path from the root. Of `.env`, only the `AGENT_*` lines.
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// Why the files cannot be trusted, whatever the user says.
    fault: Option<String>,
    pub digest: String,
    trusted: bool,
}

impl Project {
    pub fn load(home: &Home, root: &Path, decisions: &Decisions) -> Self {
        let (files, fault) = match read_files(home, root) {
            Ok(files) => (files, None),
            Err(error) => (BTreeMap::new(), Some(format!("{error:#}"))),
        };
        let mut hasher = digest::Context::new(&digest::SHA256);
        for (path, bytes) in &files {
            hasher.update(format!("{path:?} {}\n", bytes.len()).as_bytes());
            hasher.update(bytes);
        }
        let digest = crate::hex(hasher.finish().as_ref());
        let trusted = fault.is_none() && (files.is_empty() || decisions.trusted.as_ref() == Some(&digest));
        Self { root: root.to_owned(), files, fault, digest, trusted }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.fault.is_none()
    }

    pub fn awaits_trust(&self) -> bool {
        !self.trusted
    }

    /// The folder to load extensions from, if it has any and they are trusted.
    pub fn trusted_root(&self) -> Option<&Path> {
        (self.trusted && !self.files.is_empty()).then_some(&self.root)
    }

    /// A file's text, if it exists and is trusted.
    pub fn text(&self, path: &Path) -> Option<String> {
        text_of(self.files.get(path).filter(|_| self.trusted)?)
    }

    /// Everything that trusting would put into effect.
    pub fn describe(&self) -> Result<String> {
        if let Some(fault) = &self.fault {
            anyhow::bail!("This workspace's own settings cannot be used: {fault}.");
        }
        let describe = |(path, bytes): (&PathBuf, &Vec<u8>)| {
            let is_setting =
                path.extension().is_none_or(|extension| extension == "yaml" || extension == "json");
            // A skill runs nothing by itself.
            let in_skill = path.iter().nth(1).is_some_and(|folder| folder == "skills");
            match text_of(bytes).filter(|text| !in_skill && (is_setting || text.len() <= MAX_QUOTED_BYTES)) {
                Some(text) => text.lines().fold(format!("{}:\n", path.display()), |all, line| {
                    match line.split_once("API_KEY=") {
                        Some((start, key)) if !key.contains(['$', '#']) => {
                            format!("{all}  {start}API_KEY=…\n")
                        }
                        _ => format!("{all}  {line}\n"),
                    }
                }),
                None => format!("{} ({} bytes; open it to check it)\n", path.display(), bytes.len()),
            }
        };
        Ok(visible(&self.files.iter().map(describe).collect::<String>()))
    }

    pub fn trust(&self, home: &Home) -> Result<()> {
        Decisions::update(home, &self.root, |decisions| decisions.trusted = Some(self.digest.clone()))
    }
}

fn text_of(bytes: &[u8]) -> Option<String> {
    Decoded::new(bytes.to_vec()).map(|file| plain(&file.raw).into_owned())
}

fn read_files(home: &Home, root: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let (mut files, mut total) = (BTreeMap::new(), 0);
    let starts = OWN_FILES.map(|name| root.join(name));
    for start in starts.iter().filter(|start| start.exists() && **start != home.config) {
        for entry in walkdir::WalkDir::new(start).follow_links(true) {
            let entry = entry?;
            if entry.file_type().is_file() {
                total += entry.metadata()?.len();
                ensure!(
                    files.len() < MAX_FILES && total <= MAX_BYTES,
                    "they hold over {MAX_FILES} files or {} MiB",
                    MAX_BYTES >> 20
                );
                let bytes = std::fs::read(entry.path())
                    .with_context(|| format!("cannot read {}", entry.path().display()))?;
                files.insert(entry.path().strip_prefix(root)?.to_owned(), bytes);
            }
        }
    }
    // `.env` may just as well be a Python environment's folder.
    let dotenv = disk::read_plain(&root.join(".env")).ok().flatten().unwrap_or_default();
    let ours = dotenv
        .lines()
        .map(|line| line.trim().trim_start_matches("export ").trim_start())
        .filter(|line| line.starts_with("AGENT_"));
    let ours: String = ours.flat_map(|line| [line, "\n"]).collect();
    files.extend(
        Some((".env".into(), ours.into_bytes())).filter(|(_, bytes): &(PathBuf, Vec<u8>)| !bytes.is_empty()),
    );
    Ok(files)
}
