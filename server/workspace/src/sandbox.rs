//! Confining a command with bubblewrap.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use ignore::WalkBuilder;

use crate::secret_files::SecretFiles;
use crate::walk::is_always_skipped;

const ISOLATION: &str =
    "--unshare-all --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";
const READ_ONLY: [&str; 2] = [".git", ".margent"];
const HOME_SECRETS: &str = ".ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials \
    .config/gh .config/gcloud .cargo/credentials.toml .password-store .local/share/keyrings";

const SOCKET_VARIABLES: &str =
    "XDG_RUNTIME_DIR NVIM NVIM_LISTEN_ADDRESS VSCODE_IPC_HOOK VSCODE_IPC_HOOK_CLI SSH_AUTH_SOCK";

static BUBBLEWRAP: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
    let program = which::which("bwrap").map_err(|_| "bubblewrap (bwrap, Linux only) is not installed")?;
    let trial = Command::new(&program).args(ISOLATION.split(' ')).arg("true").stdin(Stdio::null()).output();
    match trial {
        Ok(output) if output.status.success() => Ok(program),
        Ok(output) => {
            Err(format!("bubblewrap does not work here: {}", String::from_utf8_lossy(&output.stderr).trim()))
        }
        Err(error) => Err(format!("bubblewrap does not start: {error}")),
    }
});

/// Fails with the reason if commands cannot be confined on this machine.
pub fn available() -> Result<&'static Path> {
    BUBBLEWRAP.as_deref().map_err(|reason| anyhow!("{reason}"))
}

enum Mount {
    Writable,
    ReadOnly,
    /// An empty folder whose contents vanish with the command.
    Scratch,
    Hidden,
}

/// The wrapper for one command. Keep it until the command has ended.
pub struct Confinement {
    pub arguments: Vec<OsString>,
    /// Empty folders that stand in for missing read-only ones, so that those cannot be made.
    placeholders: Vec<PathBuf>,
    /// Stands in for each hidden file. Git would refuse a device there.
    _empty: tempfile::NamedTempFile,
}

impl Confinement {
    /// `private` are Margent's own files and folders.
    pub fn new(root: &Path, secrets: &SecretFiles, private: &[PathBuf]) -> Result<Self> {
        let mut arguments = vec![OsString::from(available()?)];
        arguments.extend(ISOLATION.split(' ').map(OsString::from));
        let mut placeholders = READ_ONLY.map(|name| root.join(name)).to_vec();
        placeholders.retain(|folder| std::fs::create_dir(folder).is_ok());
        // Paths sort parents first, which is the order that mounts need.
        let empty = tempfile::NamedTempFile::new()?;
        let mounts = mounts(root, secrets, private);
        for (path, mount) in &mounts {
            let above = path.ancestors().skip(1).find_map(|folder| mounts.get(folder));
            if !matches!(mount, Mount::Writable) && matches!(above, Some(Mount::Hidden | Mount::Scratch)) {
                continue;
            }
            let path = OsString::from(path);
            match mount {
                Mount::Writable => arguments.extend(["--bind".into(), path.clone(), path]),
                Mount::ReadOnly => arguments.extend(["--ro-bind".into(), path.clone(), path]),
                Mount::Hidden if !Path::new(&path).is_dir() => {
                    arguments.extend(["--ro-bind".into(), empty.path().into(), path]);
                }
                Mount::Hidden | Mount::Scratch => arguments.extend(["--tmpfs".into(), path]),
            }
        }
        arguments.extend(["--setenv", "TMPDIR", "/tmp", "--chdir"].map(OsString::from));
        arguments.extend([root.into(), "--".into()]);
        Ok(Self { arguments, placeholders, _empty: empty })
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        for folder in &self.placeholders {
            _ = std::fs::remove_dir(folder);
        }
    }
}

fn mounts(root: &Path, secrets: &SecretFiles, private: &[PathBuf]) -> BTreeMap<PathBuf, Mount> {
    let mut mounts = BTreeMap::new();
    let mut add =
        |path: &Path, mount| mounts.extend(dunce::canonicalize(path).ok().map(|real| (real, mount)));
    for folder in ["/tmp", "/var/tmp", "/run"] {
        add(Path::new(folder), Mount::Scratch);
    }
    let home = std::env::home_dir().unwrap_or_default();
    let in_home = HOME_SECRETS.split_whitespace().map(|name| home.join(name));
    let runtime = SOCKET_VARIABLES.split_whitespace().filter_map(std::env::var_os).map(PathBuf::from);
    for path in in_home.chain(runtime).chain(sockets()).chain(private.iter().cloned()) {
        add(&path, Mount::Hidden);
    }
    add(root, Mount::Writable);
    let mut walk = WalkBuilder::new(root);
    // Secret files are usually ignored ones, so ignore rules do not apply here.
    walk.standard_filters(false).filter_entry(|entry| !entry.path().parent().is_some_and(is_always_skipped));
    for entry in walk.build().flatten().skip(1) {
        let Some(kind) = entry.file_type() else { continue };
        let special = !(kind.is_dir() || kind.is_file() || kind.is_symlink());
        if special || secrets.matches(entry.path(), kind.is_dir()) {
            add(entry.path(), Mount::Hidden);
        } else if READ_ONLY.iter().any(|name| entry.file_name() == *name) {
            add(entry.path(), Mount::ReadOnly);
        }
    }
    mounts
}

/// A read-only mount does not stop a program connecting to a socket, such as the editor's.
fn sockets() -> Vec<PathBuf> {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    table.lines().filter_map(|line| line.find(" /").map(|at| PathBuf::from(&line[at + 1..]))).collect()
}
