//! Replacing the start of a long conversation with a summary.

use anyhow::{Context, Result, bail};
use margent_llm::{BlockKind, Delta, Draft, Kind, Message, Request, Stop};
use margent_protocol::Level;
use margent_workspace::output::bounded;
use margent_workspace::{clip, count};

use super::{Turn, instructions, reply};
use crate::host::Model;
use crate::session::record::Record;
use crate::session::status::short;

const SYSTEM: &str = "You summarise a conversation between a user and a coding agent, so that the agent can go on from \
    your summary alone. Keep: what the user wants and every constraint they gave; decisions and their reasons; changes \
    that were kept and those the user refused; the files, names, commands and errors that still matter; what is done, and \
    what remains. Be exact and brief. Write only the summary.";
const MOST_KEPT_TOKENS: u64 = 20_000;
const MOST_SUMMARY_TOKENS: u64 = 16_000;
const QUOTED_BYTES: usize = 2000;
const SHRINKINGS: usize = 5;

/// False if less than `least` tokens, or nothing, could be summarised.
pub async fn compact(turn: &Turn, focus: Option<&str>, least: u64) -> Result<bool> {
    let model = turn.model().await?;
    let (messages, request) = {
        let conversation = turn.session.conversation.lock();
        (conversation.messages.clone(), conversation.request.clone())
    };
    let before: u64 = messages.iter().map(Message::tokens).sum();
    // The real window may be smaller than the configured one, so go by what failed to fit as well.
    let mut room = (before.min(model.entry.window()) / 4).min(MOST_KEPT_TOKENS);
    let fits = |message: &&Message| room.checked_sub(message.tokens()).map(|left| room = left).is_some();
    let keep = messages.iter().rev().take_while(fits).count();
    let (old, kept) = messages.split_at(messages.len() - keep);
    let says =
        |message: &Message, text: &str| matches!(message, Message::User(content) if content.text == text);
    let in_request = |message: &Message| request.iter().any(|content| says(message, &content.text));
    let freed: u64 = old.iter().filter(|message| !in_request(message)).map(Message::tokens).sum();
    if freed <= least {
        return Ok(false);
    }
    turn.session.set_activity("compacting");
    let summariser = match &turn.settings.config.compaction.provider {
        Some(name) => turn.unless_cancelled(turn.host.model(&turn.settings, Some(name))).await?,
        None => Ok(model),
    };
    let summary = async { summarise(turn, &summariser?, old, focus).await }.await;
    let summary = summary.context("The conversation could not be compacted, and is unchanged")?;
    let pinned = request
        .iter()
        .filter(|content| !kept.iter().any(|message| says(message, &content.text)))
        .cloned()
        .collect();
    let replaced = count(old.len(), "message");
    drop(messages);
    turn.session.conversation.lock().situation = None;
    let situation = instructions::new_situation(turn).unwrap_or_default();
    turn.record(Record::Compaction { summary, pinned, keep, situation }).await?;
    let after: u64 = turn.session.conversation.lock().messages.iter().map(Message::tokens).sum();
    turn.session.recount();
    turn.note(
        Level::Info,
        format!(
            "Compacted {replaced} into a summary; the history went from about {} tokens to {}.",
            short(before),
            short(after)
        ),
    )
    .await?;
    Ok(true)
}

async fn summarise(turn: &Turn, model: &Model, messages: &[Message], focus: Option<&str>) -> Result<String> {
    let transcript: String = messages.iter().map(render).collect();
    let focus = focus.map(|focus| format!(" Focus on: {focus}")).unwrap_or_default();
    let window = model.entry.window();
    let mut bytes = transcript.len().min(window as usize * 2);
    let mut output = (window / 5).min(model.entry.max_output_tokens.map_or(MOST_SUMMARY_TOKENS, u64::from));
    let network = turn.settings.config.network.clone().unwrap_or_default();
    for _ in 0..SHRINKINGS {
        let text = format!(
            "<conversation>\n{}</conversation>\n\nSummarise this in at most {} words.{focus}",
            bounded(&transcript, bytes),
            (output / 4).min(transcript.len() as u64 / 30).max(100)
        );
        let messages = &[Message::User(text.into())];
        let request = Request {
            system: SYSTEM,
            tools: &[],
            messages,
            cache_key: &turn.session.id,
            effort: None,
            max_output_tokens: Some(output),
        };
        let mut watcher = |delta: Delta| reply::show_retry(turn, delta);
        let mut draft = Draft::new(&mut watcher);
        match turn
            .unless_cancelled(margent_llm::complete(model.provider.as_ref(), &request, &network, &mut draft))
            .await?
        {
            Err(error) if error.kind == Kind::Overflow => {
                (bytes, output) = (bytes / 2, (output / 2).max(256))
            }
            Err(error) => return Err(error.into()),
            Ok(()) => {
                draft.usage.cost = model.entry.cost(&draft.usage);
                turn.session.state.lock().prefs.usage += draft.usage;
                let summary = draft.reply.text();
                anyhow::ensure!(
                    draft.stop == Some(Stop::Finished) && !summary.trim().is_empty(),
                    "the summary was empty or cut off"
                );
                return Ok(summary);
            }
        }
    }
    bail!("even a shortened conversation does not fit the window of {}", model.entry.label())
}

fn render(message: &Message) -> String {
    let (reply, results) = match message {
        Message::User(content) => return format!("User: {}\n\n", content.text),
        Message::Assistant(reply, results) => (reply, results),
    };
    let said = reply
        .blocks
        .iter()
        .filter(|block| block.kind == BlockKind::Text)
        .map(|block| format!("Agent: {}\n\n", block.text));
    let calls = reply.calls().zip(results).map(|(call, result)| {
        let result = bounded(result.as_ref().map_or("unknown", |result| &result.content.text), QUOTED_BYTES);
        format!("Call: {} {}\nResult: {result}\n\n", call.name, clip(call.arguments, QUOTED_BYTES))
    });
    said.chain(calls).collect()
}
