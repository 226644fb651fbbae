//! The environment that servers get. A launcher gives a program neither the user's PATH nor their keys.

use std::ffi::OsString;

use anyhow::Result;

pub type Variables = Vec<(OsString, OsString)>;

/// What a new terminal would have, or else what the terminal that started this program has.
pub fn of_user() -> Result<Variables> {
    #[cfg(unix)]
    {
        use std::io::{IsTerminal, stderr, stdout};
        if !stdout().is_terminal()
            && !stderr().is_terminal()
            && let Some(shell) = std::env::var_os("SHELL").filter(|shell| !shell.is_empty())
        {
            return login::variables(shell.as_ref());
        }
    }
    Ok(std::env::vars_os().collect())
}

#[cfg(unix)]
mod login {
    use std::ffi::OsStr;
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::{ffi::OsStrExt, process::CommandExt};
    use std::path::Path;
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use anyhow::{Context, Result, bail};
    use rustix::process::{Pid, Signal, kill_process_group, setsid};

    use super::Variables;

    const PATIENCE: Duration = Duration::from_secs(10);
    /// Start-up files may print anything, so the variables stand between two marks.
    const MARK: &str = "MARGENT_ENVIRONMENT";

    pub fn variables(shell: &Path) -> Result<Variables> {
        let mark = format!(r"/usr/bin/printf '\000{MARK}\000'");
        // The C shells take -l only on its own.
        let flags: &[&str] = if shell.to_string_lossy().ends_with("csh") { &["-i"] } else { &["-l", "-i"] };
        let mut command = Command::new(shell);
        command.args(flags).arg("-c").arg(format!("{mark}; /usr/bin/env -0; {mark}"));
        command.current_dir(std::env::home_dir().filter(|home| home.is_dir()).unwrap_or("/".into()));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        // An interactive shell would otherwise contend for the session's terminal.
        // SAFETY: setsid is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        let mut child = command.spawn().with_context(|| format!("Cannot run {}", shell.display()))?;

        let output = child.stdout.take().expect("stdout is piped");
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(parse(output)));
        let answer = receiver.recv_timeout(PATIENCE);
        if answer.is_err() {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        std::thread::spawn(move || child.wait());
        match answer {
            Ok(Some(variables)) => Ok(variables),
            Ok(None) => bail!("{} ended before it gave its environment", shell.display()),
            Err(_) => bail!("{} took over {} seconds to start", shell.display(), PATIENCE.as_secs()),
        }
    }

    /// Stops at the second mark, since an agent that the shell started may keep the pipe open.
    fn parse(output: impl Read) -> Option<Variables> {
        let mut entries = BufReader::new(output).split(0).map_while(Result::ok);
        entries.find(|entry| entry == MARK.as_bytes())?;
        let mut variables = Variables::new();
        for entry in entries {
            if entry == MARK.as_bytes() {
                return Some(variables);
            }
            if let Some(at) = entry.iter().position(|&byte| byte == b'=') {
                let text = |bytes| OsStr::from_bytes(bytes).to_owned();
                variables.push((text(&entry[..at]), text(&entry[at + 1..])));
            }
        }
        None
    }
}
