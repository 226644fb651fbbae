//! What the user can do with projects. The menu, the page and the command line all come here.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use tauri::{AppHandle, Manager};
use tauri_plugin_dialog::DialogExt;

use crate::environment::{self, Variables};
use crate::saved::Saved;
use crate::server::{Server, wait_until};
use crate::tabs::{Tab, Tabs};
use crate::view::{Phase, Question, TabId};
use crate::window;

/// Longer than a server gets before it is killed.
const EXIT_LIMIT: Duration = Duration::from_secs(10);

pub struct Shell {
    app: AppHandle,
    file: PathBuf,
    tabs: Mutex<Tabs>,
    /// What `file` holds. None once the tabs are being closed for the exit, which must not be saved.
    saved: Mutex<Option<Saved>>,
    environment: OnceLock<Variables>,
    supervisors: Mutex<Vec<JoinHandle<()>>>,
    next_id: AtomicU32,
    picking: AtomicBool,
}

impl Shell {
    pub fn restore(app: AppHandle) -> Result<Arc<Self>> {
        let file = app.path().app_config_dir()?.join("projects.json");
        let mut tabs = Tabs::default();
        let saved = Saved::read(&file).inspect_err(|error| tabs.notify(format!("{error:#}")));
        let saved = saved.unwrap_or_default();
        let shell = Arc::new(Self {
            app,
            file,
            tabs: Mutex::new(Tabs {
                recent: saved.recent.clone(),
                sessions: saved.sessions.clone(),
                zoom: saved.zoom,
                ..tabs
            }),
            saved: Mutex::new(Some(saved.clone())),
            environment: OnceLock::new(),
            supervisors: Mutex::default(),
            next_id: AtomicU32::new(1),
            picking: AtomicBool::new(false),
        });
        shell.change(|tabs| {
            tabs.open = saved.open.into_iter().map(|folder| shell.start(folder)).collect();
            let active = tabs.open.iter().find(|tab| Some(&tab.folder) == saved.active.as_ref());
            tabs.active = active.or(tabs.open.first()).map(|tab| tab.id);
        });
        Ok(shell)
    }

    pub fn read<T>(&self, read: impl FnOnce(&Tabs) -> T) -> T {
        read(&self.tabs.lock())
    }

    /// Saves and draws the result.
    pub fn change<T>(&self, change: impl FnOnce(&mut Tabs) -> T) -> T {
        let mut tabs = self.tabs.lock();
        let result = change(&mut tabs);
        if let Some(saved) = &mut *self.saved.lock()
            && *saved != tabs.saved()
        {
            *saved = tabs.saved();
            if let Err(error) = saved.write(&self.file) {
                tabs.notify(format!("{error:#}"));
            }
        }
        drop(tabs);
        window::redraw(&self.app);
        result
    }

    pub fn complain(&self, error: anyhow::Error) {
        self.change(|tabs| tabs.notify(format!("{error:#}")));
    }

    pub fn open(self: &Arc<Self>, path: &Path) {
        let folder = match real_folder(path) {
            Ok(folder) => folder,
            Err(error) => return self.complain(error),
        };
        self.change(|tabs| {
            let at = tabs.open.iter().position(|tab| tab.folder == folder).unwrap_or_else(|| {
                tabs.open.push(self.start(folder));
                tabs.open.len() - 1
            });
            self.revive(tabs, at);
        });
    }

    pub fn pick(self: &Arc<Self>) {
        if self.picking.swap(true, Ordering::Relaxed) {
            return;
        }
        let mut dialog = self.app.dialog().file().set_title("Open a project");
        if let Some(window) = window::main(&self.app) {
            dialog = dialog.set_parent(&window);
        }
        let beside = self.read(|tabs| Some(Path::new(tabs.recent.first()?).parent()?.to_owned()));
        if let Some(folder) = beside.filter(|folder| folder.is_dir()).or_else(std::env::home_dir) {
            dialog = dialog.set_directory(folder);
        }
        let shell = self.clone();
        dialog.pick_folder(move |picked| {
            shell.picking.store(false, Ordering::Relaxed);
            if let Some(path) = picked.and_then(|picked| picked.into_path().ok()) {
                shell.open(&path);
            }
        });
    }

    pub fn restart(self: &Arc<Self>, id: TabId) {
        self.change(|tabs| tabs.position(id).map(|at| self.revive(tabs, at)));
    }

    /// Closes a tab, or with none quits, but asks first if that would stop a turn.
    pub fn leave(self: &Arc<Self>, tab: Option<TabId>) {
        let servers: Vec<_> = self.read(|tabs| {
            let affected = tabs.open.iter().filter(|other| tab.is_none_or(|id| other.id == id));
            affected.filter_map(|tab| Some((tabs.folder(tab).name, tab.address.clone()?))).collect()
        });
        let shell = self.clone();
        thread::spawn(move || {
            // Asked afresh, since the tab's mark may lag. A server too busy to answer counts as in a turn.
            let busy: Vec<_> = (servers.into_iter())
                .filter(|(_, address)| !address.status().is_ok_and(|status| status.running.is_empty()))
                .map(|(name, _)| name)
                .collect();
            if busy.is_empty() {
                shell.leave_now(tab);
            } else {
                shell.change(|tabs| tabs.question = Some(Question { tab, busy }));
            }
        });
    }

    pub fn answer(&self, yes: bool) {
        if let Some(question) = self.change(|tabs| tabs.question.take()).filter(|_| yes) {
            self.leave_now(question.tab);
        }
    }

    /// Stops every server and waits for it, leaving the saved tabs as they are.
    pub fn shut_down(&self) {
        *self.saved.lock() = None;
        self.tabs.lock().open.clear();
        wait_until(EXIT_LIMIT, || self.supervisors.lock().iter().all(JoinHandle::is_finished));
    }

    fn leave_now(&self, tab: Option<TabId>) {
        match tab {
            Some(id) => self.change(|tabs| tabs.remove(id)),
            None => self.app.exit(0),
        }
    }

    /// Shows a tab, with a new server if its own has failed.
    fn revive(self: &Arc<Self>, tabs: &mut Tabs, at: usize) {
        if matches!(tabs.open[at].phase, Phase::Failed { .. }) {
            tabs.open[at] = self.start(tabs.open[at].folder.clone());
        }
        tabs.select(Some(tabs.open[at].id));
    }

    /// Call this inside `change`, so that no report can come before the tab is in place.
    fn start(self: &Arc<Self>, folder: String) -> Tab {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (asked, told) = (self.clone(), self.clone());
        let (server, supervisor) = Server::start(
            folder.clone(),
            move || asked.environment().clone(),
            move |report| told.change(|tabs| tabs.receive(id, report)),
        );
        let mut supervisors = self.supervisors.lock();
        supervisors.retain(|supervisor| !supervisor.is_finished());
        supervisors.push(supervisor);
        Tab { id, folder, phase: Phase::Starting, address: None, _server: server }
    }

    fn environment(&self) -> &Variables {
        self.environment.get_or_init(|| {
            environment::of_user().unwrap_or_else(|error| {
                self.complain(error.context("Projects run without your shell's PATH and keys"));
                std::env::vars_os().collect()
            })
        })
    }
}

fn real_folder(path: &Path) -> Result<String> {
    let real = dunce::canonicalize(path).with_context(|| format!("Cannot open {}", path.display()))?;
    ensure!(real.is_dir(), "Cannot open {}: it is not a folder.", path.display());
    let text =
        real.to_str().with_context(|| format!("Cannot open {}: its path is not UTF-8.", real.display()))?;
    Ok(text.to_owned())
}
