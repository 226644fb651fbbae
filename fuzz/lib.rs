//! The parsers that are our own, each with the name of its folder in `seeds`.

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 4] = [
    ("stream", margent_llm::fuzz::stream),
    ("edits", margent_workspace::fuzz::edits),
    ("commands", margent_agent::fuzz::commands),
    ("session", margent_agent::fuzz::session),
];

/// The seeds include each input that has ever failed.
#[test]
fn every_seed_passes() {
    for (name, target) in TARGETS {
        let seeds: Vec<_> = std::fs::read_dir(format!("seeds/{name}")).unwrap().collect();
        assert!(!seeds.is_empty());
        seeds.into_iter().for_each(|seed| target(&std::fs::read(seed.unwrap().path()).unwrap()));
    }
}
