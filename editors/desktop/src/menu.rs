//! The menu bar. It holds the shortcuts, because a project's page keeps its keys from the page around it.

use std::sync::Arc;

use tauri::menu::{Menu, MenuItem, SubmenuBuilder};
use tauri::{AppHandle, Result, Wry};

use crate::shell::Shell;
use crate::window;

const MAC: bool = cfg!(target_os = "macos");

pub fn build(app: &AppHandle) -> Result<Menu<Wry>> {
    let item = |id: &str, text: &str, keys: &str| MenuItem::with_id(app, id, text, true, Some(keys));
    // The system's own Quit would not ask about running turns.
    let quit = item("quit", "&Quit Margent", "CmdOrCtrl+Q")?;
    let file = SubmenuBuilder::new(app, "&File")
        .item(&item("pick", "&Open Folder…", "CmdOrCtrl+O")?)
        .item(&item("recent", "Open &Recent", "CmdOrCtrl+T")?)
        .separator()
        .item(&item("close", "&Close Project", "CmdOrCtrl+W")?);
    let view = SubmenuBuilder::new(app, "&View")
        .item(&item("zoom-in", "Zoom &In", "CmdOrCtrl+=")?)
        .item(&item("zoom-out", "Zoom &Out", "CmdOrCtrl+-")?)
        .item(&item("zoom-reset", "&Actual Size", "CmdOrCtrl+0")?);
    let mut go = SubmenuBuilder::new(app, "&Go")
        .item(&item("next", "&Next Project", if MAC { "Ctrl+Tab" } else { "Ctrl+PageDown" })?)
        .item(&item("previous", "&Previous Project", if MAC { "Ctrl+Shift+Tab" } else { "Ctrl+PageUp" })?)
        .separator();
    for number in 1..=9 {
        let keys = format!("CmdOrCtrl+{number}");
        go = go.item(&item(&number.to_string(), &format!("Project &{number}"), &keys)?);
    }
    let (view, go) = (view.build()?, go.build()?);
    if !MAC {
        return Menu::with_items(app, &[&file.item(&quit).build()?, &view, &go]);
    }
    let own = SubmenuBuilder::new(app, "Margent").about(None).separator().hide().hide_others().separator();
    // On macOS the editing keys work only through these items.
    let edit = SubmenuBuilder::new(app, "Edit").undo().redo().separator().cut().copy().paste().select_all();
    let window = SubmenuBuilder::new(app, "Window").minimize().maximize().fullscreen();
    let menus = [own.item(&quit).build()?, file.build()?, edit.build()?, view, go, window.build()?];
    Menu::with_items(app, &menus.each_ref().map(|menu| menu as _))
}

pub fn run(app: &AppHandle, shell: &Arc<Shell>, id: &str) {
    match id {
        "quit" => shell.leave(None),
        _ if shell.read(|tabs| tabs.question.is_some()) => {}
        "pick" => shell.pick(),
        "recent" => shell.change(|tabs| tabs.select(None)),
        "close" => match shell.read(|tabs| tabs.active) {
            Some(id) => shell.leave(Some(id)),
            None => shell.change(|tabs| tabs.step(-1)),
        },
        "next" => shell.change(|tabs| tabs.step(1)),
        "previous" => shell.change(|tabs| tabs.step(-1)),
        "zoom-in" => window::zoom(app, shell, |level| level + 1),
        "zoom-out" => window::zoom(app, shell, |level| level - 1),
        "zoom-reset" => window::zoom(app, shell, |_| 0),
        number => shell.change(|tabs| {
            if let Some(tab) = number.parse().ok().and_then(|number: usize| tabs.open.get(number - 1)) {
                tabs.select(Some(tab.id));
            }
        }),
    }
}
