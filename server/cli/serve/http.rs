//! The plain HTTP interface, and the way to the pages and the WebSocket.

use std::convert::Infallible;
use std::sync::Arc;

use http_body_util::{BodyExt, LengthLimitError, Limited, StreamBody};
use hyper::body::{Body, Bytes, Frame, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Request, StatusCode};
use jsonrpsee::server::{HttpBody, HttpResponse, ws};
use margent_protocol::{ConfirmParams, Decision, ListSessionsParams, PromptParams, SessionRef};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::access::Admission;
use super::events::Reader;
use super::{MAX_BODY_BYTES, Server, pages};

/// Clients give up on a stream that is silent while a question waits.
const KEEP_ALIVE: std::time::Duration = std::time::Duration::from_secs(30);
const FELL_BEHIND: &str = r#"{"type":"error","data":{"message":"This stream was read too slowly, and ends here. The turn goes on."}}"#;

pub struct Failure(StatusCode, String);

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, message.into())
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self(StatusCode::BAD_REQUEST, format!("{error:#}"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    message: String,
    #[serde(alias = "sessionId")]
    session_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Confirmation {
    decision: String,
    option: Option<String>,
    hunks: Option<Vec<usize>>,
    feedback: Option<String>,
}

pub async fn answer(server: &Server, request: Request<Incoming>) -> HttpResponse {
    let mut response = route(server, request).await.unwrap_or_else(|Failure(status, message)| {
        let mut response = respond("application/json", json!({"error": message}).to_string());
        *response.status_mut() = status;
        response
    });
    // A page's own address holds the token.
    let rules = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response.headers_mut().extend(rules.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn route(server: &Server, request: Request<Incoming>) -> Result<HttpResponse, Failure> {
    if let Admission::Redirect(link) = server.access.admit(&request)? {
        let redirect = HttpResponse::builder().status(StatusCode::SEE_OTHER).header(header::LOCATION, link);
        return Ok(redirect.body(HttpBody::empty()).map_err(anyhow::Error::from)?);
    }
    let (service, method, path) =
        (&server.service, request.method().clone(), request.uri().path().to_owned());
    let page = |page| match server.pages.get(page) {
        Ok(html) => Ok(respond("text/html; charset=utf-8", html)),
        Err(why) => Err(Failure(StatusCode::SERVICE_UNAVAILABLE, format!("{why:#}"))),
    };
    let result = match (method.as_str(), &path.split('/').skip(1).collect::<Vec<_>>()[..]) {
        ("GET", ["" | "ws"]) if ws::is_upgrade_request(&request) => {
            return Ok(server.sockets.upgrade(request).await);
        }
        ("GET", [""]) => return page(pages::CHAT),
        ("GET", ["settings"]) => return page(pages::SETTINGS),
        ("GET", ["status"]) => json!({
            "version": env!("CARGO_PKG_VERSION"),
            "workspace": service.workspace().root().to_string_lossy(),
            "model": service.default_model(),
            "running": service.running_sessions(),
        }),
        ("GET", ["sessions"]) => json!(service.list_sessions(ListSessionsParams::default()).await?),
        ("POST", ["agent"]) => return prompt(server, body(request).await?).await,
        ("POST", ["confirm", id]) => confirm(server, id, body(request).await?).await?,
        ("POST", ["cancel", id]) => json!(service.cancel(SessionRef { session_id: id.to_string() }).await?),
        (_, ["" | "ws" | "settings" | "status" | "sessions" | "agent"] | ["confirm" | "cancel", _]) => {
            return Err(Failure(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("{path} does not take this kind of {method}."),
            ));
        }
        _ => return Err(Failure(StatusCode::NOT_FOUND, format!("There is nothing at {path}."))),
    };
    Ok(respond("application/json", result.to_string()))
}

fn respond(kind: &'static str, body: impl Into<HttpBody>) -> HttpResponse {
    let mut response = HttpResponse::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

async fn body<T: DeserializeOwned>(request: Request<Incoming>) -> Result<T, Failure> {
    let too_large = || {
        Failure(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("The body is over the limit of {} MiB.", MAX_BODY_BYTES >> 20),
        )
    };
    if request.body().size_hint().lower() > MAX_BODY_BYTES.into() {
        return Err(too_large());
    }
    let bytes = match Limited::new(request.into_body(), MAX_BODY_BYTES as usize).collect().await {
        Ok(collected) => collected.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
        Err(error) => {
            return Err(Failure(StatusCode::BAD_REQUEST, format!("The body cannot be read: {error}.")));
        }
    };
    let text = margent_workspace::encoding::Decoded::new(bytes.into())
        .map(|decoded| decoded.raw)
        .unwrap_or_default();
    let parsed = serde_json::from_str::<Value>(&text).map_err(anyhow::Error::from);
    parsed.and_then(|value| Ok(serde_path_to_error::deserialize(value)?)).map_err(|error| {
        Failure(StatusCode::BAD_REQUEST, format!("The body is not the JSON expected: {error}."))
    })
}

async fn prompt(server: &Server, Message { message, session_id }: Message) -> Result<HttpResponse, Failure> {
    let session_id = server.service.session_named(session_id).await?;
    // A command that is sent during a turn is answered before `prompt` returns.
    let reader = server.hub.reader(Some(session_id.clone()));
    server
        .service
        .prompt(PromptParams { session_id: session_id.clone(), text: message, ..Default::default() })
        .await?;
    reader.skip_ended_turns();
    let events = futures::stream::unfold(Some(reader), async |reader: Option<Arc<Reader>>| {
        let Ok(event) = tokio::time::timeout(KEEP_ALIVE, reader.as_ref()?.next()).await else {
            return Some((Ok(Frame::data(Bytes::from(":\n\n"))), reader));
        };
        let line = format!("data: {}\n\n", event.as_ref().map_or(FELL_BEHIND, |event| event.json.get()));
        Some((
            Ok::<_, Infallible>(Frame::data(Bytes::from(line))),
            reader.filter(|_| event.is_some_and(|event| !event.ends_turn)),
        ))
    });
    let mut response = respond("text/event-stream", HttpBody::new(StreamBody::new(events)));
    response.headers_mut().insert("x-session-id", session_id.parse().map_err(anyhow::Error::from)?);
    Ok(response)
}

async fn confirm(
    server: &Server,
    id: &str,
    Confirmation { decision, option, hunks, feedback }: Confirmation,
) -> Result<Value, Failure> {
    let decision = match decision.as_str() {
        "y" => Decision::Allow,
        "n" => Decision::Deny,
        "a" => Decision::Always,
        other => {
            return Err(Failure(
                StatusCode::BAD_REQUEST,
                format!("`decision` must be y, n or a, not {other:?}."),
            ));
        }
    };
    if !server.service.is_asking(id) {
        return Err(Failure(StatusCode::NOT_FOUND, format!("No question {id:?} is open.")));
    }
    Ok(json!(
        server
            .service
            .confirm(ConfirmParams { id: id.into(), decision, option, hunks, content: None, feedback })
            .await?
    ))
}
