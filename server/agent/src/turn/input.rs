//! From what the user typed and attached to the message that the model gets.

use anyhow::{Result, anyhow, ensure};
use margent_llm::{Content, Image};
use margent_protocol::{Attachment, Empty, Event, PromptParams, UserMessage};
use margent_workspace::encoding::plain;

use super::{Turn, context, instructions, recovery};
use crate::extensions::hooks;
use crate::host::Host;
use crate::session::record::{Record, User};

const MAX_PROMPT_BYTES: usize = 4 << 20;
const MAX_MENTIONS: usize = 20;

pub fn check(prompt: &PromptParams) -> Result<()> {
    let attachments = prompt.attachments.as_deref().unwrap_or_default();
    ensure!(!prompt.text.trim().is_empty() || !attachments.is_empty(), "The message is empty.");
    let bytes = prompt.text.len()
        + attachments.iter().flat_map(|attachment| &attachment.text).map(String::len).sum::<usize>();
    ensure!(
        bytes <= MAX_PROMPT_BYTES,
        "The message is over the limit of {} MiB. Put it in a file and name that.",
        MAX_PROMPT_BYTES >> 20
    );
    for attachment in attachments {
        ensure!(
            attachment.text.is_some() || attachment.data.is_some(),
            "An attachment needs `text` or `data`."
        );
        image(attachment)?;
    }
    Ok(())
}

/// The user's message as an event, for when it is not drawn from the log.
pub fn echo(host: &Host, prompt: &PromptParams, queued: bool) -> Event {
    let attachments = prompt.attachments.iter().flatten().map(|attachment| label(host, attachment)).collect();
    Event::UserMessage(UserMessage { text: host.mask.hide(&prompt.text).into_owned(), attachments, queued })
}

/// Stores the message that starts a turn, once it is clear that a model can be called.
/// `meaning` is what a custom command stands for.
pub async fn begin(turn: Turn, prompt: &PromptParams, meaning: Option<String>) -> Result<Turn> {
    turn.model().await?;
    open(&turn, prompt).await?;
    let first = turn.session.parent.is_none() && turn.session.conversation.lock().messages.is_empty();
    let mut user = message(&turn, prompt, meaning.as_deref().unwrap_or(&prompt.text), false).await?;
    if first {
        let contexts = hooks::session_start(&turn).await?;
        user.content.text.insert_str(
            0,
            &contexts.iter().map(|context| format!("<context>{context}</context>\n\n")).collect::<String>(),
        );
    }
    turn.record(Record::User(user)).await?;
    Ok(turn)
}

/// Stores the start of a turn that the model takes no part in, and hears of from a note afterwards.
pub async fn begin_aside(turn: &Turn, prompt: &PromptParams, attachments: Vec<String>) -> Result<()> {
    open(turn, prompt).await?;
    let (item, typed, content) = (crate::random_id(4), prompt.text.clone(), Content::default());
    turn.record(Record::User(User {
        item,
        typed,
        attachments,
        content,
        situation: None,
        steering: false,
        seen: Vec::new(),
    }))
    .await
}

/// Readies the log for a new turn.
pub async fn open(turn: &Turn, prompt: &PromptParams) -> Result<()> {
    turn.open().await?;
    recovery::close_calls(turn).await?;
    let titled = {
        let prefs = &mut turn.session.state.lock().prefs;
        prefs.title.is_empty().then(|| {
            let title = crate::one_line(&turn.host.mask.hide(&prompt.text), 72);
            prefs.title = if title.is_empty() { "Attachment".into() } else { title };
            prefs.clone()
        })
    };
    match titled {
        Some(prefs) => turn.record(Record::Prefs(prefs)).await,
        None => Ok(()),
    }
}

/// Stores the queued messages. True if there were any.
pub async fn take_queued(turn: &Turn) -> Result<bool> {
    let mut any = false;
    loop {
        let Some((item, prompt)) = turn.session.state.lock().queue.pop_front() else { return Ok(any) };
        turn.session.outbox.send(Some(item), Event::ItemRemoved(Empty {}));
        let stored = async {
            open(turn, &prompt).await?;
            // Behind a command such as /compact, it starts a turn of its own.
            let steering = !turn.session.conversation.lock().request.is_empty();
            turn.record(Record::User(message(turn, &prompt, &prompt.text, steering).await?)).await
        };
        stored.await.inspect_err(|_| turn.session.show(echo(&turn.host, &prompt, false)))?;
        any = true;
    }
}

