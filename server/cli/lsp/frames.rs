//! LSP framing on stdio. tower-lsp's own transport exits at the first bad frame; this one reports
//! it and reads on.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const MAX_BODY_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Reads messages on a thread of their own, until the input ends.
pub fn incoming() -> tokio::sync::mpsc::Receiver<Result<Value>> {
    let (sender, receiver) = tokio::sync::mpsc::channel(64);
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Ok(Some(message)) = read(&mut input)
            && sender.blocking_send(message).is_ok()
        {}
    });
    receiver
}

/// The outer error is the input's, and ends the session. The inner one is one frame's.
fn read(input: &mut impl BufRead) -> io::Result<Option<Result<Value>>> {
    let (mut length, mut any_header) = (None, false);
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).trim().to_lowercase();
        if line.is_empty() && any_header {
            break;
        }
        any_header |= !line.is_empty();
        // After a frame with a wrong length, the rest of its body comes before the next header.
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse::<u64>().ok();
        }
    }
    let mut body = Vec::new();
    match length {
        Some(length @ ..=MAX_BODY_BYTES) => _ = input.take(length).read_to_end(&mut body)?,
        // A length that no editor would send is more likely a mistake than a body to skip.
        Some(length) if length < 1 << 30 => _ = io::copy(&mut input.take(length), &mut io::sink())?,
        _ => {}
    }
    Ok(Some(parse(length, &body)))
}

fn parse(length: Option<u64>, body: &[u8]) -> Result<Value> {
    let length = length.context("The frame has no valid Content-Length header")?;
    ensure!(length <= MAX_BODY_BYTES, "The message is over the limit of {} MiB", MAX_BODY_BYTES >> 20);
    serde_json::from_slice(body).or_else(|error| {
        // A buffer may hold bytes that are not Unicode, and dropping its change would leave the mirror wrong.
        let repaired =
            serde_json::from_str::<Value>(&without_lone_surrogates(&String::from_utf8_lossy(body))).ok();
        let is_sync = |message: &Value| {
            message["method"].as_str().is_some_and(|method| method.starts_with("textDocument/"))
        };
        repaired.filter(is_sync).ok_or(error).context("The message is not valid JSON")
    })
}

/// Rewrites each run of `\uXXXX` escapes through a lossy UTF-16 decode.
fn without_lone_surrogates(json: &str) -> String {
    let (mut output, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        output += &rest[..at];
        rest = &rest[at..];
        let mut units = Vec::new();
        while let Some(unit) =
            rest.strip_prefix("\\u").and_then(|hex| u16::from_str_radix(hex.get(..4)?, 16).ok())
        {
            units.push(unit);
            rest = &rest[6..];
        }
        output.extend(String::from_utf16_lossy(&units).encode_utf16().map(|unit| format!("\\u{unit:04x}")));
        if units.is_empty() {
            let (escape, after) = rest.split_at(rest.ceil_char_boundary(2));
            output += escape;
            rest = after;
        }
    }
    output + rest
}

/// Writes messages in order on a thread of their own, so a slow editor holds nothing up.
#[derive(Clone)]
pub struct Outgoing(mpsc::Sender<Option<Vec<u8>>>);

impl Outgoing {
    pub fn start() -> (Self, std::thread::JoinHandle<()>) {
        let (sender, receiver) = mpsc::channel::<Option<Vec<u8>>>();
        let thread = std::thread::spawn(move || {
            let mut output = io::stdout().lock();
            while let Ok(Some(frame)) = receiver.recv()
                && output.write_all(&frame).and_then(|()| output.flush()).is_ok()
            {}
        });
        (Self(sender), thread)
    }

    pub fn send(&self, message: &impl serde::Serialize) {
        match serde_json::to_string(message) {
            Ok(body) => {
                _ = self.0.send(Some(format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()))
            }
            Err(error) => tracing::error!("cannot encode a message: {error}"),
        }
    }

    /// The thread ends once it has written what came before.
    pub fn close(&self) {
        _ = self.0.send(None);
    }
}
