//! HTTP clients that load TLS roots only when they need them.

use std::error::Error;
use std::time::Duration;

use futures::StreamExt;
use reqwest::{ClientBuilder, Response, Url, redirect};

/// A client for `url` that follows no redirect. Proxies and private CAs come from the usual
/// environment variables and the system's settings.
pub fn client_for(url: &Url) -> ClientBuilder {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
    let provider = rustls::crypto::ring::default_provider();
    _ = provider.install_default();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("margent/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20))
        .redirect(redirect::Policy::none());
    if url.scheme() == "https" { builder } else { builder.tls_certs_only([]) }
}

/// Up to `limit` bytes of a body, and whether that was all of it.
pub async fn read_up_to(response: Response, limit: usize) -> reqwest::Result<(Vec<u8>, bool)> {
    let (mut body, mut chunks) = (Vec::new(), response.bytes_stream());
    while let Some(chunk) = chunks.next().await {
        body.extend(chunk?);
        if body.len() > limit {
            body.truncate(limit);
            return Ok((body, false));
        }
    }
    Ok((body, true))
}

/// The innermost cause, which is the one that says what went wrong.
pub fn cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
