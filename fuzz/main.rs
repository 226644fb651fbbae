//! libFuzzer over the parsers that are our own. `make fuzz` runs it.

#![no_main]

use std::sync::LazyLock;

use margent_fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    // libFuzzer's hook would abort even at a panic that the product catches.
    drop(std::panic::take_hook());
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|(known, _)| *known == name).expect("FUZZ_TARGET names a folder in fuzz/seeds").1
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));
