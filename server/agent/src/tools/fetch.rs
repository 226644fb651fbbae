//! `fetch`: a web page as compact text.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use margent_llm::http;
use margent_protocol::ToolStatus;
use margent_workspace::clip;
use margent_workspace::encoding::Decoded;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Response, Url};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, Prepared, Tool};
use crate::gate::{self, Need};
use crate::turn::calls::Call;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_DOWNLOAD_BYTES: usize = 2 << 20;
const MAX_REDIRECTS: usize = 5;

#[derive(Deserialize)]
struct Fetch {
    url: String,
}

pub fn tool() -> Tool {
    Tool::new(
        "fetch",
        "Get a web page as text.",
        (json!({"url": {"type": "string"}}), &["url"]),
        |_, Fetch { url }| {
            let url = checked(Url::parse(&url).context("Bad URL")?)?;
            Prepared::new(Need::Fetch(url.clone()), async move |call, _| fetch(&call, url).await)
        },
    )
    .read_only()
}

fn checked(url: Url) -> Result<Url> {
    ensure!(["http", "https"].contains(&url.scheme()), "Only http and https URLs can be fetched, not {url}.");
    Ok(url)
}

async fn fetch(call: &Call, mut url: Url) -> Result<Outcome> {
    for _ in 0..=MAX_REDIRECTS {
        let failed = |error: reqwest::Error| anyhow!("Cannot fetch {url}: {}.", http::cause(&error));
        let client = http::client_for(&url).timeout(TIMEOUT).build().map_err(failed)?;
        let request = client.get(url.clone()).header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
        let response = call.turn.unless_cancelled(request.send()).await?.map_err(failed)?;
        let Some(location) = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())
        else {
            return call.turn.unless_cancelled(page(response, call.turn.result_bytes())).await?;
        };
        let next = checked(url.join(location.to_str()?).context("Bad redirect")?)?;
        if (next.host(), next.port()) != (url.host(), url.port()) {
            gate::admit(call, &Need::Fetch(next.clone())).await?;
        }
        url = next;
    }
    bail!("It redirected more than {MAX_REDIRECTS} times.")
}

async fn page(response: Response, limit: usize) -> Result<Outcome> {
    let status = response.status();
    let is_html = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .is_some_and(|kind| kind.contains("html"));
    let (mut body, whole) = http::read_up_to(response, MAX_DOWNLOAD_BYTES)
        .await
        .map_err(|error| anyhow!("The download failed: {}.", http::cause(&error)))?;
    if !whole {
        // The cut may have split a character.
        body.truncate(body.iter().rposition(u8::is_ascii).unwrap_or(body.len()));
    }
    let text = Decoded::new(body).context("It is binary, not text.")?.raw;
    let text = if is_html { tokio::task::spawn_blocking(move || from_html(&text)).await?? } else { text };
    let mut output = clip(text.trim(), limit).into_owned();
    if !whole || text.trim().len() > limit {
        output += &format!("\n[Only the first {limit} bytes are shown; the rest is left out.]");
    }
    Ok(match status.is_success() {
        true => Outcome::new(output, format!("{} KiB", text.len().div_ceil(1024))),
        false => Outcome {
            status: ToolStatus::Error,
            ..Outcome::new(format!("HTTP {status}\n{}", clip(&output, 2000)), status.to_string())
        },
    })
}

fn from_html(html: &str) -> Result<String> {
    let renderer = html2text::config::plain().raw_mode(true).link_footnotes(false).allow_width_overflow();
    Ok(renderer.string_from_read(html.as_bytes(), 10_000)?)
}
