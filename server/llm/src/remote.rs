//! A model behind an HTTP endpoint.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::time::timeout;

use crate::preset::{Quirks, Wire};
use crate::wire::{self, Context};
use crate::{Draft, Error, Kind, Provider, Request, http};

#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub provider: String,
    pub base_url: Url,
    /// `None` takes the first model that the server lists.
    pub model: Option<String>,
    pub api_key: Option<String>,
    pub headers: Vec<(String, String)>,
    /// Merged into each request; a null removes a field.
    pub body: Map<String, Value>,
    pub context_tokens: u64,
    pub max_output_tokens: Option<u64>,
    pub quirks: Quirks,
    pub network: Network,
}

/// Patience with a model's server.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// How many times a request is tried. 6 by default.
    pub attempts: usize,
    /// The first wait between tries, which then doubles. 500 by default.
    pub retry_delay_ms: u64,
    /// Try again after this long without a byte. 300 by default.
    pub silence_seconds: f64,
    /// Try again after this long with nothing but keep-alives. 600 by default.
    pub stall_seconds: f64,
}

impl Default for Network {
    fn default() -> Self {
        Self { attempts: 6, retry_delay_ms: 500, silence_seconds: 300.0, stall_seconds: 600.0 }
    }
}

impl Network {
    pub(crate) fn silence(&self) -> Duration {
        seconds(self.silence_seconds)
    }

    pub(crate) fn stall(&self) -> Duration {
        seconds(self.stall_seconds)
    }
}

pub struct Remote {
    endpoint: Endpoint,
    client: Client,
    /// The endpoint's quirks, with what its errors have taught since.
    quirks: Mutex<Quirks>,
    listed_model: OnceLock<String>,
}

impl Remote {
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        let client = http::client_for(&endpoint.base_url).build();
        let client = client.map_err(|error| {
            let cause = http::cause(&error);
            Error::new(
                Kind::Fatal,
                format!("Cannot set up HTTPS: {cause}. Install CA certificates or set SSL_CERT_FILE."),
            )
        })?;
        Ok(Self {
            client,
            quirks: Mutex::new(endpoint.quirks.clone()),
            endpoint,
            listed_model: OnceLock::new(),
        })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let Endpoint { base_url, api_key, headers, quirks, .. } = &self.endpoint;
        let anthropic = quirks.wire == Wire::Anthropic;
        let base = base_url.path().trim_end_matches('/');
        let mut url = base_url.clone();
        url.set_path(&format!(
            "{base}{}/{path}",
            if anthropic && !base.ends_with("/v1") { "/v1" } else { "" }
        ));
        let own = match api_key {
            Some(key) if anthropic => Some(("x-api-key", key.clone())),
            key => key.as_ref().map(|key| ("authorization", format!("Bearer {key}"))),
        };
        let own = own.into_iter().chain(anthropic.then(|| ("anthropic-version", "2023-06-01".to_owned())));
        let own = own.filter(|(name, _)| !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)));
        let all = own.chain(headers.iter().map(|(name, value)| (name.as_str(), value.clone())));
        all.fold(self.client.request(method, url), |request, (name, value)| request.header(name, value))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let patience = self.endpoint.network.silence();
        let stalled =
            |_| Error::transient(format!("The request stalled: no answer in {} s.", patience.as_secs()));
        let response = timeout(patience, request.send()).await.map_err(stalled)?.map_err(|error| {
            let (origin, cause) =
                (self.endpoint.base_url.origin().ascii_serialization(), http::cause(&error));
            match error.is_builder() || cause.contains("certificate") {
                true => Error::new(
                    Kind::Fatal,
                    format!("Cannot call {origin}: {cause}. Check the key, headers and CA certificates."),
                ),
                false => Error::transient(format!("Cannot reach {origin}: {cause}.")),
            }
        })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let (body, _) = timeout(patience, http::read_up_to(response, 64 << 10))
            .await
            .map_err(stalled)?
            .unwrap_or_default();
        let mut error = Error::from_body(Some(status), &String::from_utf8_lossy(&body));
        error.kind = match (error.kind, header(&headers, "x-should-retry")) {
            (Kind::Transient(_), Some("false")) => Kind::Fatal,
            (Kind::Transient(_), _) | (Kind::Rejected, Some("true")) => {
                Kind::Transient(retry_after(&headers))
            }
            (kind, _) => kind,
        };
        Err(error)
    }

    async fn model(&self) -> Result<&str, Error> {
        if let Some(model) = self.endpoint.model.as_ref().or(self.listed_model.get()) {
            return Ok(model);
        }
        let first = self.models().await?.into_iter().next();
        let first = first
            .ok_or_else(|| Error::new(Kind::Fatal, "The server lists no models. Name one in AGENT_MODEL."))?;
        Ok(self.listed_model.get_or_init(|| first))
    }
}

