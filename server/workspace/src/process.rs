//! Running a shell command so that it cannot hang on input or outlive us.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::output::{Feed, HeadAndTail, printable};

/// How long output may trail the shell's exit.
const GRACE: Duration = Duration::from_millis(150);

const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// Once its input closes, which happens even if we are killed outright, this ends process group
/// `$0` and, where there is a /proc, whatever left that group and still has the variable `$1`.
#[cfg(unix)]
const WATCHER: &str = r#"read -r _
strays() { grep -ls "$1" /proc/[0-9]*/environ | cut -d/ -f3; }
found=$(strays "$1")
kill -s TERM -- "-$0" || [ -n "$found" ] || exit
kill -s TERM $found
sleep 0.15
kill -s KILL -- "-$0" $(strays "$1")"#;

const NON_INTERACTIVE: [(&str, &str); 8] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "false"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];

pub struct Job<'a> {
    /// What reads the command, if not bash.
    pub shell: Option<PathBuf>,
    pub command: &'a str,
    pub folder: &'a Path,
    pub timeout: Duration,
    /// How much of the output to keep.
    pub output_bytes: usize,
    /// Variables that the command must not inherit.
    pub withheld: &'a [OsString],
    /// A program and its arguments to run the shell under.
    pub confinement: &'a [OsString],
}

pub enum Ending {
    Exited(i32),
    TimedOut,
    Cancelled,
}

pub struct Finished {
    pub ending: Ending,
    /// Standard output and error, in the order written.
    pub output: String,
}

/// Command rules read bash's grammar, so the user's own shell is not an option.
pub fn shell() -> Result<PathBuf> {
    // On Windows, Git's own is not on PATH, and the one that is starts WSL.
    let gits = || {
        Some(which::which("git").ok()?.parent()?.with_file_name("bin").join("bash.exe"))
            .filter(|bash| bash.exists())
    };
    cfg!(windows)
        .then(gits)
        .flatten()
        .map_or_else(|| which::which("bash"), Ok)
        .or_else(|_| which::which(if cfg!(unix) { "/bin/sh" } else { "sh" }))
        .context("Commands need bash on PATH. On Windows it comes with Git")
}

/// A child with its descendants, which end when this is dropped or we die.
pub struct Family {
    pub child: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    watcher: tokio::process::Child,
}

impl Family {
    #[cfg(unix)]
    pub fn spawn(mut command: Command) -> std::io::Result<Self> {
        use std::hash::{BuildHasher, RandomState};
        let marker = format!("MARGENT_JOB_{:016X}", RandomState::new().hash_one(()));
        command.env(&marker, "1");
        // A session of its own also leaves it no terminal to prompt on.
        let child =
            CommandWrap::from(command).wrap(process_wrap::tokio::ProcessSession).wrap(KillOnDrop).spawn()?;
        let group = child.id().ok_or(std::io::ErrorKind::NotFound)?.to_string();
        let mut watcher = Command::new("/bin/sh");
        watcher
            .args(["-c", WATCHER, &group, &marker])
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .process_group(0);
        Ok(Self {
            child,
            watcher: watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
        })
    }

    #[cfg(windows)]
    pub fn spawn(command: Command) -> std::io::Result<Self> {
        Ok(Self {
            child: CommandWrap::from(command)
                .wrap(process_wrap::tokio::JobObject)
                .wrap(KillOnDrop)
                .spawn()?,
        })
    }

    /// Asks it to end, and gives it a moment to remove its lock files.
    pub async fn stop(mut self) {
        // Waiting closes the watcher's input.
        #[cfg(unix)]
        {
            _ = tokio::time::timeout(10 * GRACE, self.watcher.wait()).await;
        }
        _ = self.child.start_kill();
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        _ = self.child.start_kill();
    }
}

pub async fn run(job: Job<'_>, cancel: &CancellationToken, mut show: impl FnMut(String)) -> Result<Finished> {
    let shell = shell()?;
    let mut command = Command::new(&shell);
    command
        .args(["-c", r#"exec "$@" 2>&1"#, "sh"])
        .args(job.confinement)
        .arg(job.shell.as_ref().unwrap_or(&shell))
        .args(["-c", job.command]);
    command.current_dir(job.folder).envs(NON_INTERACTIVE);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    for name in job.withheld {
        command.env_remove(name);
    }
    let mut family = Family::spawn(command).context("Cannot start the shell")?;

    let mut stdout = family.child.stdout().take().context("The shell has no output pipe")?;
    let (mut kept, mut feed) = (HeadAndTail::new(job.output_bytes), Feed::default());
    let ending = {
        let mut read = std::pin::pin!(async {
            let mut chunk = vec![0; 64 << 10];
            while let Ok(length @ 1..) = stdout.read(&mut chunk).await {
                kept.push(&chunk[..length]);
                feed.push(&chunk[..length]).into_iter().for_each(&mut show);
            }
        });
        let mut wait = std::pin::pin!(async {
            tokio::select! {
                status = family.child.inner_mut().wait() => status.map(|status| Ending::Exited(exit_code(status))),
                () = tokio::time::sleep(job.timeout) => Ok(Ending::TimedOut),
                () = cancel.cancelled() => Ok(Ending::Cancelled),
            }
        });
        tokio::select! {
            () = &mut read => wait.await?,
            ending = &mut wait => {
                // A background child may hold the pipe open for ever.
                if let Ok(Ending::Exited(_)) = ending {
                    _ = tokio::time::timeout(GRACE, read).await;
                }
                ending?
            }
        }
    };
    family.stop().await;
    Ok(Finished { ending, output: printable(&kept.into_text()).replace("\r\n", "\n") })
}

/// Gives a program `input`, and returns what it printed. It fails, with its stderr, if the program does.
pub async fn exchange(mut command: Command, input: &[u8]) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut family = Family::spawn(command).context("cannot start it")?;
    let pipes =
        family.child.stdin().take().zip(family.child.stdout().take()).zip(family.child.stderr().take());
    let ((mut stdin, stdout), mut stderr) = pipes.context("it has no pipes")?;
    let (mut printed, mut logged) = (Vec::new(), HeadAndTail::new(2 << 10));
    // It need not read its input.
    let write = async move { _ = stdin.write_all(input).await };
    let read = async { _ = stdout.take(MAX_ANSWER_BYTES + 1).read_to_end(&mut printed).await };
    let log = async {
        let mut chunk = vec![0; 8 << 10];
        while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
            logged.push(&chunk[..length]);
        }
    };
    let status = {
        let mut pipes = std::pin::pin!(async { tokio::join!(write, read, log) });
        tokio::select! {
            _ = &mut pipes => family.child.inner_mut().wait().await?,
            status = family.child.inner_mut().wait() => {
                _ = tokio::time::timeout(GRACE, pipes).await;
                status?
            }
        }
    };
    ensure!(printed.len() as u64 <= MAX_ANSWER_BYTES, "it printed over {} MiB", MAX_ANSWER_BYTES >> 20);
    let (printed, logged) = (String::from_utf8_lossy(&printed).into_owned(), logged.into_text());
    let said = if logged.trim().is_empty() { &printed } else { &logged };
    ensure!(
        status.success(),
        "it exited with {}. {}",
        exit_code(status),
        printable(&crate::clip(said.trim(), 4 << 10))
    );
    Ok(printed)
}

/// As a shell reports it: 128 plus the signal, if one ended the process.
fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(-1)
}
