//! `margent acp`: the Agent Client Protocol, version 1, over stdio.

mod client;
mod methods;
mod prompt;
mod relay;
mod updates;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Stdio, UntypedMessage, on_receive_notification, on_receive_request,
};
use anyhow::Result;
use margent_agent::config::Flags;
use serde_json::Value;

use self::methods::Server;

pub async fn serve(flags: Flags) -> Result<ExitCode> {
    let started = OnceLock::new();
    let server = |connection| started.get_or_init(|| Server::start(flags.clone(), connection));
    let connection = Agent
        .v1()
        .on_receive_request(
            async |request: UntypedMessage, responder: Responder<Value>, connection: ConnectionTo<Client>| {
                // Each gets a task, so that a prompt does not hold up its own cancel.
                tokio::spawn(Arc::clone(server(connection)).answer(request, responder));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |notification: UntypedMessage, connection: ConnectionTo<Client>| {
                let server = Arc::clone(server(connection));
                tokio::spawn(async move { _ = server.call(&notification.method, notification.params).await });
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Stdio::new());
    let ended = tokio::select! {
        ended = connection => ended,
        () = crate::stop_signal() => Ok(()),
    };
    if let Some(server) = started.get() {
        server.shutdown().await;
    }
    ended?;
    Ok(ExitCode::SUCCESS)
}
