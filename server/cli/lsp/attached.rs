//! Requests to the editor.

use std::marker::PhantomData;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use lsp_types::*;
use margent_protocol::method::{self, Method};
use margent_protocol::{
    ClientOptions, Diagnostics, DiagnosticsParams, Empty, MovedParams, NavigateParams, Navigated, SaveParams,
    Saved,
};
use margent_workspace::editor::{Editor, Language};
use serde::Serialize;
use tower_lsp::Client;

use super::frames::Outgoing;

/// An editor that takes longer over a request is stuck, perhaps on a prompt.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn notify<M: Method>(outgoing: &Outgoing, params: M::Params) {
    #[derive(Serialize)]
    struct Notification<Params> {
        jsonrpc: &'static str,
        method: &'static str,
        params: Params,
    }
    outgoing.send(&Notification { jsonrpc: "2.0", method: M::NAME, params });
}

/// One of our methods, as tower-lsp wants it.
struct Own<M>(PhantomData<fn() -> M>);

impl<M: Method> request::Request for Own<M> {
    type Params = M::Params;
    type Result = M::Result;
    const METHOD: &'static str = M::NAME;
}

pub struct Attached {
    pub client: Client,
    pub outgoing: Outgoing,
    pub options: ClientOptions,
}

impl Attached {
    async fn request<R: request::Request<Params: Send + 'static, Result: Send + 'static> + 'static>(
        &self,
        params: R::Params,
    ) -> Result<R::Result> {
        let client = self.client.clone();
        // tower-lsp panics on a reply that nobody waits for, so the request outlives our patience.
        let request = tokio::spawn(async move { client.send_request::<R>(params).await });
        let answer = tokio::time::timeout(PATIENCE, request).await.context("the editor did not answer")??;
        answer.map_err(|error| anyhow!(error.message))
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
        anyhow::ensure!(self.options.save == Some(true), "this editor does not save on request");
        self.request::<Own<method::Save>>(SaveParams { uri: uri.into(), version }).await
    }

    fn reload(&self) {
        notify::<method::Reload>(&self.outgoing, Empty {});
    }

    fn moved(&self, uri: Url, new_uri: Option<Url>) {
        notify::<method::Moved>(
            &self.outgoing,
            MovedParams { uri: uri.into(), new_uri: new_uri.map(Into::into) },
        );
    }

    fn language(&self) -> Option<&dyn Language> {
        (self.options.language == Some(true)).then_some(self)
    }
}

#[async_trait]
impl Language for Attached {
    async fn diagnostics(&self, params: DiagnosticsParams) -> Result<Diagnostics> {
        self.request::<Own<method::Diagnose>>(params).await
    }

    async fn navigate(&self, params: NavigateParams) -> Result<Navigated> {
        self.request::<Own<method::Navigate>>(params).await
    }
}
