//! What every store must do.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use margent_protocol::SessionInfo;
use margent_store::{Entry, Jsonl, Memory, Redis, Sqlite, Store};

fn info(id: &str, updated_at: u64) -> SessionInfo {
    SessionInfo { session_id: id.into(), title: format!("{id} é\n\"{updated_at}\""), updated_at }
}

fn entry(number: u64) -> Entry {
    Entry { number, json: format!(r#"{{"text":"{}"}}"#, "中".repeat(number as usize * 500)) }
}

fn check(store: &dyn Store) {
    assert_eq!(store.list(10).unwrap(), []);
    assert_eq!(store.read("ab1", u64::MAX, 10).unwrap().entries, []);

    for session in [info("ab1", 1), info("ab2", 2), info("c", 3), info("ab1", 1_800_000_000_000)] {
        store.put(&session).unwrap();
    }
    assert_eq!(store.list(2).unwrap(), [info("ab1", 1_800_000_000_000), info("c", 3)]);
    assert_eq!(store.list(usize::MAX).unwrap().len(), 3);
    assert_eq!(store.find("ab").unwrap().len(), 2);
    assert_eq!(store.find("ab2").unwrap(), ["ab2"]);

    (1..=50).for_each(|number| store.append("ab1", &entry(number)).unwrap());
    store.append("ab2", &entry(1)).unwrap();
    let page = |before, limit| store.read("ab1", before, limit).unwrap().entries;
    assert_eq!(page(u64::MAX, 2), [entry(50), entry(49)]);
    assert_eq!(page(49, 1), [entry(48)]);
    assert_eq!(page(3, 10), [entry(2), entry(1)]);
    assert_eq!(page(u64::MAX, usize::MAX).len(), 50);

    let held = store.lock("ab1").unwrap();
    assert!(held.is_some() && store.lock("ab1").unwrap().is_none() && store.lock("c").unwrap().is_some());
    drop(held);
    assert!(store.lock("ab1").unwrap().is_some());

    store.delete("ab1").unwrap();
    assert_eq!(page(u64::MAX, 10), []);
    assert_eq!(store.list(10).unwrap(), [info("c", 3), info("ab2", 2)]);
}

/// A lasting store also keeps workspaces apart, and shares a workspace between processes.
fn check_lasting<S: Store>(open: impl Fn(&str) -> S) {
    check(&open("/a/project"));
    assert_eq!(open("/b/project").list(10).unwrap(), []);
    assert_eq!(open("/b/project").read("ab2", u64::MAX, 10).unwrap().entries, []);
    assert_eq!(open("/a/project").read("ab2", u64::MAX, 10).unwrap().entries, [entry(1)]);
    let _held = open("/a/project").lock("c").unwrap().unwrap();
    assert!(open("/a/project").lock("c").unwrap().is_none());
}

#[test]
fn memory() {
    check(&Memory::default());
}

#[test]
fn sqlite() {
    let folder = tempfile::tempdir().unwrap();
    check_lasting(|workspace| Sqlite::open(folder.path(), workspace).unwrap());
}

#[test]
fn json_lines() {
    let folder = tempfile::tempdir().unwrap();
    check_lasting(|workspace| Jsonl::open(folder.path(), workspace));
}

#[test]
fn redis() {
    struct Server(Child);
    impl Drop for Server {
        fn drop(&mut self) {
            _ = self.0.kill();
            _ = self.0.wait();
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new("redis-server");
    command.args(["--bind", "127.0.0.1", "--save", "", "--port", &address.port().to_string()]);
    let _server =
        Server(command.current_dir(&folder).stdout(Stdio::null()).spawn().expect("install redis-server"));
    for _ in (0..500).take_while(|_| TcpStream::connect(address).is_err()) {
        std::thread::sleep(Duration::from_millis(20));
    }
    check_lasting(|workspace| Redis::open(&format!("redis://{address}"), workspace).unwrap());
}
