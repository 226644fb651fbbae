//! Builds the browser's pages into the binary, if `make` has made them.

use std::path::Path;

fn main() -> std::io::Result<()> {
    let (dist, out) = (Path::new("editors/web/dist"), std::env::var_os("OUT_DIR").unwrap_or_default());
    // Cargo takes a path that is missing to have changed at every build.
    println!(
        "cargo::rerun-if-changed={}",
        if dist.exists() { dist } else { Path::new("editors/web") }.display()
    );
    for page in ["chat.html.gz", "settings.html.gz"] {
        std::fs::write(Path::new(&out).join(page), std::fs::read(dist.join(page)).unwrap_or_default())?;
    }
    Ok(())
}
