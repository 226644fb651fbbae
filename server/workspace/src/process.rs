//! Running a shell command so that it cannot hang on input or outlive us.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::output::{Feed, HeadAndTail, printable};

/// How long output may trail the shell's exit, and how long a command has to clean up when stopped.
const GRACE: Duration = Duration::from_millis(150);

/// Runs `"$@"` with a watcher that kills the process group when our end of stdin closes, which
/// it does even if we are killed outright.
#[cfg(unix)]
const LAUNCHER: &str = r#"exec 3<&0 </dev/null 2>&1
( (trap '' TERM; read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & )
exec "$@" 3<&-"#;
/// A job object does the watcher's work.
#[cfg(windows)]
const LAUNCHER: &str = r#"exec "$@" </dev/null 2>&1"#;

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
    which::which("bash")
        .or_else(|_| which::which(if cfg!(unix) { "/bin/sh" } else { "sh" }))
        .context("Commands need bash on PATH. On Windows it comes with Git")
}

/// A child with its descendants, which end when this is dropped.
pub struct Family(pub Box<dyn ChildWrapper>);

impl Family {
    pub fn spawn(command: Command) -> std::io::Result<Self> {
        let mut command = CommandWrap::from(command);
        // A session of its own also leaves it no terminal to prompt on.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        command.wrap(KillOnDrop).spawn().map(Self)
    }

    /// Asks it to end, and gives it a moment to remove its lock files.
    pub async fn stop(mut self) {
        #[cfg(unix)]
        if self.0.signal(15).is_ok() {
            _ = tokio::time::timeout(GRACE, self.0.inner_mut().wait()).await;
        }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        _ = self.0.start_kill();
    }
}

pub async fn run(job: Job<'_>, cancel: &CancellationToken, mut show: impl FnMut(String)) -> Result<Finished> {
    let shell = shell()?;
    let mut command = Command::new(if cfg!(unix) { Path::new("/bin/sh") } else { &shell });
    command.args(["-c", LAUNCHER, "sh"]).args(job.confinement).arg(&shell).args(["-c", job.command]);
    command.current_dir(job.folder).envs(NON_INTERACTIVE);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    for name in job.withheld {
        command.env_remove(name);
    }
    let mut family = Family::spawn(command).context("Cannot start the shell")?;
    let _lifeline = family.0.stdin().take();
    let mut stdout = family.0.stdout().take().context("The shell has no output pipe")?;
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
                status = family.0.inner_mut().wait() => status.map(|status| Ending::Exited(exit_code(status))),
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

/// As a shell reports it: 128 plus the signal, if one ended the process.
fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(-1)
}
