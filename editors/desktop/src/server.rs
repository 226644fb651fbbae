//! One `margent serve`, from its start to its end.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::environment::Variables;

const START_LIMIT: Duration = Duration::from_secs(60);
const STOP_LIMIT: Duration = Duration::from_secs(5);
const STATUS_LIMIT: Duration = Duration::from_secs(3);
const STATUS_INTERVAL: Duration = Duration::from_secs(1);
const LOG_LINES: usize = 30;

#[derive(Clone)]
pub struct Address {
    port: u16,
    token: String,
}

#[derive(Deserialize)]
pub struct Status {
    pub workspace: String,
    /// The sessions that are in a turn.
    pub running: Vec<String>,
}

impl Address {
    fn parse(line: &str) -> Option<Self> {
        let (port, token) = line.strip_prefix("AGENT_LISTENING port=")?.split_once(" token=")?;
        Some(Self { port: port.parse().ok()?, token: token.to_owned() })
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn link(&self, path: &str) -> String {
        format!("{}{path}?token={}", self.origin(), self.token)
    }

    pub fn status(&self) -> Result<Status> {
        let request = ureq::get(self.link("/status")).config().proxy(None).timeout_global(Some(STATUS_LIMIT));
        Ok(serde_json::from_reader(request.build().call()?.into_body().into_reader())?)
    }
}

pub enum Report {
    Ready(Address, Status),
    Running(bool),
    /// The server did not start, or ended without being told to. `log` is the end of its stderr.
    Failed {
        reason: String,
        log: String,
    },
}

enum Signal {
    Listening(Address),
    Ended,
    Stop,
}

/// Dropping this stops the process without waiting for it.
pub struct Server {
    signals: Sender<Signal>,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.signals.send(Signal::Stop);
    }
}

impl Server {
    /// The thread reports on the process, and ends once that has.
    pub fn start(
        folder: String,
        environment: impl FnOnce() -> Variables + Send + 'static,
        report: impl Fn(Report) + Send + 'static,
    ) -> (Self, JoinHandle<()>) {
        let (signals, inbox) = mpsc::channel();
        let server = Self { signals: signals.clone() };
        let thread = thread::spawn(move || match Process::spawn(&folder, environment(), signals) {
            Ok(process) => process.supervise(&inbox, &report),
            Err(error) => report(Report::Failed { reason: format!("{error:#}"), log: String::new() }),
        });
        (server, thread)
    }
}

struct Process {
    /// Its stdin is the lifeline: the system closes that however this program ends.
    child: Child,
    log: Arc<Mutex<VecDeque<String>>>,
    log_reader: JoinHandle<()>,
}

impl Process {
    fn spawn(folder: &str, environment: Variables, signals: Sender<Signal>) -> Result<Self> {
        ensure!(Path::new(folder).is_dir(), "The folder is no longer there.");
        let name = format!("margent{}", std::env::consts::EXE_SUFFIX);
        let program = dunce::canonicalize(std::env::current_exe()?)?.with_file_name(name);
        let mut command = Command::new(&program);
        command.args(["serve", "--port", "0", "--until-stdin-ends"]).current_dir(folder);
        // AGENT_WORKSPACE would give every tab the same project.
        command.env_clear().envs(environment).env("PWD", folder).env_remove("AGENT_WORKSPACE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(windows)]
        {
            const CREATE_NO_WINDOW: u32 = 0x0800_0000;
            std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
        }
        let mut child = command.spawn().with_context(|| format!("Cannot run {}", program.display()))?;

        let stdout = child.stdout.take().expect("stdout is piped");
        thread::spawn(move || {
            for address in lines(stdout).filter_map(|line| Address::parse(&line)) {
                let _ = signals.send(Signal::Listening(address));
            }
            let _ = signals.send(Signal::Ended);
        });
        let stderr = child.stderr.take().expect("stderr is piped");
        let log = Arc::new(Mutex::new(VecDeque::new()));
        let tail = log.clone();
        let log_reader = thread::spawn(move || {
            // The link that the server prints explains no failure, and holds the token.
            for line in lines(stderr).filter(|line| !line.contains("?token=")) {
                let mut tail = tail.lock();
                if tail.len() == LOG_LINES {
                    tail.pop_front();
                }
                tail.push_back(line);
            }
        });
        Ok(Self { child, log, log_reader })
    }

    fn supervise(mut self, inbox: &Receiver<Signal>, report: &impl Fn(Report)) {
        let outcome = self.watch(inbox, report);
        let exit = self.end();
        if let Err(error) = outcome {
            wait_until(Duration::from_secs(1), || self.log_reader.is_finished());
            let exit =
                exit.map(|exit| format!(": {}", exit.to_string().replace(": ", " "))).unwrap_or_default();
            let log = self.log.lock().make_contiguous().join("\n");
            report(Report::Failed { reason: format!("{error:#}{exit}."), log });
        }
    }

    /// Returns `Ok` when told to stop.
    fn watch(&mut self, inbox: &Receiver<Signal>, report: &impl Fn(Report)) -> Result<()> {
        let address = match inbox.recv_timeout(START_LIMIT) {
            Ok(Signal::Listening(address)) => address,
            Ok(Signal::Stop) => return Ok(()),
            Ok(Signal::Ended) => bail!("The server could not start"),
            Err(_) => bail!("The server did not start within {} seconds", START_LIMIT.as_secs()),
        };
        report(Report::Ready(address.clone(), address.status().context("The server does not answer")?));
        let mut running = false;
        loop {
            match inbox.recv_timeout(STATUS_INTERVAL) {
                Ok(Signal::Stop) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Ok(Signal::Ended) => bail!("The server stopped"),
                Ok(Signal::Listening(_)) | Err(RecvTimeoutError::Timeout) => {}
            }
            ensure!(self.child.try_wait()?.is_none(), "The server stopped");
            if let Ok(status) = address.status()
                && status.running.is_empty() == running
            {
                running = !running;
                report(Report::Running(running));
            }
        }
    }

    fn end(&mut self) -> Option<ExitStatus> {
        drop(self.child.stdin.take());
        if !wait_until(STOP_LIMIT, || !matches!(self.child.try_wait(), Ok(None))) {
            let _ = self.child.kill();
        }
        self.child.wait().ok()
    }
}

fn lines(pipe: impl Read) -> impl Iterator<Item = String> {
    let lines = BufReader::new(pipe).split(b'\n').map_while(Result::ok);
    lines.map(|line| String::from_utf8_lossy(&line).trim_end().to_owned())
}

pub fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !done() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}
