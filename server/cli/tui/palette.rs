//! The menu on Ctrl+K.

use anyhow::Result;
use margent_agent::{Service, local_time};
use margent_protocol::{CompleteParams, Effort, ListSessionsParams, Mode, SessionRef};
use margent_workspace::fuzzy::Scorer;
use strum::VariantNames;

use super::theme;

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Menu {
    #[strum(to_string = "Menu")]
    Root,
    Model,
    Mode,
    Effort,
    Theme,
    Sessions,
    Skills,
}

#[derive(Clone)]
pub enum Action {
    Open(Menu),
    /// As if the user had typed it.
    Send(String),
    Insert(String),
    Theme(&'static str),
    CopyReply,
}

#[derive(Clone)]
pub struct Choice {
    pub label: String,
    pub detail: String,
    pub action: Action,
}

pub struct Palette {
    pub menu: Menu,
    pub query: String,
    /// `None` while they load.
    pub choices: Option<Vec<Choice>>,
    pub chosen: usize,
}

impl Palette {
    pub fn matches(&self) -> Vec<&Choice> {
        let mut scorer = Scorer::new(&self.query);
        let mut scored: Vec<_> = self
            .choices
            .iter()
            .flatten()
            .filter_map(|choice| Some((scorer.score(&choice.label)?, choice)))
            .collect();
        scored.sort_by_key(|(score, choice)| {
            (std::cmp::Reverse(*score), choice.label.len() * self.query.len())
        });
        scored.into_iter().map(|(_, choice)| choice).collect()
    }
}

/// The label of what is chosen now, where the server does not say.
pub fn current(menu: Menu, app: &super::app::App) -> String {
    match menu {
        Menu::Mode => app.status.mode.to_string(),
        Menu::Effort => app.status.effort.unwrap_or(Effort::Default).to_string(),
        Menu::Theme => theme::NAMES[app.theme.index].into(),
        _ => String::new(),
    }
}

fn choice(label: &str, detail: &str, action: Action) -> Choice {
    Choice { label: label.into(), detail: detail.into(), action }
}

pub async fn choices(menu: Menu, service: Service, session_id: String) -> Result<Vec<Choice>> {
    let command =
        |name: &str, argument: &str| Action::Send(format!("/{name} {argument}").trim_end().to_owned());
    Ok(match menu {
        Menu::Root => vec![
            choice("Model", "", Action::Open(Menu::Model)),
            choice("Mode", "Shift+Tab", Action::Open(Menu::Mode)),
            choice("Effort", "", Action::Open(Menu::Effort)),
            choice("Theme", "", Action::Open(Menu::Theme)),
            choice("Sessions", "", Action::Open(Menu::Sessions)),
            choice("New session", "/new", command("new", "")),
            choice("Skills", "and added commands", Action::Open(Menu::Skills)),
            choice("MCP servers", "/mcp", command("mcp", "")),
            choice("Copy the last reply", "", Action::CopyReply),
        ],
        Menu::Model => {
            let models = service.list_models(SessionRef { session_id }).await?.models.into_iter();
            let detail = |current| if current { "current" } else { "" };
            models
                .map(|model| choice(&model.name, detail(model.current), command("model", &model.name)))
                .collect()
        }
        Menu::Mode => Mode::ALL
            .map(|mode| choice(&mode.to_string(), mode.meaning(), command("mode", &mode.to_string())))
            .into(),
        Menu::Effort => {
            Effort::VARIANTS.iter().map(|name| choice(name, "", command("effort", name))).collect()
        }
        Menu::Theme => theme::NAMES.map(|name| choice(name, "", Action::Theme(name))).into(),
        Menu::Sessions => {
            let sessions = service.list_sessions(ListSessionsParams::default()).await?.sessions.into_iter();
            sessions
                .map(|info| {
                    choice(&info.title, &local_time(info.updated_at), command("resume", &info.session_id))
                })
                .collect()
        }
        Menu::Skills => {
            let all = service.complete(CompleteParams { text: "/".into() }).await?.items.into_iter();
            let added = all.filter(|item| !margent_agent::is_built_in(&item.text[1..]));
            added
                .map(|item| {
                    choice(
                        &item.text,
                        &item.detail.unwrap_or_default(),
                        Action::Insert(format!("{} ", item.text)),
                    )
                })
                .collect()
        }
    })
}
