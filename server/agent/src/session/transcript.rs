//! The user's view of the log. Live and replayed events come from the same records.

use anyhow::Result;
use margent_llm::{Block, BlockKind};
use margent_protocol::{Delta, Event, Final, Level, Page, SessionEvent, ToolUse, UserMessage};
use margent_store::Store;
use margent_workspace::count;

use super::log::Walk;
use super::record::{Record, block_item};
use crate::tools;

const PAGE_MESSAGES: usize = 30;

pub type Drawn = (Option<String>, Event);

pub fn events(record: &Record) -> Vec<Drawn> {
    let one = |item: &String, event| vec![(Some(item.clone()), event)];
    match record {
        Record::User(user) => {
            let message = UserMessage {
                text: user.typed.clone(),
                attachments: user.attachments.clone(),
                queued: false,
            };
            one(&user.item, Event::UserMessage(message))
        }
        Record::Assistant { item, reply, usage } => {
            let blocks = reply.blocks.iter().enumerate();
            let drawn = blocks.flat_map(|(index, block)| {
                block_events(block).into_iter().map(move |event| (Some(block_item(item, index)), event))
            });
            drawn.chain([(None, Event::MessageEnd(*usage))]).collect()
        }
        Record::Result(call) => one(&call.item, Event::ToolResult(call.result.clone())),
        Record::Shown { item, event } => one(item, event.clone()),
        Record::End { reason } => vec![(None, Event::Final(Final { reason: *reason }))],
        _ => Vec::new(),
    }
}

fn block_events(block: &Block) -> Vec<Event> {
    match &block.kind {
        BlockKind::Call { id, name } => {
            let input = tools::parse_arguments(&block.text).ok();
            vec![Event::ToolUseStart(tool_use(id, name, None)), Event::ToolUseEnd(tool_use(id, name, input))]
        }
        _ if block.text.trim().is_empty() => Vec::new(),
        BlockKind::Text => vec![Event::text(&block.text)],
        BlockKind::Reasoning => vec![Event::ReasoningDelta(Delta { text: block.text.clone() })],
    }
}

pub fn tool_use(id: &str, name: &str, input: Option<serde_json::Value>) -> ToolUse {
    ToolUse { id: id.into(), name: name.into(), summary: tools::title(name, input.as_ref()), input }
}

/// The last messages before record `before`. A page starts at a message, so a call and its
/// result are on the same one.
pub fn page(store: &dyn Store, session: &str, before: u64) -> Result<Page> {
    let (mut walk, mut drawn, mut messages) = (Walk::standing(store, session, before), Vec::new(), 0);
    let mut earlier = None;
    while let Some((number, record)) = walk.previous()? {
        let events = events(&record);
        if messages >= PAGE_MESSAGES && !events.is_empty() {
            earlier = Some(number + 1);
            break;
        }
        messages += usize::from(matches!(record, Record::User(_) | Record::Assistant { .. }));
        drawn.extend(events.into_iter().rev());
    }
    drawn.reverse();
    drawn.extend((walk.damaged() > 0).then(|| (Some(crate::random_id(4)), damage_notice(walk.damaged()))));
    Ok(Page { events: drawn.into_iter().map(|drawn| replayed(session, drawn)).collect(), before: earlier })
}

pub fn damage_notice(records: usize) -> Event {
    Event::notice(Level::Warning, format!("Skipped {} of this session.", count(records, "damaged record")))
}

pub fn replayed(session: &str, (item_id, event): Drawn) -> SessionEvent {
    SessionEvent { session_id: session.to_owned(), seq: 0, item_id, event }
}
