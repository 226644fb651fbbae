//! The method table over WebSocket.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;
use hyper::Request;
use hyper::body::Incoming;
use jsonrpsee::core::middleware::RpcServiceBuilder;
use jsonrpsee::server::{
    BatchRequestConfig, ConnectionGuard, ConnectionState, HttpResponse, ServerConfig, stop_channel, ws,
};
use jsonrpsee::types::ErrorObjectOwned;
use jsonrpsee::{Extensions, Methods, PendingSubscriptionSink, RpcModule};
use margent_agent::{Refusal, Service};
use margent_protocol::method::{Method, Notify};
use tokio_util::sync::CancellationToken;

use super::events::Hub;

/// jsonrpsee's own queue is counted in messages, of any size, so the backlog is kept in ours.
const QUEUED_MESSAGES: u32 = 32;

pub struct Sockets {
    methods: Methods,
    config: ServerConfig,
    guard: ConnectionGuard,

    opened: AtomicU32,
}

impl Sockets {
    pub fn new(service: &Service, hub: &Hub) -> Result<Self> {
        let mut module = RpcModule::new((service.clone(), hub.clone()));
        for name in Service::METHODS {
            module.register_async_method(name, async |params, shared: Arc<(Service, Hub)>, _| {
                let answer = crate::guarded(shared.0.call(name, params.parse()?)).await;
                answer.map_err(|error| {
                    ErrorObjectOwned::owned(Refusal::code(&error) as i32, format!("{error:#}"), None::<()>)
                })
            })?;
        }
        module.register_subscription(
            "agent/subscribe",
            Notify::NAME,
            "agent/unsubscribe",
            |_, pending, shared, connection| relay(pending, shared.1.clone(), connection),
        )?;
        let config = ServerConfig::builder()
            .max_response_body_size(super::MAX_BODY_BYTES)
            .max_request_body_size(super::MAX_BODY_BYTES)
            .max_subscriptions_per_connection(1)
            .set_batch_request_config(BatchRequestConfig::Disabled)
            .set_message_buffer_capacity(QUEUED_MESSAGES);
        let guard = ConnectionGuard::new(super::MAX_CONNECTIONS);
        Ok(Self { methods: module.into(), config: config.build(), guard, opened: AtomicU32::new(0) })
    }

    pub async fn upgrade(&self, mut request: Request<Incoming>) -> HttpResponse {
        let Some(permit) = self.guard.try_acquire() else {
            return jsonrpsee::server::http::response::too_many_requests();
        };
        let (stop, keep) = stop_channel();
        let hang_up = CancellationToken::new();
        request.extensions_mut().insert(hang_up.clone());
        let state = ConnectionState::new(stop, self.opened.fetch_add(1, Ordering::Relaxed), permit);
        match ws::connect(request, self.config.clone(), self.methods.clone(), state, RpcServiceBuilder::new())
            .await
        {
            Ok((response, connection)) => {
                tokio::spawn(async move {
                    hang_up.run_until_cancelled(connection).await;
                    drop(keep);
                });
                response
            }
            Err(refusal) => refusal,
        }
    }
}

async fn relay(pending: PendingSubscriptionSink, hub: Hub, connection: Extensions) {
    let reader = hub.reader(None);
    let Ok(sink) = pending.accept().await else { return };
    let pass_on = async {
        while let Some(event) = reader.next().await
            && sink.send(event.json.clone()).await.is_ok()
        {}
    };
    tokio::select! {
        biased;
        () = reader.fallen_behind() => connection.get().into_iter().for_each(CancellationToken::cancel),
        () = sink.closed() => {}
        () = pass_on => {}
    }
}
