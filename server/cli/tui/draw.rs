//! The screen, from the bottom up: footer, input, any menu or question, tasks, then the transcript.

use margent_protocol::{Mode, TaskStatus};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::app::{App, Focus, SPIN};
use super::text::{Row, fit, flow, hang, span, wrap};
use super::theme::Theme;

const MENU_ROWS: usize = 9;
const TASK_ROWS: usize = 6;
const SPINNER: [&str; 4] = ["◐", "◓", "◑", "◒"];
const KEYS: &str = "Enter sends, Ctrl+J starts a line, Esc cancels and Ctrl+D leaves.\n\
    @ mentions a file, / starts a command and ! runs one of your own.\nCtrl+K opens the menu.";
const NO_MODEL: &str = "No model is configured. Set a key such as ANTHROPIC_API_KEY, run `margent config`, or try the demo with /model fake.";

pub fn screen(frame: &mut Frame, app: &mut App) {
    let (theme, mut free) = (app.theme, frame.area());
    frame.buffer_mut().set_style(free, theme.base);
    let (width, height) = (usize::from(free.width), usize::from(free.height));
    if width < 10 || height < 5 {
        return frame.render_widget("Too small", free);
    }
    let rule = || Row::from(span("─".repeat(width), theme.faint));
    stack(frame, &mut free, footer(app, width));
    input(frame, &mut free, app);
    stack(frame, &mut free, vec![rule()]);
    let mut rows = Vec::new();
    if let Some(palette) = &app.palette {
        let choices: Vec<_> =
            palette.matches().into_iter().map(|choice| (&*choice.label, &*choice.detail)).collect();
        rows = menu(&choices, palette.chosen, &theme, width);
        rows.extend(choices.is_empty().then(|| {
            span(if palette.choices.is_some() { "  Nothing" } else { "  Loading…" }, theme.faint).into()
        }));
    } else if let Some((completions, chosen)) = &app.composer.completions {
        let choices: Vec<_> = completions
            .items
            .iter()
            .map(|item| (&*item.text, item.detail.as_deref().unwrap_or_default()))
            .collect();
        rows = menu(&choices, *chosen, &theme, width);
    } else if let (focused, open, Some(asked)) =
        (app.at_question(), app.questions.len(), app.questions.get_mut(app.current))
    {
        let most = usize::from(free.height).saturating_sub(1 + height / 8);
        rows = asked.rows(&theme, focused, (app.current, open), width, most);
    } else if app.status.tasks.iter().any(|task| task.status != TaskStatus::Done) {
        rows = tasks(app, width, TASK_ROWS.min(height / 4));
    }
    if !rows.is_empty() {
        rows.insert(0, rule());
        stack(frame, &mut free, rows);
    }
    let rows = match app.transcript.is_empty() {
        true => welcome(app, width),
        false => app.transcript.window(theme, width, free.height.into()),
    };
    put(frame, free, &rows);
}

/// Draws rows at the bottom of what is `free`.
fn stack(frame: &mut Frame, free: &mut Rect, rows: Vec<Row>) {
    let area = claim(free, rows.len());
    put(frame, area, &rows);
}

fn claim(free: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(free.height.into()) as u16;
    free.height -= height;
    Rect { y: free.bottom(), height, ..*free }
}

fn put(frame: &mut Frame, area: Rect, rows: &[Row]) {
    rows.iter().zip(area.rows()).for_each(|(row, area)| frame.render_widget(row, area));
}

fn input(frame: &mut Frame, free: &mut Rect, app: &mut App) {
    let (theme, width) = (app.theme, usize::from(free.width));
    if let Some(palette) = &app.palette {
        let row = fit(
            &[span(format!("{} › ", palette.menu), theme.accent.bold()), Span::raw(&palette.query)],
            width - 1,
        );
        let column = row.width() as u16;
        stack(frame, free, vec![row]);
        return frame.set_cursor_position((column, free.bottom()));
    }
    if let Focus::Held(key, None) = app.focus {
        let label = app.questions[app.current].answer(key).map_or("", |answer| &answer.label);
        return stack(
            frame,
            free,
            hang(span("Enter confirms: ", theme.warning.bold()), label, Style::new(), width),
        );
    }
    let at_question = app.at_question();
    let (editor, most) = (&mut app.composer.area, usize::from(free.height / 3).max(1));
    let rows = |line: &String| {
        wrap(&[], &[], &[Span::raw(margent_workspace::clip(line, 4 * width * most))], width - 4).len()
    };
    let area = claim(free, editor.lines().iter().take(most).map(rows).sum::<usize>().min(most));
    editor.set_placeholder_text(match &app.focus {
        Focus::Reason { about_hunk: true, .. } => "Your comment on this hunk, then Enter. Esc goes back.",
        Focus::Reason { .. } => "What the model should do instead, then Enter. Esc goes back.",
        Focus::Question | Focus::Held(..) => "Tab to write a message",
        _ if app.status.activity.is_some() => "Steer the agent",
        _ => "Ask Margent",
    });
    editor.set_placeholder_style(theme.faint);
    put(frame, area, &[span("› ", if at_question { theme.faint } else { theme.accent.bold() }).into()]);
    let area = Rect { x: 2, width: area.width - 3, ..area };
    frame.render_widget(&*editor, area);
    if !at_question {
        let (cursor, (top, _)) = (editor.screen_cursor(), editor.scroll_offset());
        frame.set_cursor_position((
            area.x + cursor.col as u16,
            area.y + cursor.row.saturating_sub(top.into()) as u16,
        ));
    }
}

