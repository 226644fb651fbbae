//! All that the window's page draws. `ui/view.ts` has the same types.

use std::path::Path;

use serde::Serialize;

pub type TabId = u32;

#[derive(Clone, Serialize)]
pub struct View {
    pub tabs: Vec<TabView>,
    /// With none, the start page shows.
    pub active: Option<TabId>,
    pub recent: Vec<Folder>,
    pub notices: Vec<String>,
    pub question: Option<Question>,
}

#[derive(Clone, Serialize)]
pub struct TabView {
    pub id: TabId,
    pub folder: Folder,
    #[serde(flatten)]
    pub phase: Phase,
}

#[derive(Clone, Serialize)]
#[serde(tag = "phase", rename_all = "lowercase")]
pub enum Phase {
    Starting,
    Ready {
        url: String,
        /// The session that the page shows when it loads.
        session: Option<String>,
        activity: Activity,
        /// The chat shows a question.
        waiting: bool,
    },
    Failed {
        reason: String,
        log: String,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Idle,
    Running,
    /// A turn ended while another tab was showing.
    Finished,
}

/// Asked before an act that would stop a turn.
#[derive(Clone, Serialize)]
pub struct Question {
    /// The tab to close. With none, the act is quitting.
    pub tab: Option<TabId>,
    /// The names of the projects that are in a turn.
    pub busy: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Folder {
    pub path: String,
    /// As much of the path's end as tells it from the others.
    pub name: String,
    /// The path with `~` for the home folder.
    pub place: String,
}

impl Folder {
    pub fn among<'a>(path: &str, others: impl Iterator<Item = &'a str> + Clone) -> Self {
        let whole = Path::new(path);
        let name = (whole.ancestors().skip(1))
            .filter_map(|parent| whole.strip_prefix(parent).ok())
            .find(|end| !others.clone().any(|other| other != path && Path::new(other).ends_with(end)));
        let in_home =
            std::env::home_dir().filter(|_| cfg!(unix)).and_then(|home| whole.strip_prefix(home).ok());
        Self {
            path: path.to_owned(),
            name: name.unwrap_or(whole).display().to_string(),
            place: in_home.map_or(path.to_owned(), |rest| Path::new("~").join(rest).display().to_string()),
        }
    }
}