#[async_trait]
impl Provider for Remote {
    async fn stream(&self, request: &Request<'_>, draft: &mut Draft<'_>) -> Result<(), Error> {
        let (endpoint, model) = (&self.endpoint, self.model().await?);
        let format = wire::format(endpoint.quirks.wire);
        let host = endpoint.base_url.host_str().unwrap_or_default();
        draft.reply.origin = format!("{} {host} {} {model}", endpoint.provider, format.path());
        let mut quirks = self.quirks.lock().clone();
        let response = loop {
            let mut body = format.encode(&Context {
                request,
                endpoint,
                model,
                quirks: &quirks,
                origin: &draft.reply.origin,
            });
            merge(&mut body, &endpoint.body);
            let body = serde_json::to_vec(&body)?;
            match self
                .send(
                    self.request(Method::POST, format.path())
                        .header(CONTENT_TYPE, "application/json")
                        .body(body),
                )
                .await
            {
                Err(error) if error.kind == Kind::Rejected && wire::adapt(&mut quirks, &error.message) => {
                    tracing::info!("adapting the request: {error}");
                }
                sent => break sent?,
            }
        };
        // One broken image must not cost other sessions theirs, so that lesson is not kept.
        if quirks.refused.extract_if(.., |lesson| *lesson == "images").count() > 0 {
            (draft.watcher)(crate::Delta::Warning("The provider refused an image, so the model gets none."));
        }
        *self.quirks.lock() = quirks;
        wire::read(response.bytes_stream(), format.decoder(), &endpoint.network, draft).await
    }

    async fn models(&self) -> Result<Vec<String>, Error> {
        let mut request = self.request(Method::GET, "models").timeout(Duration::from_secs(10)).build();
        if let (Ok(request), Wire::Anthropic) = (&mut request, self.endpoint.quirks.wire) {
            request.url_mut().query_pairs_mut().append_pair("limit", "1000");
        }
        let fatal = |error: reqwest::Error| Error::new(Kind::Fatal, http::cause(&error));
        let response =
            self.send(RequestBuilder::from_parts(self.client.clone(), request.map_err(fatal)?)).await?;
        let list: Value =
            serde_json::from_slice(&http::read_up_to(response, 16 << 20).await.map_err(fatal)?.0)?;
        let ids = list["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
        Ok(ids.map(str::to_owned).collect())
    }
}

/// Within a year, so that adding it to the time cannot overflow.
fn seconds(value: f64) -> Duration {
    Duration::try_from_secs_f64(value.min(3e7)).unwrap_or_default()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.trim().parse::<f64>().ok();
    let date = || {
        httpdate::parse_http_date(header(headers, "retry-after")?)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    number("retry-after-ms")
        .map(|ms| ms / 1000.0)
        .or_else(|| number("retry-after"))
        .map(seconds)
        .or_else(date)
}

fn merge(target: &mut Value, extra: &Map<String, Value>) {
    let Value::Object(target) = target else { return };
    for (name, value) in extra {
        match (target.get_mut(name), value) {
            (_, Value::Null) => _ = target.shift_remove(name),
            (Some(inner @ Value::Object(_)), Value::Object(extra)) => merge(inner, extra),
            _ => _ = target.insert(name.clone(), value.clone()),
        }
    }
}
