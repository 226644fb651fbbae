//! Asking the language servers that the editor already runs.

names! {
    pub enum Navigation {
        /// `textDocument/definition`.
        Definition,
        /// `textDocument/references`, with the declaration.
        References,
        /// `textDocument/hover`.
        Hover,
        /// `textDocument/documentSymbol`, or without a `uri`, `workspace/symbol` for `name`.
        Symbols,
        /// `textDocument/rename` to `name`. The client applies nothing.
        Rename,
    }
}

wire! {
    pub struct DiagnosticsParams {
        /// Files to watch. The client has its language servers look at those that are not open,
        /// and keeps them in step with the disk, without showing them or syncing them to Margent.
        pub uris: Vec<String>,
    }

    pub struct Diagnostics {
        /// Those of `uris` that a language server looks at.
        pub served: Vec<Served>,
        /// The errors and warnings in every file, watched or not.
        pub diagnostics: Vec<Diagnostic>,
    }

    pub struct Served {
        pub uri: String,
        /// Rises each time that a server reports on the file, even with nothing. 0 until it has.
        pub reports: u64,
    }

    pub struct Diagnostic {
        pub uri: String,
        /// From 0.
        pub line: usize,
        pub level: crate::Level,
        pub message: String,
        /// The server or linter.
        pub source: Option<String>,
    }

    pub struct NavigateParams {
        pub action: Navigation,
        pub uri: Option<String>,
        /// From 0.
        pub line: Option<usize>,
        /// The line's text before the position, to be measured in the language server's units.
        pub prefix: Option<String>,
        pub name: Option<String>,
    }

    pub struct Navigated {
        /// The result as LSP defines it for that request. Absent when there is none.
        pub result: Option<serde_json::Value>,
        /// What its positions count: `utf-8`, `utf-16` (the default) or `utf-32`.
        pub encoding: Option<String>,
    }
}
