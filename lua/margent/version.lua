-- The server version that this plugin is written for. It equals the version in Cargo.toml.
return "0.1.0"
