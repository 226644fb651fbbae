//! The open and recent projects, as plain state.

use std::collections::BTreeMap;

use crate::saved::Saved;
use crate::server::{Address, Report, Server};
use crate::view::{Activity, Folder, Phase, Question, TabId, TabView, View};

const RECENT_LIMIT: usize = 20;

pub struct Tab {
    /// New at each restart, so that an old process's reports find no tab.
    pub id: TabId,
    /// The folder that was asked for, until the server names its workspace.
    pub folder: String,
    pub phase: Phase,
    pub address: Option<Address>,
    pub _server: Server,
}

#[derive(Default)]
pub struct Tabs {
    pub open: Vec<Tab>,
    pub active: Option<TabId>,
    pub recent: Vec<String>,
    pub sessions: BTreeMap<String, String>,
    pub zoom: i32,
    pub notices: Vec<String>,
    pub question: Option<Question>,
}

impl Tabs {
    pub fn position(&self, id: TabId) -> Option<usize> {
        self.open.iter().position(|tab| tab.id == id)
    }

    pub fn showing(&self) -> Option<&Tab> {
        self.open.iter().find(|tab| Some(tab.id) == self.active)
    }

    pub fn select(&mut self, id: Option<TabId>) {
        self.active = id.filter(|&id| self.position(id).is_some());
        let tab = self.open.iter_mut().find(|tab| Some(tab.id) == id);
        if let Some(Tab { phase: Phase::Ready { activity: activity @ Activity::Finished, .. }, .. }) = tab {
            *activity = Activity::Idle;
        }
    }

    pub fn step(&mut self, by: isize) {
        let next = match self.active.and_then(|id| self.position(id)) {
            Some(at) => self.open.get((at as isize + by).rem_euclid(self.open.len() as isize) as usize),
            None if by > 0 => self.open.first(),
            None => self.open.last(),
        };
        self.select(next.map(|tab| tab.id));
    }

    pub fn remove(&mut self, id: TabId) {
        let Some(at) = self.position(id) else { return };
        let tab = self.open.remove(at);
        if self.recent.contains(&tab.folder) {
            self.remember(tab.folder);
        }
        if self.active == Some(id) {
            self.select(self.open.get(at).or(self.open.last()).map(|tab| tab.id));
        }
    }

    pub fn notify(&mut self, notice: String) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }

    fn remember(&mut self, folder: String) {
        self.recent.retain(|other| *other != folder);
        self.recent.insert(0, folder);
        self.recent.truncate(RECENT_LIMIT.max(self.open.len()));
        self.sessions.retain(|folder, _| self.recent.contains(folder));
    }

    /// Takes what a project's page says about itself.
    pub fn note(&mut self, id: TabId, session: Option<String>, asking: bool) {
        let Some(tab) = self.open.iter_mut().find(|tab| tab.id == id) else { return };
        if let Phase::Ready { waiting, session: shown, .. } = &mut tab.phase {
            (*waiting, *shown) = (asking, session.clone());
        }
        match session {
            Some(session) => self.sessions.insert(tab.folder.clone(), session),
            None => self.sessions.remove(&tab.folder),
        };
    }

    pub fn receive(&mut self, id: TabId, report: Report) {
        let Some(at) = self.position(id) else { return };
        let (tab, showing) = (&mut self.open[at], self.active == Some(id));
        match report {
            Report::Ready(address, status) => {
                let session = self.sessions.get(&status.workspace).cloned();
                tab.phase = Phase::Ready {
                    url: address.link("/"),
                    session,
                    activity: Activity::Idle,
                    waiting: false,
                };
                tab.address = Some(address);
                tab.folder = status.workspace.clone();
                self.merge(id, &status.workspace);
                self.remember(status.workspace);
            }
            Report::Running(running) => {
                if let Phase::Ready { activity, .. } = &mut tab.phase {
                    *activity = match (running, showing) {
                        (true, _) => Activity::Running,
                        (false, true) => Activity::Idle,
                        (false, false) => Activity::Finished,
                    };
                }
            }
            Report::Failed { reason, log } => {
                tab.phase = Phase::Failed { reason, log };
                tab.address = None;
            }
        }
    }

    /// Only a server knows which workspace a folder belongs to, so a second tab for one is found late.
    /// The process that was there first stays, if it is alive.
    fn merge(&mut self, id: TabId, workspace: &str) {
        let Some(twin) = self.open.iter().find(|tab| tab.id != id && tab.folder == workspace) else { return };
        let (kept, dropped) = if twin.address.is_some() { (twin.id, id) } else { (id, twin.id) };
        if self.active == Some(dropped) {
            self.select(Some(kept));
        }
        self.remove(dropped);
    }

    pub fn folder(&self, tab: &Tab) -> Folder {
        Folder::among(&tab.folder, self.open.iter().map(|tab| tab.folder.as_str()))
    }

    pub fn view(&self) -> View {
        let tab = |tab: &Tab| TabView { id: tab.id, folder: self.folder(tab), phase: tab.phase.clone() };
        let closed = self.recent.iter().filter(|&path| self.open.iter().all(|tab| tab.folder != *path));
        View {
            tabs: self.open.iter().map(tab).collect(),
            active: self.active,
            recent: closed.map(|path| Folder::among(path, std::iter::empty())).collect(),
            notices: self.notices.clone(),
            question: self.question.clone(),
        }
    }

    pub fn saved(&self) -> Saved {
        Saved {
            open: self.open.iter().map(|tab| tab.folder.clone()).collect(),
            active: self.showing().map(|tab| tab.folder.clone()),
            recent: self.recent.clone(),
            sessions: self.sessions.clone(),
            zoom: self.zoom,
        }
    }
}
