//! What must hold of any command line, and of any bytes in a session's file.

use margent_store::{Jsonl, Store};

use crate::archive;
use crate::gate::rules::{self, Denial};
use crate::gate::shell::Script;
use crate::session::checkpoint::Chain;
use crate::session::conversation::Conversation;
use crate::session::log::{self, Walk};
use crate::session::record::Record;
use crate::session::transcript;

pub fn commands(data: &[u8]) {
    let line = String::from_utf8_lossy(data);
    let (script, forbidden) = (Script::parse(&line), ["git push".into(), "rm -rf *".into()]);
    let (allowed, denial) =
        (rules::allows(&script, &["ls", "echo", "git status"]), rules::denial(&script, &forbidden));
    assert!(!(allowed && matches!(denial, Some(Denial::Certain(_)))), "what is allowed runs nothing else");
    rules::suggest(&script);
    let hidden = Script::parse(&format!("git push\n{line}"));
    assert!(
        !rules::allows(&hidden, &["ls", "echo"]) && rules::denial(&hidden, &forbidden).is_some(),
        "nothing hides an earlier line"
    );
}

pub fn session(data: &[u8]) {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    std::fs::write(folder.path().join("s.jsonl"), data).expect("it can be written");
    let store: &dyn Store = &Jsonl::in_folder(folder.path().into());
    let Ok(records) = Walk::standing(store, "s", u64::MAX).rest() else { return };
    assert!(records.is_sorted_by(|a, b| a.0 < b.0), "records come in order, and once");
    let (mut conversation, mut checkpoints) = (Conversation::default(), Vec::new());
    for (_, record) in records {
        if let Record::Checkpoint(checkpoint) = &record {
            checkpoints.insert(0, checkpoint.clone());
        }
        conversation.add(record);
    }
    conversation.measured();
    conversation.seen.view("a.txt".as_ref(), &"a\n".into());
    _ = (Chain::unpack_all(checkpoints), log::tail(store, "s"), archive::export(store, "s", true));
    let mut before = Some(u64::MAX);
    while let Some(end) = before {
        before = transcript::page(store, "s", end).ok().and_then(|page| page.before);
        assert!(before < Some(end), "paging ends");
    }
}
