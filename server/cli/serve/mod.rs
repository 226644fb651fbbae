//! `margent serve` and `margent config`: the service on a loopback port.

mod access;
mod events;
mod http;
mod pages;
mod socket;

use std::convert::Infallible;
use std::io::Write;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use margent_agent::Service;
use margent_agent::config::Flags;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::access::Access;
use self::events::Hub;
use self::pages::Pages;
use self::socket::Sockets;
use crate::Misconfigured;
use crate::args::Serve;

const MAX_CONNECTIONS: usize = 512;
const MAX_BODY_BYTES: u32 = 64 << 20;
const HEADER_PATIENCE: Duration = Duration::from_secs(10);

struct Server {
    service: Service,
    hub: Hub,
    access: Access,
    pages: Pages,
    sockets: Sockets,
}

pub enum Purpose {
    Chat,
    Settings { browser: bool },
}

pub async fn serve(
    Serve { port, pages, until_stdin_ends }: Serve,
    purpose: Purpose,
    flags: Flags,
) -> Result<ExitCode> {
    let hub = Hub::default();
    let service = crate::without_editor(flags, hub.sink())?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener
        .with_context(|| format!("Cannot listen on port {port} (--port 0 picks a free one)"))
        .map_err(Misconfigured)?;
    let (access, sockets) = (Access::new(listener.local_addr()?.port()), Sockets::new(&service, &hub)?);
    let server = Arc::new(Server { service, hub, access, pages: Pages(pages), sockets });
    let mut stop = std::pin::pin!(async {
        let signal = crate::stop_signal();
        announce(&server, purpose).map_err(Misconfigured)?;
        let stdin = async {
            tokio::task::spawn_blocking(|| std::io::copy(&mut std::io::stdin(), &mut std::io::sink())).await
        };
        tokio::select! {
            () = signal => {}
            _ = stdin, if until_stdin_ends => {}
        }
        anyhow::Ok(())
    });
    tokio::select! {
        stopped = &mut stop => stopped?,
        never = accept(&listener, &server) => match never {},
    }
    server.service.shutdown().await;
    Ok(ExitCode::SUCCESS)
}

fn announce(Server { access, pages, .. }: &Server, purpose: Purpose) -> Result<()> {
    match purpose {
        Purpose::Chat => {
            writeln!(std::io::stdout(), "AGENT_LISTENING port={} token={}", access.port, access.token)?;
            let link = pages
                .get(pages::CHAT)
                .map_or_else(|why| format!("{why:#}"), |_| format!("Open {}", access.link("/")));
            _ = writeln!(std::io::stderr(), "{link}");
        }
        Purpose::Settings { browser } => {
            pages.get(pages::SETTINGS)?;
            crate::manage::print(&format!(
                "Your settings are at {}\nCtrl+C ends this.",
                access.link("/settings")
            ))?;
            if browser {
                _ = open::that_detached(access.single_use_link("/settings"));
            }
        }
    }
    Ok(())
}

async fn accept(listener: &TcpListener, server: &Arc<Server>) -> Infallible {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Ok(slot) = slots.clone().try_acquire_owned() else { continue };
        _ = stream.set_nodelay(true);
        let (server, slot) = (server.clone(), Arc::new(slot));
        let answer = hyper::service::service_fn(move |mut request| {
            // A WebSocket outlives its HTTP connection, and holds on to the request's extensions.
            request.extensions_mut().insert(slot.clone());
            let server = server.clone();
            async move { Ok::<_, Infallible>(http::answer(&server, request).await) }
        });
        let mut connection = http1::Builder::new();
        connection.timer(TokioTimer::new()).header_read_timeout(HEADER_PATIENCE);
        tokio::spawn(connection.serve_connection(TokioIo::new(stream), answer).with_upgrades());
    }
}
