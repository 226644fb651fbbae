//! `audit.jsonl`: a line for every call, decision and result.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use margent_store::private;

const ROTATE_AT_BYTES: u64 = 10 << 20;
const OLD_FILES: usize = 3;

pub fn append(folder: &Path, line: &str) -> Result<()> {
    let path =
        |age: usize| folder.join(if age == 0 { "audit.jsonl".into() } else { format!("audit.{age}.jsonl") });
    let mut file = private::open(&path(0))?;
    // One write, so that the lines of several processes do not mix.
    file.write_all(format!("{line}\n").as_bytes())?;
    let is_full = |length| length > ROTATE_AT_BYTES;
    if is_full(file.metadata()?.len()) && file.try_lock().is_ok() && is_full(path(0).metadata()?.len()) {
        for age in (0..OLD_FILES).rev().filter(|&age| path(age).exists()) {
            std::fs::rename(path(age), path(age + 1))?;
        }
    }
    Ok(())
}
