//! The transcript and the window on it. Only what is in view is ever laid out.

use std::collections::HashSet;

use margent_protocol::{Event, Level, Notice, SessionEvent, ToolStatus};

use super::highlight::Highlighter;
use super::item::{Item, Tool};
use super::markdown;
use super::text::Row;
use super::theme::Theme;

#[derive(Default)]
pub struct Transcript {
    entries: Vec<Entry>,
    ids: HashSet<String>,
    /// The entry and the row within it at the top of the window. `None` follows the end.
    top: Option<(usize, usize)>,
    /// The entry in each row, as last drawn.
    shown: Vec<usize>,
    height: usize,
    look: Look,
    highlighter: Highlighter,
}

#[derive(Clone, Copy, Default)]
struct Look {
    width: usize,
    theme: Theme,
    all_open: bool,
}

struct Entry {
    id: String,
    item: Item,
    /// The user has opened or closed it, unlike the rest.
    toggled: bool,
    /// With the width, theme and openness that they are for.
    rows: Option<((usize, usize, bool), Vec<Row>)>,
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn take(&mut self, SessionEvent { item_id, event, .. }: SessionEvent) {
        let id = item_id.unwrap_or_default();
        let known =
            self.ids.contains(&id).then(|| self.entries.iter().rposition(|entry| entry.id == id)).flatten();
        let fresh = match (&event, known) {
            (Event::ItemRemoved(_), _) => {
                self.entries.retain(|entry| entry.id != id);
                return self.top = self.top.filter(|(entry, _)| *entry < self.entries.len());
            }
            (Event::Final(_), _) => return self.end_turn(),
            (Event::UserMessage(message), _) => Item::User(message.clone()),
            (Event::Notice(notice), _) => Item::Notice(notice.clone()),
            (Event::Error(failure), _) => return self.say(Level::Error, &failure.message),
            (_, Some(place)) => return self.grow(place, event),
            (Event::TextDelta(_), _) => Item::Text(String::new()),
            (Event::ReasoningDelta(_), _) => Item::Reasoning(String::new()),
            (Event::ToolUseStart(_) | Event::ToolUseEnd(_) | Event::ToolResult(_), _) => {
                Item::Tool(Tool::default())
            }
            _ => return,
        };
        self.ids.insert(id.clone());
        self.entries.push(Entry::new(id, fresh));
        self.grow(self.entries.len() - 1, event);
    }

    pub fn say(&mut self, level: Level, message: &str) {
        let notice = Notice { level, message: message.to_owned(), action: None };
        self.entries.push(Entry::new(String::new(), Item::Notice(notice)));
    }

    fn grow(&mut self, place: usize, event: Event) {
        let entry = &mut self.entries[place];
        entry.rows = None;
        match (&mut entry.item, event) {
            (Item::Text(text), Event::TextDelta(delta)) => {
                *text += &delta.text;
                let starts =
                    if delta.text.contains('\n') { markdown::block_starts(text) } else { Vec::new() };
                let split = |start| Entry::new(entry.id.clone(), Item::Text(text.split_off(start)));
                let later: Vec<_> = starts.into_iter().rev().map(split).collect();
                self.entries.splice(place + 1..place + 1, later.into_iter().rev());
            }
            (Item::Reasoning(text), Event::ReasoningDelta(delta)) => *text += &delta.text,
            (Item::Tool(tool), Event::ToolUseStart(call) | Event::ToolUseEnd(call)) => {
                (tool.summary, tool.diff) = (call.summary, None)
            }
            (Item::Tool(tool), Event::ChangePreview(preview)) => {
                (tool.summary, tool.diff) = (preview.summary, Some(preview.diff))
            }
            (Item::Tool(tool), Event::ToolOutput(delta)) => tool.output += &delta.text,
            (Item::Tool(tool), Event::ToolResult(result)) => {
                let (is_command, status) = (result.name == "run_command", Some(result.status));
                *tool = Tool {
                    summary: result.summary,
                    is_command,
                    status,
                    output: result.output,
                    diff: result.diff,
                };
            }
            _ => {}
        }
    }

