//! Editing the user's own settings.

names! {
    pub enum SettingsFile {
        /// `config.yaml`.
        Config,
        /// `mcp.json`.
        Mcp,
    }
}

wire! {
    pub struct ReadSettingsParams {
        pub file: SettingsFile,
    }

    pub struct WriteSettingsParams {
        pub file: SettingsFile,
        pub revision: String,
        /// The whole file. A hidden string that is sent back as it came is kept.
        pub value: serde_json::Value,
    }

    pub struct StoredSettings {
        pub path: String,
        pub revision: String,
        /// The file's JSON Schema.
        pub schema: serde_json::Value,
        /// The file as JSON, with `{"$hidden": POINTER}` for each string that may be secret.
        /// Absent when it cannot be parsed.
        pub value: Option<serde_json::Value>,
        /// Why Margent cannot load it as it stands.
        pub problem: Option<String>,
    }
}
