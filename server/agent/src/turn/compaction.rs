//! Replacing the start of a long conversation with a summary.

use anyhow::{Context, Result, bail};
use margent_llm::{BlockKind, Content, Delta, Draft, Kind, Message, Request, Stop};
use margent_protocol::Level;
use margent_workspace::output::bounded;
use margent_workspace::{clip, count};

use super::{Turn, instructions, reply};
use crate::host::Model;
use crate::session::conversation::Conversation;
use crate::session::record::Record;
use crate::session::status::short;

const SYSTEM: &str = "You summarise a conversation between a user and a coding agent, so that the agent can go on from \
    your summary alone. Keep: what the user wants and every constraint they gave; decisions and their reasons; changes \
    that were kept and those the user refused; the files, names, commands and errors that still matter; what is done, and \
    what remains. Be exact and brief. Write only the summary.";
const MOST_KEPT_TOKENS: u64 = 20_000;
const MOST_SUMMARY_TOKENS: u64 = 16_000;
/// No model has a lower limit on its output.
const SAFE_SUMMARY_TOKENS: u64 = 4000;
const SHRINKINGS: usize = 5;

/// False if less than `least` tokens, or nothing, could be summarised.
pub async fn compact(turn: &Turn, focus: Option<&str>, least: u64) -> Result<bool> {
    let model = turn.model().await?;
    let messages = turn.session.conversation.lock().messages.clone();
    let before: u64 = messages.iter().map(Message::tokens).sum();
    // The real window may be smaller than the configured one, so go by what failed to fit as well.
    let mut room = (before.min(model.entry.window()) / 4).min(MOST_KEPT_TOKENS);
    let fits = |message: &&Message| room.checked_sub(message.tokens()).map(|left| room = left).is_some();
    let keep = messages.iter().rev().take_while(fits).count();
    let old = &messages[..messages.len() - keep];
    if freed(turn, keep) <= least {
        return Ok(false);
    }
    turn.session.set_activity("compacting");
    let summariser = match &turn.settings.config.compaction.provider {
        Some(name) => turn.unless_cancelled(turn.host.model(&turn.settings, Some(name))).await?,
        None => Ok(model),
    };
    let summary = async { summarise(turn, &summariser?, old, focus).await }.await;
    let summary = summary.context("The conversation could not be compacted, and is unchanged")?;
    drop(messages);
    replace(turn, keep, summary, "Compacted").await?;
    Ok(true)
}

/// Drops all but the last `keep` messages for a hook.
pub async fn trim(turn: &Turn, keep: usize, summary: Option<String>, hook: &str) -> Result<()> {
    if freed(turn, keep) == 0 {
        return Ok(());
    }
    let summary = summary
        .filter(|summary| !summary.trim().is_empty())
        .unwrap_or_else(|| "(Earlier messages were dropped.)".into());
    replace(turn, keep, summary, &format!("The hook {hook} trimmed")).await
}

fn says(message: &Message, content: &Content) -> bool {
    matches!(message, Message::User(own) if own.text == content.text)
}

/// The tokens in all but the last `keep` messages, apart from the current request.
fn freed(turn: &Turn, keep: usize) -> u64 {
    let Conversation { messages, request, .. } = &*turn.session.conversation.lock();
    let old = messages.iter().rev().skip(keep);
    old.filter(|message| !request.iter().any(|content| says(message, content))).map(Message::tokens).sum()
}

async fn replace(turn: &Turn, keep: usize, mut summary: String, verb: &str) -> Result<()> {
    let tasks = turn.session.status().tasks;
    summary.extend(
        (!tasks.is_empty())
            .then(|| format!("\n\nYour task list:\n{}", crate::tools::dialogue::checklist(&tasks))),
    );
    let tokens = || turn.session.conversation.lock().messages.iter().map(Message::tokens).sum();
    let before = tokens();
    let (replaced, pinned) = {
        let Conversation { messages, request, situation, .. } = &mut *turn.session.conversation.lock();
        let (old, kept) = messages.split_at(messages.len() - keep);
        *situation = None;
        (
            count(old.len(), "message"),
            request
                .iter()
                .filter(|content| !kept.iter().any(|message| says(message, content)))
                .cloned()
                .collect(),
        )
    };
    let situation = instructions::new_situation(turn).unwrap_or_default();
    turn.record(Record::Compaction { summary, pinned, keep, situation }).await?;
    turn.session.recount();
    turn.note(
        Level::Info,
        format!(
            "{verb} {replaced} into a summary; the history went from about {} tokens to {}.",
            short(before),
            short(tokens())
        ),
    )
    .await
}

async fn summarise(turn: &Turn, model: &Model, messages: &[Message], focus: Option<&str>) -> Result<String> {
    let focus = focus.map(|focus| format!(" Focus on: {focus}")).unwrap_or_default();
    let window = model.entry.window();
    let mut bytes = window as usize * 3;
    let mut output = (window / 5).min(model.entry.max_output_tokens.map_or(MOST_SUMMARY_TOKENS, u64::from));

    for _ in 0..SHRINKINGS {
        let transcript = fit(messages, bytes);
        let text = format!(
            "<conversation>\n{}</conversation>\n\nSummarise this in at most {} words.{focus}",
            transcript,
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
        match turn.complete(model, &request, &mut draft).await? {
            Err(error) if error.kind == Kind::Overflow => {
                (bytes, output) = (transcript.len() / 2, (output / 2).max(256))
            }
            Err(error) if error.kind == Kind::Rejected && output > SAFE_SUMMARY_TOKENS => {
                output = SAFE_SUMMARY_TOKENS
            }
            Err(error) => return Err(error.into()),
            Ok(()) => {
                turn.spend(draft.usage);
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

/// The conversation within `bytes`. Results and the agent's words give way first, and the user's last.
fn fit(messages: &[Message], bytes: usize) -> String {
    let mut attempts = [4000, 1000, 250, 60]
        .into_iter()
        .map(|quoted| messages.iter().map(|message| render(message, quoted)).collect::<String>());
    attempts.find(|text| text.len() <= bytes).unwrap_or_else(|| {
        let each = bytes / messages.len().max(1);
        bounded(
            &messages.iter().map(|message| bounded(&render(message, 60), each.max(1000))).collect::<String>(),
            bytes,
        )
    })
}

/// A message as text, with up to `quoted` bytes of each call and result.
pub fn render(message: &Message, quoted: usize) -> String {
    let (reply, results) = match message {
        Message::User(content) => return format!("User: {}\n\n", content.text),
        Message::Assistant(reply, results) => (reply, results),
    };
    let said = reply
        .blocks
        .iter()
        .filter(|block| block.kind == BlockKind::Text)
        .map(|block| format!("Agent: {}\n\n", bounded(&block.text, 4 * quoted)));
    let calls = reply.calls().zip(results).map(|(call, result)| {
        let result = bounded(result.as_ref().map_or("unknown", |result| &result.content.text), quoted);
        format!("Call: {} {}\nResult: {result}\n\n", call.name, clip(call.arguments, quoted))
    });
    said.chain(calls).collect()
}
