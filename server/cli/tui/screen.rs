//! Taking over the terminal, and giving it back on every way out.

use std::io::{self, BufWriter, Stdout, Write, stdout};
use std::sync::Mutex;

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::clipboard::CopyToClipboard;
use ratatui::crossterm::event::*;
use ratatui::crossterm::style::Print;
use ratatui::crossterm::terminal::*;
use ratatui::crossterm::{cursor, execute, queue};

use super::app::App;

/// Kept until the terminal is back, since a turn's panic is caught and the chat goes on.
static PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// What the chat wants of the terminal besides drawing.
pub enum Effect {
    Bell,
    Copy(String),
    Repaint,
    Suspend,
}

pub struct Screen(Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl Screen {
    pub fn enter() -> io::Result<Self> {
        std::panic::set_hook(Box::new(|panic| _ = PANICS.lock().map(|mut all| all.push(panic.to_string()))));
        let screen =
            Self(Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(64 << 10, stdout())))?);
        take_over()?;
        Ok(screen)
    }

    pub fn draw(&mut self, app: &mut App) -> io::Result<()> {
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Bell => execute!(stdout(), Print('\x07'))?,
                Effect::Copy(text) => execute!(stdout(), CopyToClipboard::to_clipboard_from(text))?,
                Effect::Repaint => self.repaint()?,
                Effect::Suspend => {
                    give_back();
                    #[cfg(unix)]
                    rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?;
                    take_over()?;
                    self.repaint()?;
                }
            }
        }
        queue!(self.0.backend_mut(), BeginSynchronizedUpdate)?;
        self.0.draw(|frame| super::draw::screen(frame, app))?;
        execute!(self.0.backend_mut(), EndSynchronizedUpdate)
    }

    fn repaint(&mut self) -> io::Result<()> {
        self.0.resize(self.0.size()?.into())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = execute!(self.0.backend_mut(), EndSynchronizedUpdate);
        give_back();
        if !std::thread::panicking() {
            drop(std::panic::take_hook());
        }
        for panic in PANICS.lock().iter().flat_map(|all| all.iter()) {
            _ = writeln!(io::stderr(), "margent: {}", margent_workspace::output::printable(panic));
        }
    }
}

fn take_over() -> io::Result<()> {
    enable_raw_mode()?;
    execute!(stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableMouseCapture)?;
    // A terminal that lacks these does without. The second tells Shift+Enter from Enter.
    _ = execute!(stdout(), EnableBracketedPaste);
    _ = execute!(stdout(), PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES));
    Ok(())
}

fn give_back() {
    _ = execute!(stdout(), PopKeyboardEnhancementFlags);
    _ = execute!(stdout(), DisableBracketedPaste);
    _ = execute!(stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    _ = disable_raw_mode();
}
