//! Every workspace's sessions in one SQLite database.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use margent_protocol::SessionInfo;
use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, Params, Row, params};

use crate::{Entries, Entry, FORMAT, Lock, Store, private};

const SCHEMA: &str = "
    CREATE TABLE sessions (
        key INTEGER PRIMARY KEY, workspace TEXT NOT NULL, id TEXT NOT NULL,
        title TEXT NOT NULL, updated_at INTEGER NOT NULL, UNIQUE (workspace, id));
    CREATE INDEX sessions_by_time ON sessions (workspace, updated_at);
    CREATE TABLE records (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        number INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (session, number));";

pub struct Sqlite {
    connection: Mutex<Connection>,
    folder: PathBuf,
    workspace: String,
}

impl Sqlite {
    pub fn open(folder: &Path, workspace: &str) -> Result<Self> {
        let path = folder.join("sessions.db");
        let connection = connect(folder, &path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self {
            connection: Mutex::new(connection),
            folder: folder.to_owned(),
            workspace: workspace.to_owned(),
        })
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.lock().prepare_cached(sql)?.execute(params)?)
    }

    fn query<T>(
        &self,
        sql: &str,
        params: impl Params,
        row: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.connection.lock().prepare_cached(sql)?.query_map(params, row)?.collect::<Result<_, _>>()?)
    }
}

fn connect(folder: &Path, path: &Path) -> Result<Connection> {
    // Two processes switching a new database to WAL would fail rather than wait for each other.
    let setup = private::open(&folder.join("locks").join(".setup"))?;
    setup.lock()?;
    // Closing a second descriptor would drop this process's SQLite locks, so open only a new file.
    if !path.exists() {
        private::open(path)?;
    }
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    // A checkpoint costs two flushes to disk at every exit, and the log is as safe as the database.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -512;
         PRAGMA wal_autocheckpoint = 250; PRAGMA journal_size_limit = 1048576; PRAGMA secure_delete = ON",
    )?;
    match connection.query_row("PRAGMA user_version", [], |row| row.get(0))? {
        0 => connection.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT"
        ))?,
        found => crate::check_format(found)?,
    }
    setup.unlock()?;
    Ok(connection)
}

fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

impl Store for Sqlite {
    fn list(&self, limit: usize) -> Result<Vec<SessionInfo>> {
        self.query(
            "SELECT id, title, updated_at FROM sessions WHERE workspace = ? ORDER BY updated_at DESC, key DESC LIMIT ?",
            params![self.workspace, signed(limit)],
            |row| Ok(SessionInfo { session_id: row.get(0)?, title: row.get(1)?, updated_at: row.get::<_, i64>(2)? as u64 }),
        )
    }

    fn find(&self, prefix: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM sessions WHERE workspace = ?1 AND id >= ?2 AND id < ?2 || '~'";
        self.query(sql, params![self.workspace, prefix], |row| row.get(0))
    }

    fn put(&self, info: &SessionInfo) -> Result<()> {
        self.execute(
            "INSERT INTO sessions (workspace, id, title, updated_at) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT (workspace, id) DO UPDATE SET title = ?3, updated_at = ?4",
            params![self.workspace, info.session_id, info.title, signed(info.updated_at)],
        )?;
        Ok(())
    }

    fn append(&self, session: &str, entry: &Entry) -> Result<()> {
        let added = self.execute(
            "INSERT INTO records SELECT key, ?, ? FROM sessions WHERE workspace = ? AND id = ?",
            params![signed(entry.number), entry.json, self.workspace, session],
        )?;
        ensure!(added == 1, "the session was deleted");
        Ok(())
    }

    fn read(&self, session: &str, before: u64, limit: usize) -> Result<Entries> {
        let entries = self.query(
            "SELECT number, json FROM records WHERE session = (SELECT key FROM sessions WHERE workspace = ? AND id = ?)
             AND number < ? ORDER BY number DESC LIMIT ?",
            params![self.workspace, session, signed(before), signed(limit)],
            |row| Ok(Entry { number: row.get::<_, i64>(0)? as u64, json: row.get(1).unwrap_or_default() }),
        )?;
        Ok(Entries { entries, damaged: 0 })
    }

    fn delete(&self, session: &str) -> Result<()> {
        self.execute(
            "DELETE FROM sessions WHERE workspace = ? AND id = ?",
            params![self.workspace, session],
        )?;
        Ok(self.connection.lock().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    fn lock(&self, session: &str) -> Result<Option<Lock>> {
        private::lock(&self.folder, session)
    }
}
