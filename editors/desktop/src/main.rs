//! Margent's desktop app: a tab for each project, showing the chat of its own `margent serve`.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod environment;
mod menu;
mod saved;
mod server;
mod shell;
mod tabs;
mod view;
mod window;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use serde::Deserialize;
use tauri::{AppHandle, Manager, RunEvent, WindowEvent};

use crate::shell::Shell;
use crate::view::TabId;

const USAGE: &str = "Usage: margent-desktop [FOLDER]...

Opens each folder's project in a tab, in the window that is already open if there is one.";

/// What the window's own page asks for.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Action {
    Draw,
    Pick,
    Open { path: PathBuf },
    Forget { path: String },
    Select { tab: Option<TabId> },
    Close { tab: TabId },
    Restart { tab: TabId },
    Note { tab: TabId, session: Option<String>, waiting: bool },
    Answer { yes: bool },
    Dismiss { notice: String },
}

#[tauri::command]
fn act(app: AppHandle, action: Action) {
    let shell = shell(&app);
    match action {
        Action::Draw => shell.change(|_| ()),
        Action::Pick => shell.pick(),
        Action::Open { path } => shell.open(&path),
        Action::Forget { path } => shell.change(|tabs| tabs.recent.retain(|other| *other != path)),
        Action::Select { tab } => shell.change(|tabs| tabs.select(tab)),
        Action::Close { tab } => shell.leave(Some(tab)),
        Action::Restart { tab } => shell.restart(tab),
        Action::Note { tab, session, waiting } => shell.change(|tabs| tabs.note(tab, session, waiting)),
        Action::Answer { yes } => shell.answer(yes),
        Action::Dismiss { notice } => shell.change(|tabs| tabs.notices.retain(|other| *other != notice)),
    }
}

fn shell(app: &AppHandle) -> Arc<Shell> {
    app.state::<Arc<Shell>>().inner().clone()
}

/// Another start hands its arguments over and exits. That may be before this one is set up, so the
/// work goes to the event loop, which sets up first.
fn started_again(app: &AppHandle, arguments: Vec<String>, cwd: String) {
    let handle = app.clone();
    let _ = app.run_on_main_thread(move || {
        for folder in arguments.iter().skip(1) {
            shell(&handle).open(&Path::new(&cwd).join(folder));
        }
        window::raise(&handle);
    });
}

fn run(folders: Vec<PathBuf>) -> tauri::Result<()> {
    let app = tauri::Builder::default()
        .plugin(tauri_plugin_single_instance::init(started_again))
        .plugin(tauri_plugin_dialog::init())
        .plugin(tauri_plugin_window_state::Builder::new().build())
        .invoke_handler(tauri::generate_handler![act])
        .menu(menu::build)
        .on_menu_event(|app, event| menu::run(app, &shell(app), event.id().as_ref()))
        .setup(move |app| {
            let shell = Shell::restore(app.handle().clone())?;
            app.manage(shell.clone());
            folders.iter().for_each(|folder| shell.open(folder));
            Ok(window::create(app.handle(), &shell)?)
        })
        .build(tauri::generate_context!())?;
    app.run(|app, event| match event {
        RunEvent::WindowEvent { event: WindowEvent::CloseRequested { api, .. }, .. } => {
            api.prevent_close();
            shell(app).leave(None);
        }
        RunEvent::Exit => shell(app).shut_down(),
        _ => {}
    });
    Ok(())
}

fn main() -> tauri::Result<ExitCode> {
    let folders: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match folders.iter().filter_map(|word| word.to_str()).find(|word| word.starts_with('-')) {
        None => run(folders)?,
        Some("-h" | "--help") => println!("{USAGE}"),
        Some("-V" | "--version") => println!("margent-desktop {}", env!("CARGO_PKG_VERSION")),
        Some(option) => {
            eprintln!("There is no option {option}.\n\n{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}
