//! An inline edit: one small request apart from the conversation, whose answer is reviewed like any edit.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use margent_llm::{Delta, Draft, Message, Reply, Request, Stop};
use margent_protocol::{FinalReason, Level, Lines, Mode, PromptParams, ToolResult, ToolStatus};
use margent_workspace::anchor::Anchor;
use margent_workspace::live::Live;

use margent_workspace::{clip, diff};
use serde_json::{Value, json};

use crate::gate;
use crate::session::record::Record;
use crate::tools::{Toolbox, write};
use crate::turn::calls::Call;
use crate::turn::{Turn, input, instructions, order, reply};

const SYSTEM: &str = "You edit code in the user's editor. You get part of a file, with the selected lines between \
    <selection> tags, and an instruction. Reply with the lines that replace the whole selection, indented as in the \
    file, in one fenced code block and nothing else. Only if lines outside the selection must change too, call \
    edit_file instead, with `old` and `text`. If you cannot do it, say why in a sentence, with no code block.";
const MAX_SELECTION_BYTES: usize = 128 << 10;
const AROUND_BYTES: usize = 12 << 10;

pub async fn run(turn: &Turn, prompt: &PromptParams, target: &Lines) -> Result<FinalReason> {
    let (live, lines) = selection(turn, target)?;
    let label = turn.workspace().label(&live.path);
    let place = input::with_lines(label.clone(), Some(target.start_line), Some(target.end_line));
    turn.model().await?;
    input::begin_aside(turn, prompt, vec![place.clone()]).await?;
    let tools = Toolbox::only(write::inline(live.text.clone()));
    let reply = request(turn, &tools, question(&label, &live.text, &lines, &prompt.text)).await?;
    let selected = diff::lines(&live.text)[lines.clone()].concat();
    let mut edits = Vec::new();
    for call in reply.calls().filter(|call| call.name == "edit_file") {
        let mut input = crate::tools::parse_arguments(call.arguments)?;
        if turn.workspace().resolve(input["path"].as_str().unwrap_or(&label))? == live.path {
            edits.extend(input["edits"].as_array_mut().into_iter().flat_map(std::mem::take));
        }
    }
    let block = fenced(&reply.text(), &selected).filter(|_| reply.calls().next().is_none());
    edits.extend(block.map(|text| replacement(&live.text, &lines, text)));
    if edits.is_empty() {
        turn.note(
            Level::Warning,
            format!("No change to {label} was proposed. {}", clip(reply.text().trim(), 2 << 10)),
        )
        .await?;
        return Ok(FinalReason::Done);
    }
    let call = Call::by_user(turn, "edit_file", json!({"path": label, "edits": edits}));
    let ToolResult { output, status, diff, .. } = order::run_aside(&call, &tools).await?;
    if status == ToolStatus::Error || status == ToolStatus::Ok && diff.is_none() {
        turn.note(Level::Warning, crate::one_line(&output, 300)).await?;
    }
    let text = format!("I asked for an inline edit of {place}: {}\n{output}", prompt.text);
    turn.record(Record::Note { text, situation: None }).await?;
    Ok(if turn.cancel.is_cancelled() { FinalReason::Cancelled } else { FinalReason::Done })
}

fn selection(turn: &Turn, Lines { path, start_line, end_line }: &Lines) -> Result<(Live, Range<usize>)> {
    ensure!(turn.session.mode() != Mode::Plan, "Plan mode is read only. Switch the mode to edit.");
    let real = crate::tools::read::existing(turn, path)?;
    if let Some(why) = gate::read_warning(turn, &real) {
        bail!("{path} {why}, so it is not sent to the model. Ask in the chat instead.");
    }
    let live = turn.workspace().live(&real)?;
    let lines = diff::lines(&live.text);
    // An editor shows one more line than a text that ends in a newline has.
    let range = start_line.saturating_sub(1).min(lines.len().saturating_sub(1))..(*end_line).min(lines.len());
    ensure!(
        (1..=*end_line).contains(start_line) && *start_line <= lines.len() + 1,
        "{path} has no lines {start_line} to {end_line}."
    );
    let bytes: usize = lines[range.clone()].iter().map(|line| line.len()).sum();
    ensure!(
        bytes <= MAX_SELECTION_BYTES,
        "The selection is over the limit of {} KiB.",
        MAX_SELECTION_BYTES >> 10
    );
    Ok((live, range))
}

fn question(label: &str, text: &str, selected: &Range<usize>, instruction: &str) -> String {
    let lines = diff::lines(text);
    let [above, selection, below] =
        [0..selected.start, selected.clone(), selected.end..lines.len()].map(|range| lines[range].concat());
    let above = &above[above.ceil_char_boundary(above.len().saturating_sub(AROUND_BYTES))..];
    let (selection, below) = (selection.strip_suffix('\n').unwrap_or(&selection), clip(&below, AROUND_BYTES));
    format!(
        "<file name={label:?}>\n{above}<selection>\n{selection}\n</selection>\n{below}</file>\n\n{instruction}"
    )
}

async fn request(turn: &Turn, tools: &Toolbox, question: String) -> Result<Reply> {
    let (model, system) = (turn.model().await?, instructions::with_users_instructions(turn, SYSTEM));
    let [system, question] = [system, question].map(|text| turn.host.mask.hide(&text).into_owned());
    let request = Request {
        system: &system,
        tools: tools.specs(),
        messages: &[Message::User(question.into())],
        cache_key: &turn.session.id,
        effort: turn.session.status().effort,
        max_output_tokens: None,
    };
    turn.session.set_activity("writing");
    let mut watcher = |delta: Delta| reply::show_retry(turn, delta);
    let mut draft = Draft::new(&mut watcher);
    turn.complete(&model, &request, &mut draft).await??;

    turn.spend(draft.usage);
    match draft.stop.context("The model gave no reply.")? {
        Stop::Finished => Ok(draft.reply),
        Stop::Refused(why) => bail!("The provider refused to answer: {why}."),
        Stop::CutOff | Stop::Paused => {
            bail!("The reply was cut off, so nothing is proposed. Select fewer lines.")
        }
    }
}

/// The inside of the first code block, which may hold fences of its own.
fn fenced(reply: &str, selected: &str) -> Option<String> {
    let (lines, ticks) =
        (diff::lines(reply), |line: &str| line.trim_start().bytes().take_while(|c| *c == b'`').count());
    let open = lines.iter().position(|line| ticks(line) >= 3)?;
    let mut fences = (open + 1..lines.len()).filter(|&at| ticks(lines[at]) >= ticks(lines[open]));
    let mut depth = 1;
    let mut closes = |&at: &usize| {
        depth += if lines[at].trim().len() == ticks(lines[at]) { -1 } else { 1 };
        depth == 0
    };
    // A bare fence of the selection's own cannot be told from the end.
    let close = if selected.contains("```") { fences.next_back() } else { fences.find(&mut closes) }?;
    let is_ours = |line: &&str| {
        ["<selection>", "</selection>"].iter().any(|tag| line.trim_end() == *tag && !selected.contains(tag))
    };
    Some(lines[open + 1..close].iter().copied().filter(|line| !is_ours(line)).collect())
}

fn replacement(text: &str, selected: &Range<usize>, new: String) -> Value {
    let lines = diff::lines(text);
    let anchor = |line: usize| lines.get(line).map(|text| Anchor::of(line, text).to_string());
    json!({"from": anchor(selected.start), "to": anchor(selected.end.saturating_sub(1)), "text": new})
}
