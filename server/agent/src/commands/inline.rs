//! An inline edit: one small request apart from the conversation, whose answer is reviewed like any edit.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use margent_llm::{Delta, Draft, Message, Reply, Request, Stop};
use margent_protocol::{FinalReason, Level, Lines, Mode, PromptParams};
use margent_workspace::anchor::Anchor;
use margent_workspace::live::Live;
use margent_workspace::seen::{Seen, Sighting};
use margent_workspace::{clip, diff};
use serde_json::{Value, json};

use crate::gate;
use crate::session::record::Record;
use crate::tools::{Toolbox, write};
use crate::turn::calls::{self, Call};
use crate::turn::{Turn, input, instructions, reply};

const SYSTEM: &str = "You edit code in the user's editor. You get part of a file, with the selected lines between \
    <selection> tags, and an instruction. Reply with the lines that replace the whole selection, indented as in the \
    file, in one fenced code block and nothing else. Only if lines outside the selection must change too, call \
    edit_file instead, with `old` and `text`. If you cannot do it, say why in a sentence, with no code block.";
const MAX_SELECTION_BYTES: usize = 128 << 10;
const AROUND_BYTES: usize = 12 << 10;

pub async fn run(turn: &Turn, prompt: &PromptParams, target: &Lines) -> Result<FinalReason> {
    let (live, lines) = selection(turn, target)?;
    let label = turn.workspace().label(&live.path);
    let place = format!("{label}:{}-{}", target.start_line, target.end_line);
    turn.model().await?;
    input::begin_aside(turn, prompt, vec![place.clone()]).await?;
    let tools = Toolbox::only(write::inline(shown(&live)));
    let reply = request(turn, &tools, question(&label, &live.text, &lines, &prompt.text)).await?;
    let edits = match (reply.calls().next(), fenced(&reply.text())) {
        (Some(_), _) => {
            let parsed = reply.calls().map(|call| crate::tools::parse_arguments(call.arguments));
            let inputs = parsed.collect::<Result<Vec<_>>>()?;
            inputs.iter().filter_map(|input| input["edits"].as_array()).flatten().cloned().collect()
        }
        (None, Some(text)) => vec![replacement(&live.text, &lines, text)],
        (None, None) => {
            turn.note(
                Level::Warning,
                format!("No change was proposed. {}", clip(reply.text().trim(), 2 << 10)),
            )
            .await?;
            return Ok(FinalReason::Done);
        }
    };
    let call = Call::by_user(turn, "edit_file", json!({"path": label, "edits": edits}));
    let output = calls::run_aside(&call, &tools).await?;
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

/// The text that the edit refers to, so that it lands on these lines whatever the user types meanwhile.
fn shown(live: &Live) -> Arc<Seen> {
    let (mut seen, all) = (Seen::default(), 0..diff::lines(&live.text).len());
    seen.add(Sighting::new(&live.path, live.text.clone(), vec![all]));
    seen.deliver();
    Arc::new(seen)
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
    draft.usage.cost = model.entry.cost(&draft.usage);
    turn.spend(draft.usage);
    match draft.stop.context("The model gave no reply.")? {
        Stop::Finished => Ok(draft.reply),
        Stop::Refused(why) => bail!("The provider refused to answer: {why}."),
        Stop::CutOff | Stop::Paused => {
            bail!("The reply was cut off, so nothing is proposed. Select fewer lines.")
        }
    }
}

/// The inside of the outermost code block, which may hold fences of its own.
fn fenced(reply: &str) -> Option<String> {
    let lines = diff::lines(reply);
    let open = lines.iter().position(|line| line.trim_start().starts_with("```"))?;
    let close =
        lines.iter().rposition(|line| line.trim().len() >= 3 && line.trim().chars().all(|c| c == '`'))?;
    let inside = lines.get(open + 1..close)?.iter();
    Some(inside.filter(|line| !["<selection>", "</selection>"].contains(&line.trim_end())).copied().collect())
}

fn replacement(text: &str, selected: &Range<usize>, new: String) -> Value {
    let lines = diff::lines(text);
    let anchor = |line: usize| lines.get(line).map(|text| Anchor::of(line, text).to_string());
    json!({"from": anchor(selected.start), "to": anchor(selected.end.saturating_sub(1)), "text": new})
}

#[test]
fn the_replacement_is_the_outermost_block() {
    assert_eq!(fenced("Here:\n```md\n  a\n```sh\nb\n```\n```").unwrap(), "  a\n```sh\nb\n```\n");
    assert_eq!(fenced("```\n```\n").unwrap(), "");
    assert_eq!(fenced("```py\ncut off"), None);
}
