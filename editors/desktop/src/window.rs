//! The one window, and where its pages may go.

use std::sync::Arc;

use anyhow::Result;
use tauri::webview::NewWindowResponse;
use tauri::{AppHandle, Emitter, Manager, Url, WebviewUrl, WebviewWindow, WebviewWindowBuilder};

use crate::shell::Shell;
use crate::tabs::Tabs;

const LABEL: &str = "main";
const ZOOM_STEP: f64 = 1.1;

pub fn main(app: &AppHandle) -> Option<WebviewWindow> {
    app.get_webview_window(LABEL)
}

pub fn create(app: &AppHandle, shell: &Arc<Shell>) -> Result<()> {
    let (navigating, opening) = (shell.clone(), shell.clone());
    WebviewWindowBuilder::new(app, LABEL, WebviewUrl::default())
        .title("Margent")
        .inner_size(1000.0, 760.0)
        .min_inner_size(420.0, 360.0)
        .initialization_script_for_all_frames(include_str!("../dist/page/every-frame.js"))
        // Leaves dropped images to the chat.
        .disable_drag_drop_handler()
        .on_navigation(move |url| {
            let inside = is_shell(url) || is_project(&navigating, url);
            if !inside {
                browse(&navigating, url);
            }
            inside
        })
        .on_new_window(move |url, _| {
            browse(&opening, &url);
            NewWindowResponse::Deny
        })
        .build()?;
    zoom(app, shell, |level| level);
    Ok(())
}

/// The state is read on the main thread, so that no view overtakes a newer one.
pub fn redraw(app: &AppHandle) {
    let Some(window) = main(app) else { return };
    let _ = app.run_on_main_thread(move || {
        let view = window.state::<Arc<Shell>>().read(Tabs::view);
        let showing = view.tabs.iter().find(|tab| Some(tab.id) == view.active);
        let project = showing.map(|tab| format!("{} – ", tab.folder.name));
        let _ = window.set_title(&format!("{}Margent", project.unwrap_or_default()));
        let _ = window.emit("view", view);
    });
}

pub fn raise(app: &AppHandle) {
    if let Some(window) = main(app) {
        let _ = window.unminimize().and_then(|()| window.set_focus());
    }
}

pub fn zoom(app: &AppHandle, shell: &Shell, step: impl FnOnce(i32) -> i32) {
    let level = shell.change(|tabs| {
        tabs.zoom = step(tabs.zoom).clamp(-5, 10);
        tabs.zoom
    });
    if let Some(window) = main(app) {
        let _ = window.set_zoom(ZOOM_STEP.powi(level));
    }
}

fn is_shell(url: &Url) -> bool {
    let origin = if cfg!(windows) { "http://tauri.localhost/" } else { "tauri://localhost/" };
    format!("{url}/").starts_with(origin) || url.as_str() == "about:blank"
}

fn is_project(shell: &Shell, url: &Url) -> bool {
    let origin = url.origin().ascii_serialization();
    shell.read(|tabs| tabs.open.iter().flat_map(|tab| &tab.address).any(|at| at.origin() == origin))
}

/// A model writes the links, so no other scheme may start a program.
fn browse(shell: &Shell, url: &Url) {
    if matches!(url.scheme(), "http" | "https" | "mailto")
        && let Err(error) = open::that_detached(url.as_str())
    {
        shell.complain(anyhow::Error::new(error).context("Cannot open your browser"));
    }
}