fn footer(app: &App, width: usize) -> Vec<Row> {
    let (status, theme) = (&app.status, &app.theme);
    let effort = status.effort.map(|effort| format!(" ({effort})")).unwrap_or_default();
    let mode_style = if matches!(status.mode, Mode::Ask | Mode::Plan) { theme.accent } else { theme.warning };
    let mut parts = vec![
        span(format!("{}{effort}", status.model.as_deref().unwrap_or("no model")), theme.faint),
        span(status.mode.to_string(), mode_style),
    ];
    parts.extend((!status.usage_summary.is_empty()).then(|| span(&status.usage_summary, theme.faint)));
    if !app.questions.is_empty() {
        parts.push(span(
            match app.focus {
                Focus::Composer => "Tab to answer",
                Focus::Reason { about_hunk: false, .. } => "Enter says no, with these words",
                _ => "waiting for you",
            },
            theme.warning,
        ));
    } else if let Some(activity) = &status.activity {
        let spent = app.started.elapsed();
        let spinner = SPINNER[(spent.as_millis() / SPIN.as_millis()) as usize % SPINNER.len()];
        parts.push(span(format!("{spinner} {activity} {}s", spent.as_secs()), theme.accent));
    }
    parts.extend((!app.transcript.follows()).then(|| span("more below (PgDn)", theme.warning)));
    parts.extend(app.hint.map(|hint| span(hint, theme.warning)));
    flow(parts.into_iter().map(|part| vec![part]).collect(), width)
}

fn menu(choices: &[(&str, &str)], chosen: usize, theme: &Theme, width: usize) -> Vec<Row> {
    let column = choices.iter().map(|(label, _)| Span::raw(*label).width()).max().unwrap_or(0).min(width / 2);
    let row = |(index, (label, detail)): (usize, &(&str, &str))| {
        let (marker, style) =
            if index == chosen { ("▸ ", theme.accent.bold()) } else { ("  ", Style::new()) };
        fit(&[span(format!("{marker}{label:column$}  "), style), span(*detail, theme.faint)], width)
    };
    choices
        .iter()
        .enumerate()
        .skip((chosen + 1).saturating_sub(MENU_ROWS))
        .take(MENU_ROWS)
        .map(row)
        .chain(
            (choices.len() > MENU_ROWS)
                .then(|| span(format!("  {} of {}", chosen + 1, choices.len()), theme.faint).into()),
        )
        .collect()
}

fn tasks(app: &App, width: usize, most: usize) -> Vec<Row> {
    let (tasks, theme) = (&app.status.tasks, &app.theme);
    let next = tasks.iter().position(|task| task.status != TaskStatus::Done).unwrap_or(0);
    let shown = tasks.iter().skip(next.saturating_sub(1).min(tasks.len().saturating_sub(most))).take(most);
    let row = |task: &margent_protocol::Task| {
        let (marker, style) = match task.status {
            TaskStatus::Pending => ("[ ] ", Style::new()),
            TaskStatus::Active => ("[>] ", theme.accent),
            TaskStatus::Done => ("[x] ", theme.faint),
        };
        fit(&[span(marker, style), span(&task.text, style)], width)
    };
    shown.map(row).collect()
}

fn welcome(app: &App, width: usize) -> Vec<Row> {
    let (theme, root) = (&app.theme, app.service.workspace().root().display().to_string());
    let mut rows = hang(span("Margent  ", theme.accent.bold()), &root, theme.faint, width);
    rows.extend(hang(Span::raw(""), &format!("\n{KEYS}"), theme.faint, width));
    if app.status.model.is_none() {
        rows.extend(hang(Span::raw(""), &format!("\n{NO_MODEL}"), theme.warning, width));
    }
    rows
}