async fn message(turn: &Turn, prompt: &PromptParams, words: &str, steering: bool) -> Result<User> {
    let situation = instructions::new_situation(turn);
    let (mut parts, mut images) = (Vec::from_iter(situation.clone()), Vec::new());
    let (mut attachments, mut seen) = (Vec::new(), Vec::new());
    // A cancelled turn still stores what was queued.
    _ = turn.unless_cancelled(turn.workspace().refresh(None)).await;
    if !steering {
        parts.extend(context::changed_files(turn).await?);
    }
    parts.extend(prompt.cursor.as_ref().and_then(|cursor| context::cursor(turn, cursor)));
    for attachment in prompt.attachments.iter().flatten() {
        let label = label(&turn.host, attachment);
        images.extend(image(attachment)?);
        parts.push(wrap(&label, attachment.text.as_deref().map_or("(an image)".into(), plain).as_ref()));
        attachments.push(label);
    }
    // A sub-agent's prompt is the model's, whose reads go through hooks and the audit log.
    for mention in mentions(&prompt.text).take(if turn.session.parent.is_some() { 0 } else { MAX_MENTIONS }) {
        match context::mentioned(turn, mention).await {
            Ok(None) if mention.contains('.') && !mention.contains(['(', '@']) => {
                turn.session.warn(format!("@{mention} is not attached: there is no such file."))
            }
            Ok(None) => {}
            Ok(Some(outcome)) => {
                parts.push(wrap(mention, &outcome.output));
                images.extend(outcome.images);
                seen.extend(outcome.seen);
                attachments.push(mention.to_owned());
            }
            Err(error) => turn.session.warn(format!("@{mention} is not attached. {error:#}")),
        }
    }
    parts.extend(Some(words.to_owned()).filter(|text| !text.trim().is_empty()));
    let content = Content { text: parts.join("\n\n"), images };
    Ok(User {
        item: crate::random_id(4),
        typed: prompt.text.clone(),
        attachments,
        content,
        situation,
        steering,
        seen,
    })
}

fn wrap(label: &str, text: &str) -> String {
    format!("<attachment name={label:?}>\n{}\n</attachment>", text.trim_end_matches('\n'))
}

fn image(attachment: &Attachment) -> Result<Option<Image>> {
    attachment
        .data
        .as_deref()
        .map(Image::from_base64)
        .transpose()
        .map_err(|why| anyhow!("Cannot attach it: {why}."))
}

fn label(host: &Host, attachment: &Attachment) -> String {
    let path = attachment
        .path
        .as_deref()
        .map(|path| host.workspace.resolve(path).map_or(path.into(), |real| host.workspace.label(&real)));
    let name = path.unwrap_or_else(|| if attachment.data.is_some() { "image" } else { "text" }.into());
    with_lines(name, attachment.start_line, attachment.end_line)
}

pub fn with_lines(name: String, start: Option<usize>, end: Option<usize>) -> String {
    match (start, end) {
        (Some(start), Some(end)) if end > start => format!("{name}:{start}-{end}"),
        (Some(line), _) => format!("{name}:{line}"),
        _ => name,
    }
}

/// Each `@path` or `@"a path"` that starts a word.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts_word =
        |at: usize| text[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
    let mut found = std::collections::HashSet::new();
    let mention = |at: usize| match text[at + 1..].strip_prefix('"') {
        Some(quoted) => quoted.split(['"', '\n']).next(),
        None => text[at + 1..]
            .split(char::is_whitespace)
            .next()
            .map(|word| word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')'])),
    };
    let all = text
        .match_indices('@')
        .filter(move |(at, _)| starts_word(*at))
        .filter_map(move |(at, _)| mention(at));
    all.filter(move |mention| !mention.is_empty() && found.insert(*mention))
}

#[test]
fn mentions_start_words_and_drop_punctuation() {
    let text = r#"@a.rs, me@example.com (@b/c.rs:1-2) @"d e.txt" @a.rs @"#;
    assert_eq!(mentions(text).collect::<Vec<_>>(), ["a.rs", "b/c.rs:1-2", "d e.txt"]);
}
