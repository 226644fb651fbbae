//! The name, parameters and result of every method that Margent adds to LSP.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};

use crate::*;

pub trait Method {
    const NAME: &'static str;
    type Params: Serialize + DeserializeOwned + JsonSchema + Send;
    type Result: Serialize + DeserializeOwned + JsonSchema;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    ClientRequest,
    ClientNotification,
    ServerRequest,
    ServerNotification,
}

pub struct Description {
    pub name: &'static str,
    pub doc: &'static str,
    pub flow: Flow,
    pub params: Schema,
    pub result: Schema,
}

macro_rules! methods {
    ($($(#[doc = $doc:literal])+ $flow:ident $type:ident $name:literal ($params:ty) -> $result:ty;)*) => {
        $(
            $(#[doc = $doc])+
            pub enum $type {}
            impl Method for $type {
                const NAME: &'static str = $name;
                type Params = $params;
                type Result = $result;
            }
        )*

        pub fn describe(schemas: &mut SchemaGenerator) -> Vec<Description> {
            vec![$(Description {
                name: $name,
                doc: concat!($($doc),+),
                flow: Flow::$flow,
                params: schemas.subschema_for::<$params>(),
                result: schemas.subschema_for::<$result>(),
            }),*]
        }
    };
}

methods! {
    /// Starts a session. Nothing is stored until its first message.
    ClientRequest NewSession "agent/newSession" (Empty) -> Opened;
    /// Lists this workspace's sessions, newest first.
    ClientRequest ListSessions "agent/listSessions" (ListSessionsParams) -> SessionList;
    /// Gives the latest page of a transcript, what a running turn has shown so far, then any open
    /// question. Hold events that arrive meanwhile, and drop those whose `seq` the result covers.
    ClientRequest ResumeSession "agent/resumeSession" (ResumeParams) -> Opened;
    /// Gives an earlier page of a transcript.
    ClientRequest History "agent/history" (HistoryParams) -> Page;
    /// Deletes a session that is not running.
    ClientRequest DeleteSession "agent/deleteSession" (SessionRef) -> Empty;
    /// Starts a turn and returns at once; the turn ends in exactly one `final` event. During a turn
    /// the message is queued for the model's next step instead.
    ClientRequest Prompt "agent/prompt" (PromptParams) -> Empty;
    /// Takes back the last queued message, if the model has not had it yet.
    ClientRequest Unqueue "agent/unqueue" (SessionRef) -> Unqueued;
    /// Answers a question. The first answer wins; a later one is ignored.
    ClientRequest Confirm "agent/confirm" (ConfirmParams) -> Empty;
    /// Takes one step of a review. A stale revision is refused with error -32801.
    ClientRequest Review "agent/review" (ReviewParams) -> ReviewState;
    /// Finishes several reviews at once, as `accept_rest` or `reject_rest` would each.
    ClientRequest ReviewAll "agent/reviewAll" (ReviewAllParams) -> ReviewedAll;
    /// Stops the running turn, in a stream, a command or a question.
    ClientRequest Cancel "agent/cancel" (SessionRef) -> Empty;
    /// Changes a session's model, mode or reasoning effort, during a turn too.
    ClientRequest Configure "agent/configure" (ConfigureParams) -> Status;
    /// Lists the configured models, then those that the session's provider offers.
    ClientRequest ListModels "agent/listModels" (SessionRef) -> ModelList;
    /// Completes the `/command` or `@mention` that ends the text.
    ClientRequest Complete "agent/complete" (CompleteParams) -> Completions;
    /// Gives what the user recently typed in this workspace.
    ClientRequest InputHistory "agent/inputHistory" (Empty) -> Inputs;
    /// Describes the server and its set-up, without using the network.
    ClientRequest Info "agent/info" (Empty) -> ServerInfo;
    /// Gives one of the user's settings files, without its secrets.
    ClientRequest ReadSettings "agent/readSettings" (ReadSettingsParams) -> StoredSettings;
    /// Checks a new value for it and saves that, keeping its comments. An error starts with the field
    /// at fault. A file that has changed since `revision` is refused with error -32801.
    ClientRequest WriteSettings "agent/writeSettings" (WriteSettingsParams) -> StoredSettings;
    /// Says whether a buffer holds unsaved work. The server assumes so after `didChange`, or a
    /// `didOpen` that differs from the disk, and not after `didSave`; send this when that is wrong.
    ClientNotification DidChangeDirty "agent/didChangeDirty" (DirtyParams) -> Empty;
    /// Saves a buffer as the user would, formatters included, unless its version is newer.
    ServerRequest Save "agent/save" (SaveParams) -> Saved;
    /// Gives the diagnostics as they stand, at once. The server polls this while it waits for them.
    ServerRequest Diagnose "agent/diagnostics" (DiagnosticsParams) -> Diagnostics;
    /// Passes a request to a language server. Where none can serve it, answer with an error that says so.
    ServerRequest Navigate "agent/navigate" (NavigateParams) -> Navigated;
    /// A file was moved or deleted on disk: have its windows follow it, or close it, unless it has unsaved work.
    ServerNotification Moved "agent/moved" (MovedParams) -> Empty;
    /// Files may have changed on disk: reload the buffers that have no unsaved work.
    ServerNotification Reload "agent/reload" (Empty) -> Empty;
    /// Something happened in a session.
    ServerNotification Notify "agent/event" (SessionEvent) -> Empty;
}
