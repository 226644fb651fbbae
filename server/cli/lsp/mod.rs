//! `margent lsp`. Standard messages go to tower-lsp one at a time, so edits keep their order.
//! Each `agent/*` request gets a task, so none can block a cancel.

mod attached;
mod backend;
mod frames;

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use futures::{FutureExt, SinkExt, StreamExt};
use margent_agent::config::Flags;
use margent_agent::{Refusal, Service};
use margent_protocol::method::{DidChangeDirty, Method};
use serde_json::Value;
use tower_lsp::LspService;
use tower_lsp::jsonrpc::{Error, ErrorCode, Id, Request, Response};
use tower_service::Service as _;

use self::backend::Backend;
use self::frames::Outgoing;

pub async fn serve(flags: Flags) -> Result<ExitCode> {
    let (mut incoming, (outgoing, writer)) = (frames::incoming(), Outgoing::start());
    let service = Arc::new(OnceLock::new());
    let backend = |client| Backend { client, outgoing: outgoing.clone(), flags, service: service.clone() };
    let (mut standard, socket) =
        LspService::build(backend).custom_method(DidChangeDirty::NAME, Backend::did_change_dirty).finish();
    let (mut requests, mut replies) = socket.split();
    let mut stop = std::pin::pin!(crate::stop_signal());
    loop {
        let message = tokio::select! {
            message = incoming.recv() => message,
            Some(request) = requests.next() => {
                outgoing.send(&request);
                continue;
            }
            () = &mut stop => None,
        };
        let Some(message) = message else { break };
        match message.map_or_else(
            |error| Message::Bad(failure(Id::Null, ErrorCode::ParseError, format!("{error:#}."))),
            classify,
        ) {
            Message::Bad(refusal) => outgoing.send(&refusal),
            Message::Reply(reply) => _ = AssertUnwindSafe(replies.send(reply)).catch_unwind().await,
            Message::Request(request) if request.method() == "exit" => break,
            Message::Request(request) => match service.get() {
                Some(service)
                    if request.method().starts_with("agent/") && request.method() != DidChangeDirty::NAME =>
                {
                    tokio::spawn(answer(service.clone(), request, outgoing.clone()));
                }
                _ => {
                    let id = request.id().cloned();
                    let handled = AssertUnwindSafe(async { standard.call(request).await.ok().flatten() })
                        .catch_unwind()
                        .await;
                    handled.unwrap_or_else(|_| id.map(panicked)).inspect(|response| outgoing.send(response));
                }
            },
        }
    }
    // Requests that came just before the end still get their turn.
    tokio::task::yield_now().await;
    if let Some(service) = service.get() {
        service.shutdown().await;
    }
    outgoing.close();
    _ = tokio::time::timeout(Duration::from_millis(500), tokio::task::spawn_blocking(|| writer.join())).await;
    Ok(ExitCode::SUCCESS)
}

enum Message {
    Request(Request),
    Reply(Response),
    /// With the error to send back.
    Bad(Response),
}

fn classify(mut message: Value) -> Message {
    let id = serde_json::from_value(message["id"].clone()).unwrap_or(Id::Null);
    // tower-lsp refuses parameters for a method that takes none, even empty ones.
    if let Some(fields) = message
        .as_object_mut()
        .filter(|fields| fields.get("method").is_some_and(|method| method == "shutdown"))
    {
        fields.remove("params");
    }
    match message.get("method").is_some() {
        true => serde_json::from_value(message).map(Message::Request),
        false => serde_json::from_value(message).map(Message::Reply),
    }
    .unwrap_or_else(|error| {
        Message::Bad(failure(
            id,
            ErrorCode::InvalidRequest,
            format!("This is not a JSON-RPC 2.0 message: {error}."),
        ))
    })
}

async fn answer(service: Service, request: Request, outgoing: Outgoing) {
    let (method, id, params) = request.into_parts();
    let answered = crate::guarded(service.call(&method, params.unwrap_or_default())).await;
    let Some(id) = id else { return };
    outgoing.send(&match answered {
        Ok(result) => Response::from_ok(id, result),
        Err(error) => failure(id, Refusal::code(&error).into(), format!("{error:#}")),
    });
}

fn failure(id: Id, code: ErrorCode, message: String) -> Response {
    Response::from_error(id, Error { code, message: message.into(), data: None })
}

fn panicked(id: Id) -> Response {
    failure(id, ErrorCode::InternalError, Refusal::Bug.to_string())
}
