//! The input, with its history and completions.

use margent_protocol::Completions;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea, WrapMode};

pub struct Composer {
    pub area: TextArea<'static>,
    /// Newest first. Loaded on first use.
    pub history: Option<Vec<String>>,
    /// The entry in the input, and the draft that it replaced.
    recalled: Option<(usize, String)>,
    /// With the one that is chosen.
    pub completions: Option<(Completions, usize)>,
}

impl Default for Composer {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Style::new());
        // The terminal's own cursor is used, which input methods and screen readers follow.
        area.set_cursor_style(Style::new());
        Self { area, history: None, recalled: None, completions: None }
    }
}

impl Composer {
    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn set(&mut self, text: &str) {
        self.area.clear();
        self.insert(text);
    }

    /// Terminals paste line breaks as carriage returns.
    pub fn insert(&mut self, text: &str) {
        self.area.insert_str(margent_workspace::output::printable(
            &text.replace("\r\n", "\n").replace('\r', "\n"),
        ));
        self.completions = None;
    }

    pub fn take(&mut self) -> String {
        let text = self.text();
        self.set("");
        self.recalled = None;
        if let Some(history) = self.history.as_mut().filter(|history| history.first() != Some(&text)) {
            history.insert(0, text.clone());
        }
        text
    }

    pub fn before_cursor(&self) -> String {
        let (lines, cursor) = (self.area.lines(), self.area.cursor());
        let above = lines[..cursor.0].iter().flat_map(|line| line.chars().chain(['\n']));
        above.chain(lines[cursor.0].chars().take(cursor.1)).collect()
    }

    /// False at the first or last row.
    pub fn move_row(&mut self, up: bool) -> bool {
        let before = self.area.cursor();
        self.area.move_cursor(if up { CursorMove::Up } else { CursorMove::Down });
        self.area.cursor() != before
    }

    pub fn recall(&mut self, older: bool) {
        let (place, draft) = match self.recalled.take() {
            Some((place, draft)) => (if older { Some(place + 1) } else { place.checked_sub(1) }, draft),
            None if older => (Some(0), self.text()),
            None => return,
        };
        let history = self.history.as_deref().unwrap_or_default();
        let place = place.zip(history.len().checked_sub(1)).map(|(place, last)| place.min(last));
        self.set(&place.map_or(draft.clone(), |place| history[place].clone()));
        self.recalled = place.map(|place| (place, draft));
    }

    /// Takes the chosen completion. False if there is none, or it is typed out already.
    pub fn complete(&mut self) -> bool {
        let Some((Completions { prefix, items }, chosen)) = self.completions.take() else { return false };
        let text = &items[chosen].text;
        if !self.before_cursor().ends_with(&prefix) {
            return false;
        }
        prefix.chars().for_each(|_| _ = self.area.delete_char());
        self.insert(&format!("{text}{}", if text.ends_with('/') { "" } else { " " }));
        *text != prefix
    }
}
