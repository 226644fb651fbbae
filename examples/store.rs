//! Margent with a session store of your own, which logs what it appends:
//! `AGENT_SESSION_STORE=logged cargo run --example store -- run --fake hello`.

use anyhow::Result;
use margent::protocol::SessionInfo;
use margent::store::{Entries, Entry, Lock, Memory, Store};

struct Logged(Memory);

impl Store for Logged {
    fn append(&self, session: &str, entry: &Entry) -> Result<()> {
        eprintln!("stored record {} of {session}", entry.number);
        self.0.append(session, entry)
    }

    fn list(&self, limit: usize) -> Result<Vec<SessionInfo>> {
        self.0.list(limit)
    }

    fn find(&self, prefix: &str) -> Result<Vec<String>> {
        self.0.find(prefix)
    }

    fn put(&self, info: &SessionInfo) -> Result<()> {
        self.0.put(info)
    }

    fn read(&self, session: &str, before: u64, limit: usize) -> Result<Entries> {
        self.0.read(session, before, limit)
    }

    fn delete(&self, session: &str) -> Result<()> {
        self.0.delete(session)
    }

    fn lock(&self, session: &str) -> Result<Option<Lock>> {
        self.0.lock(session)
    }
}

fn main() -> std::process::ExitCode {
    margent::run(margent::Builder::default().store("logged", |_workspace| Ok(Logged(Memory::default()))))
}
