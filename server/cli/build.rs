//! Builds the browser's pages into the binary, and lays a release build out to take less memory.

use std::env::var;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() -> std::io::Result<()> {
    let out = PathBuf::from(var("OUT_DIR").unwrap_or_default());
    copy_pages(&out)?;
    if var("PROFILE").is_ok_and(|profile| profile == "release")
        && var("TARGET") == var("HOST")
        && cfg!(target_os = "linux")
    {
        let order = std::path::absolute("server/cli/link-order.ld")?;
        println!("cargo::rerun-if-changed={}", order.display());
        for flag in [format!("-T{}", order.display()), "-Wl,-z,pack-relative-relocs".into()] {
            if works(&flag, &out)? {
                println!("cargo::rustc-link-arg-bins={flag}");
            }
        }
    }
    Ok(())
}

/// A page that `make` has not made is left empty.
fn copy_pages(out: &Path) -> std::io::Result<()> {
    let dist = Path::new("editors/web/dist");
    // Cargo takes a path that is missing to have changed at every build.
    println!(
        "cargo::rerun-if-changed={}",
        if dist.exists() { dist } else { Path::new("editors/web") }.display()
    );
    let copy = |page| std::fs::write(out.join(page), std::fs::read(dist.join(page)).unwrap_or_default());
    ["chat.html.gz", "settings.html.gz"].into_iter().try_for_each(copy)
}

/// Some linkers take no script, and an older C library cannot load packed relocations.
fn works(flag: &str, out: &Path) -> std::io::Result<bool> {
    let (source, program) = (out.join("probe.rs"), out.join("probe"));
    std::fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(var("RUSTC").unwrap_or_default());
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split_terminator('\x1f'));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={flag}")).arg(source).arg("-o").arg(&program);
    Ok(rustc.output()?.status.success() && Command::new(program).output()?.status.success())
}
