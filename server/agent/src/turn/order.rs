//! The order in which a reply's calls run.

use anyhow::Result;
use futures::{StreamExt, stream};
use margent_llm::Message;
use margent_protocol::ToolResult;

use super::calls::Call;
use super::{Cancelled, Turn};
use crate::tools::{Pace, Toolbox};

const SIDE_BY_SIDE: usize = 8;

/// The calls of the last reply that have no result yet.
pub fn pending(turn: &Turn) -> Vec<Call> {
    let conversation = turn.session.conversation.lock();
    let Some(Message::Assistant(reply, results)) = conversation.messages.last() else { return Vec::new() };
    let calls =
        reply.calls().zip(results).zip(&conversation.call_items).filter(|((_, result), _)| result.is_none());
    let call = |((call, _), item): ((margent_llm::Call, _), &String)| Call {
        turn: turn.clone(),
        item: item.clone(),
        id: call.id.into(),
        name: call.name.into(),
        arguments: call.arguments.into(),
        reoffered: conversation.asking.contains(item),
    };
    calls.map(call).collect()
}

/// The calls in the order that they run. Reads among changes wait for those, so as not to part them.
pub fn groups(calls: Vec<Call>, tools: &Toolbox) -> Vec<(Pace, Vec<Call>)> {
    let mut groups: Vec<(Pace, Vec<Call>)> = Vec::new();
    for call in calls {
        match (tools.pace(&call.name), &mut groups[..]) {
            (Pace::Beside, [.., (Pace::Beside, group)])
            | (
                Pace::Batched,
                [.., (Pace::Batched, group)] | [.., (Pace::Batched, group), (Pace::Beside, _)],
            ) => group.push(call),
            (pace, _) => groups.push((pace, vec![call])),
        }
    }
    groups
}

/// Gives a hash of each call with its result.
pub async fn run_pending(turn: &Turn, tools: &Toolbox, cut_off: bool) -> Result<Vec<u64>> {
    let (calls, mut fingerprints) = (pending(turn), Vec::new());
    let last = calls.last().map(|call| call.item.clone());
    for (pace, group) in groups(calls, tools) {
        let runs: Vec<_> = group
            .iter()
            .map(|call| call.travel(tools, cut_off && Some(&call.item) == last.as_ref()))
            .collect();
        // None is dropped halfway, so each gets its result.
        let finished: Vec<_> = match pace {
            Pace::Beside => stream::iter(runs).buffer_unordered(SIDE_BY_SIDE).collect().await,
            Pace::Batched | Pace::Alone => turn.batch.run(turn, runs).await,
        };
        for finished in finished {
            fingerprints.push(finished?.fingerprint);
        }
    }
    if turn.cancel.is_cancelled() {
        return Err(Cancelled.into());
    }
    Ok(fingerprints)
}

/// Runs a call that is in no reply, and gives its result.
pub async fn run_aside(call: &Call, tools: &Toolbox) -> Result<ToolResult> {
    Ok(call.turn.batch.run(&call.turn, vec![call.travel(tools, false)]).await.remove(0)?.result)
}
