//! The standard part of LSP: the lifecycle and document sync.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use async_trait::async_trait;
use lsp_types::*;
use margent_agent::Service;
use margent_agent::config::Flags;
use margent_protocol::{ClientOptions, DirtyParams, method};
use margent_workspace::Workspace;
use margent_workspace::buffers::{Buffers, Units};
use tower_lsp::{Client, LanguageServer, jsonrpc};

use super::attached::{Attached, notify};
use super::frames::Outgoing;

pub struct Backend {
    pub client: Client,
    pub outgoing: Outgoing,
    pub flags: Flags,
    pub service: Arc<OnceLock<Service>>,
}

impl Backend {
    fn buffers(&self) -> Option<&Buffers> {
        self.service.get().map(|service| &service.workspace().buffers)
    }

    pub async fn did_change_dirty(&self, DirtyParams { uri, dirty }: DirtyParams) {
        self.buffers().zip(Url::parse(&uri).ok()).inspect(|(buffers, uri)| buffers.set_dirty(uri, dirty));
    }

    fn start(&self, params: InitializeParams, units: Units) -> Result<Service> {
        let options: Option<ClientOptions> =
            params.initialization_options.and_then(|options| serde_json::from_value(options).ok());
        let options = options.unwrap_or_default();
        let folder = params.root_uri.or_else(|| Some(params.workspace_folders?.into_iter().next()?.uri));
        let root = crate::workspace_root(folder.and_then(|uri| uri.to_file_path().ok()))?;
        let buffers = Buffers::new(units, options.lf_only == Some(true));
        let editor = Attached { client: self.client.clone(), outgoing: self.outgoing.clone(), options };
        let workspace = Workspace::new(root, buffers, Some(Arc::new(editor)));
        let outgoing = self.outgoing.clone();
        Service::new(workspace, self.flags.clone(), move |event| notify::<method::Notify>(&outgoing, event))
    }
}

#[async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> jsonrpc::Result<InitializeResult> {
        let offered =
            params.capabilities.general.as_ref().and_then(|general| general.position_encodings.clone());
        let chosen =
            offered.into_iter().flatten().find_map(|kind| Some((Units::named(kind.as_str())?, kind)));
        let (units, encoding) = chosen.unwrap_or((Units::Utf16, PositionEncodingKind::UTF16));
        let service = self
            .start(params, units)
            .map_err(|error| jsonrpc::Error::invalid_params(format!("{error:#}")))?;
        _ = self.service.set(service);
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        };
        Ok(InitializeResult {
            capabilities: ServerCapabilities {
                position_encoding: Some(encoding),
                text_document_sync: Some(sync.into()),
                ..Default::default()
            },
            server_info: Some(ServerInfo {
                name: "margent".into(),
                version: Some(env!("CARGO_PKG_VERSION").into()),
            }),
        })
    }

    async fn shutdown(&self) -> jsonrpc::Result<()> {
        Ok(())
    }

    async fn did_open(
        &self,
        DidOpenTextDocumentParams { text_document: document }: DidOpenTextDocumentParams,
    ) {
        self.buffers().inspect(|buffers| buffers.open(document.uri, document.version, &document.text));
    }

    async fn did_change(
        &self,
        DidChangeTextDocumentParams { text_document: document, content_changes }: DidChangeTextDocumentParams,
    ) {
        self.buffers().inspect(|buffers| buffers.change(&document.uri, document.version, &content_changes));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.buffers().inspect(|buffers| buffers.set_dirty(&params.text_document.uri, false));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.buffers().inspect(|buffers| buffers.close(&params.text_document.uri));
    }
}
