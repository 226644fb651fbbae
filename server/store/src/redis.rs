//! Sessions in Redis, where other machines can continue them.

use std::time::Duration;

use anyhow::{Context, Result};
use margent_protocol::SessionInfo;
use parking_lot::Mutex;
use redis::{Client, Connection, FromRedisValue, Pipeline, cmd, pipe};

use crate::{Entries, Entry, FORMAT, Lock, Store};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const REPLY_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Redis {
    client: Client,
    connection: Mutex<Connection>,
    prefix: String,
}

impl Redis {
    pub fn open(url: &str, workspace: &str) -> Result<Self> {
        let client = Client::open(url).context("the Redis URL is not valid")?;
        let prefix = format!("margent:{}", crate::folder_name(workspace));
        let store = Self { connection: Mutex::new(connect(&client)?), client, prefix };
        let key = store.key("format");
        let (format,) = store.run(pipe().set_nx(&key, FORMAT).ignore().get(&key))?;
        crate::check_format(format).context("cannot use this Redis")?;
        Ok(store)
    }

    fn key(&self, name: &str) -> String {
        format!("{}:{name}", self.prefix)
    }

    fn log(&self, session: &str) -> String {
        self.key(&format!("log:{session}"))
    }

    /// Every command here can safely run twice, so a dropped connection gets one more try.
    fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T> {
        let mut connection = self.connection.lock();
        match commands.query(&mut connection) {
            Err(error) if error.is_io_error() => {
                *connection = connect(&self.client)?;
                commands.query(&mut connection)
            }
            other => other,
        }
        .context("Redis failed")
    }
}

fn connect(client: &Client) -> Result<Connection> {
    let connection = client.get_connection_with_timeout(CONNECT_TIMEOUT);
    let connection = connection
        .with_context(|| format!("cannot reach Redis at {}", client.get_connection_info().addr()))?;
    connection.set_read_timeout(Some(REPLY_TIMEOUT))?;
    connection.set_write_timeout(Some(REPLY_TIMEOUT))?;
    Ok(connection)
}

/// A lock is being the only subscriber of a channel, which ends with the connection and needs no lease.
struct Subscription(Connection);

impl Drop for Subscription {
    fn drop(&mut self) {
        _ = cmd("UNSUBSCRIBE").exec(&mut self.0);
    }
}

impl Store for Redis {
    fn list(&self, limit: usize) -> Result<Vec<SessionInfo>> {
        let last = isize::try_from(limit).map_or(-1, |limit| limit - 1);
        let (mut newest,): (Vec<(String, u64)>,) =
            self.run(pipe().zrevrange_withscores(self.key("sessions"), 0, last))?;
        newest.truncate(limit);
        if newest.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<_> = newest.iter().map(|(id, _)| id).collect();
        let (titles,): (Vec<Option<String>>,) =
            self.run(pipe().cmd("HMGET").arg(self.key("titles")).arg(ids))?;
        let info = |((session_id, updated_at), title): (_, Option<String>)| SessionInfo {
            session_id,
            title: title.unwrap_or_default(),
            updated_at,
        };
        Ok(newest.into_iter().zip(titles).map(info).collect())
    }

    fn find(&self, prefix: &str) -> Result<Vec<String>> {
        let (mut ids,): (Vec<String>,) = self.run(pipe().hkeys(self.key("titles")))?;
        ids.retain(|id| id.starts_with(prefix));
        Ok(ids)
    }

    fn put(&self, SessionInfo { session_id, title, updated_at }: &SessionInfo) -> Result<()> {
        let (titles, sessions) = (self.key("titles"), self.key("sessions"));
        self.run(pipe().atomic().hset(titles, session_id, title).zadd(sessions, session_id, updated_at))
    }

    fn append(&self, session: &str, Entry { number, json }: &Entry) -> Result<()> {
        // The lock goes with its connection, so the number is checked here too.
        const APPEND: &str = "local found = redis.call('ZRANGEBYSCORE', KEYS[1], ARGV[1], ARGV[1])[1]
            if found and found ~= ARGV[2] then return redis.error_reply('ERR another process wrote to this session') end
            return redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2])";
        self.run(
            pipe()
                .cmd("EVAL")
                .arg(APPEND)
                .arg(1)
                .arg(self.log(session))
                .arg(number)
                .arg(format!("{number} {json}")),
        )
    }

    fn read(&self, session: &str, before: u64, limit: usize) -> Result<Entries> {
        let limit = isize::try_from(limit).unwrap_or(-1);
        let (members,): (Vec<String>,) = self.run(pipe().zrevrangebyscore_limit(
            self.log(session),
            format!("({before}"),
            "-inf",
            0,
            limit,
        ))?;
        let entry = |member: &String| {
            let (number, json) = member.split_once(' ')?;
            Some(Entry { number: number.parse().ok()?, json: json.to_owned() })
        };
        let entries: Vec<_> = members.iter().filter_map(entry).collect();
        Ok(Entries { damaged: members.len() - entries.len(), entries })
    }

    fn delete(&self, session: &str) -> Result<()> {
        let (titles, sessions) = (self.key("titles"), self.key("sessions"));
        self.run(pipe().atomic().hdel(titles, session).zrem(sessions, session).del(self.log(session)))
    }

    fn lock(&self, session: &str) -> Result<Option<Lock>> {
        let channel = self.key(&format!("lock:{session}"));
        let mut subscription = Subscription(connect(&self.client)?);
        cmd("SUBSCRIBE").arg(&channel).exec(&mut subscription.0)?;
        let ((_, holders),): ((String, u64),) = self.run(pipe().cmd("PUBSUB").arg("NUMSUB").arg(&channel))?;
        Ok((holders == 1).then(|| Box::new(subscription) as Lock))
    }
}
