//! What LSP lacks for keeping buffers and the disk in step.

wire! {
    /// The `initializationOptions` of `initialize`.
    #[derive(Default)]
    pub struct ClientOptions {
        /// The client answers `agent/save`.
        pub save: Option<bool>,
        /// Only LF ends a line in this client's positions; a lone CR is an ordinary character.
        pub lf_only: Option<bool>,
        /// The client answers `agent/diagnostics` and `agent/navigate`, so the model gets those tools.
        pub language: Option<bool>,
    }

    pub struct DirtyParams {
        pub uri: String,
        pub dirty: bool,
    }

    pub struct MovedParams {
        pub uri: String,
        /// Absent when the file was deleted.
        pub new_uri: Option<String>,
    }

    pub struct SaveParams {
        pub uri: String,
        pub version: i32,
    }

    pub struct Saved {
        pub saved: bool,
        /// The buffer's text after formatters ran.
        pub text: Option<String>,
        /// Why it was not saved.
        pub reason: Option<String>,
    }
}
