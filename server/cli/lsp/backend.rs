//! The standard part of LSP: the lifecycle, document sync, and requests to the editor.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use lsp_types::*;
use margent_agent::Service;
use margent_agent::config::Flags;
use margent_protocol::method::{self, Method};
use margent_protocol::{ClientOptions, DirtyParams, Empty, SaveParams, Saved};
use margent_workspace::Workspace;
use margent_workspace::buffers::{Buffers, Units};
use margent_workspace::live::Editor;
use serde::Serialize;
use tower_lsp::{Client, LanguageServer, jsonrpc};

use super::frames::Outgoing;

/// An editor that takes longer over an edit or a save is stuck, perhaps on a prompt.
const PATIENCE: Duration = Duration::from_secs(30);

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
        let editor = Attached {
            client: self.client.clone(),
            outgoing: self.outgoing.clone(),
            saves: options.save == Some(true),
        };
        let workspace =
            Workspace::new(root, Buffers::new(units, options.lf_only == Some(true)), Some(Arc::new(editor)));
        let outgoing = self.outgoing.clone();
        Service::new(workspace, self.flags.clone(), move |event| notify::<method::Notify>(&outgoing, event))
    }
}

#[async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> jsonrpc::Result<InitializeResult> {
        let offered =
            params.capabilities.general.as_ref().and_then(|general| general.position_encodings.clone());
        let known = [
            (PositionEncodingKind::UTF8, Units::Utf8),
            (PositionEncodingKind::UTF16, Units::Utf16),
            (PositionEncodingKind::UTF32, Units::Utf32),
        ];
        let chosen =
            offered.into_iter().flatten().find_map(|kind| known.iter().find(|(known, _)| *known == kind));
        let (encoding, units) = chosen.unwrap_or(&known[1]).clone();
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

fn notify<M: Method>(outgoing: &Outgoing, params: M::Params) {
    #[derive(Serialize)]
    struct Notification<Params> {
        jsonrpc: &'static str,
        method: &'static str,
        params: Params,
    }
    outgoing.send(&Notification { jsonrpc: "2.0", method: M::NAME, params });
}

enum Save {}

impl request::Request for Save {
    type Params = SaveParams;
    type Result = Saved;
    const METHOD: &'static str = method::Save::NAME;
}

struct Attached {
    client: Client,
    outgoing: Outgoing,
    saves: bool,
}

impl Attached {
    async fn request<R: request::Request<Params: Send + 'static, Result: Send + 'static> + 'static>(
        &self,
        params: R::Params,
    ) -> Result<R::Result> {
        let client = self.client.clone();
        // tower-lsp panics on a reply that nobody waits for, so the request outlives our patience.
        let request = tokio::spawn(async move { client.send_request::<R>(params).await });
        Ok(tokio::time::timeout(PATIENCE, request).await.context("the editor did not answer")???)
    }
}

#[async_trait]
impl Editor for Attached {
    async fn apply(&self, uri: Url, version: i32, edits: Vec<TextEdit>) -> Result<bool> {
        let text_document = OptionalVersionedTextDocumentIdentifier::new(uri, version);
        let changes = DocumentChanges::Edits(vec![TextDocumentEdit {
            text_document,
            edits: edits.into_iter().map(OneOf::Left).collect(),
        }]);
        let edit = WorkspaceEdit { document_changes: Some(changes), ..Default::default() };
        Ok(self
            .request::<request::ApplyWorkspaceEdit>(ApplyWorkspaceEditParams {
                label: Some("Margent".into()),
                edit,
            })
            .await?
            .applied)
    }

    async fn save(&self, uri: Url, version: i32) -> Result<Saved> {
        anyhow::ensure!(self.saves, "this editor does not save on request");
        self.request::<Save>(SaveParams { uri: uri.into(), version }).await
    }

    fn reload(&self) {
        notify::<method::Reload>(&self.outgoing, Empty {});
    }
}