    /// A call that a failed reply began never gets a result.
    fn end_turn(&mut self) {
        for entry in self.entries.iter_mut().rev().take_while(|entry| !matches!(entry.item, Item::User(_))) {
            if let Item::Tool(Tool { status: status @ None, .. }) = &mut entry.item {
                (*status, entry.rows) = (Some(ToolStatus::Cancelled), None);
            }
        }
    }

    pub fn prepend(&mut self, events: Vec<SessionEvent>) {
        let mut earlier = Self::default();
        events.into_iter().for_each(|event| earlier.take(event));
        self.top = self.top.map(|(entry, row)| (entry + earlier.entries.len(), row));
        self.entries.splice(..0, earlier.entries);
    }

    pub fn last_reply(&self) -> Option<String> {
        let id = &self.entries.iter().rfind(|entry| matches!(entry.item, Item::Text(_)))?.id;
        let blocks = self.entries.iter().filter(|entry| entry.id == *id);
        Some(
            blocks
                .filter_map(|entry| if let Item::Text(text) = &entry.item { Some(&**text) } else { None })
                .collect(),
        )
    }

    pub fn follows(&self) -> bool {
        self.top.is_none()
    }

    pub fn covers(&self, row: usize) -> bool {
        row < self.height
    }

    pub fn follow(&mut self) {
        self.top = None;
    }

    pub fn page(&self) -> isize {
        self.height.saturating_sub(2).max(1) as isize
    }

    pub fn toggle_all(&mut self) {
        self.look.all_open ^= true;
    }

    pub fn toggle(&mut self, row: usize) {
        if let Some(entry) = self.shown.get(row).and_then(|entry| self.entries.get_mut(*entry)) {
            entry.toggled ^= true;
        }
    }

    /// True if it reached the start, where earlier messages may be wanted.
    pub fn scroll(&mut self, rows: isize) -> bool {
        let from = self.top.unwrap_or_else(|| self.last_top());
        let top = self.moved(from, rows);
        self.top = Some(top).filter(|top| *top < self.last_top() || rows < 0);
        top == (0, 0)
    }

    pub fn window(&mut self, theme: Theme, width: usize, height: usize) -> Vec<Row> {
        (self.look.theme, self.look.width, self.height) = (theme, width, height);
        let last_top = self.last_top();
        self.top = self.top.filter(|top| *top < last_top);
        let ((first, mut skip), mut rows) = (self.top.unwrap_or(last_top), Vec::new());
        self.shown.clear();
        for entry in first..self.entries.len() {
            rows.extend(
                self.rows(entry).iter().skip(std::mem::take(&mut skip)).take(height - rows.len()).cloned(),
            );
            self.shown.resize(rows.len(), entry);
            if rows.len() == height {
                break;
            }
        }
        rows
    }

    /// The top of a window that shows the end.
    fn last_top(&mut self) -> (usize, usize) {
        self.moved((self.entries.len(), 0), -(self.height as isize))
    }

    fn moved(&mut self, (mut entry, row): (usize, usize), by: isize) -> (usize, usize) {
        let mut row = row as isize + by;
        while row < 0 && entry > 0 {
            entry -= 1;
            row += self.rows(entry).len() as isize;
        }
        while entry < self.entries.len() && row >= self.rows(entry).len() as isize {
            row -= self.rows(entry).len() as isize;
            entry += 1;
        }
        (entry, row.max(0) as usize)
    }

    fn rows(&mut self, place: usize) -> &[Row] {
        let is_tool = |place: usize| matches!(self.entries[place].item, Item::Tool(_));
        let gap = (place > 0 && !(is_tool(place) && is_tool(place - 1))).then(Row::default);
        let (Look { width, theme, all_open }, entry) = (self.look, &mut self.entries[place]);
        let key @ (_, _, open) = (width, theme.index, all_open != entry.toggled);
        entry.rows.take_if(|(made_for, _)| *made_for != key);
        let lay_out =
            || gap.into_iter().chain(entry.item.rows(open, &theme, &mut self.highlighter, width)).collect();
        &entry.rows.get_or_insert_with(|| (key, lay_out())).1
    }
}

impl Entry {
    fn new(id: String, item: Item) -> Self {
        Self { id, item, toggled: false, rows: None }
    }
}
