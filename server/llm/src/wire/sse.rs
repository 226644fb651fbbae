//! Reading a stream of server-sent events to its end, however it ends.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use sse_stream::SseByteStream;
use tokio::time::{Instant, sleep, timeout};

use super::{Decoder, Flow};
use crate::draft::MAX_REPLY_BYTES;
use crate::{Draft, Error, Kind, Network, http};

const TAIL_BYTES: usize = 4 << 10;

/// The end of what has arrived, and when.
struct Arrived {
    tail: VecDeque<u8>,
    at: Instant,
}

pub async fn read<E: std::error::Error + Send + Sync + 'static>(
    body: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
    mut decoder: Box<dyn Decoder>,
    network: &Network,
    draft: &mut Draft<'_>,
) -> Result<(), Error> {
    // Some servers end a stream with a bare error, which an SSE parser passes over.
    let shared = Arc::new(Mutex::new(Arrived { tail: VecDeque::new(), at: Instant::now() }));
    let (recorder, arrived) = (shared.clone(), || shared.lock());
    let body = body.inspect_ok(move |chunk| {
        let Arrived { tail, at } = &mut *recorder.lock();
        tail.extend(&chunk[chunk.len().saturating_sub(TAIL_BYTES)..]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        *at = Instant::now();
    });
    // Others leave out the blank line after their last event.
    let mut events =
        Box::pin(SseByteStream::new(body.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]))));
    let (silence, stall, mut progressed) = (network.silence(), network.stall(), Instant::now());
    // One timer serves the whole stream: setting one for each event costs as much as parsing it.
    let mut alarm = std::pin::pin!(sleep(silence.min(stall)));
    let failure = loop {
        let event = tokio::select! {
            biased;
            event = events.next() => event,
            () = &mut alarm => {
                let deadline = (arrived().at + silence).min(progressed + stall);
                if deadline <= Instant::now() {
                    break Some(format!("The stream stalled for {} s.", progressed.elapsed().as_secs()));
                }
                alarm.as_mut().reset(deadline);
                continue;
            }
        };
        let data = match event {
            Some(Ok(event)) => event.data.unwrap_or_default(),
            Some(Err(error)) => break Some(format!("The stream broke: {}.", http::cause(&error))),
            None => break None,
        };
        match if data.trim().is_empty() { Flow::KeepAlive } else { decoder.event(&data, draft)? } {
            _ if draft.bytes > MAX_REPLY_BYTES => {
                return Err(Error::new(
                    Kind::Fatal,
                    format!("The reply passed the limit of {} MiB.", MAX_REPLY_BYTES >> 20),
                ));
            }
            Flow::More => progressed = arrived().at,
            Flow::KeepAlive => {}
            Flow::End => {
                // Only a body read to its end frees the connection for the next request.
                tokio::spawn(timeout(Duration::from_secs(1), async move { events.next().await.is_some() }));
                return Ok(());
            }
        }
    };
    if draft.stop.is_some() {
        return Ok(());
    }
    let tail = Vec::from(std::mem::take(&mut arrived().tail));
    Err(match (leftovers(&tail), failure) {
        (Some(body), _) => Error::from_body(None, &body),
        (None, failure) => Error::transient(failure.unwrap_or_else(|| "The stream was cut short.".into())),
    })
}

/// What follows the last line that belongs to SSE.
fn leftovers(tail: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(tail);
    let is_sse =
        |line: &&str| ["data:", "event:", "id:", "retry:", ":"].iter().any(|field| line.starts_with(field));
    let mut lines: Vec<_> = text.lines().rev().take_while(|line| !is_sse(line)).collect();
    lines.reverse();
    Some(lines.join("\n")).filter(|body| !body.trim().is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::fuzz::blocks;
    use crate::preset::Wire;

    fn stream_of(wire: Wire, pieces: &[String]) -> String {
        let delta = |text: &String| match wire {
            Wire::Openai => serde_json::json!({"choices": [{"delta": {"content": text}}]}),
            Wire::Responses => serde_json::json!({"type": "response.output_text.delta", "delta": text}),
            Wire::Anthropic => {
                serde_json::json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}})
            }
        };
        let end = match wire {
            Wire::Openai => r#"{"choices":[{"finish_reason":"stop"}]}"#,
            Wire::Responses => r#"{"type":"response.completed"}"#,
            Wire::Anthropic => r#"{"type":"message_delta","delta":{"stop_reason":"end_turn"}}"#,
        };
        pieces.iter().map(|text| format!(": hi\r\ndata:{}\r\n\r\n", delta(text))).collect::<String>()
            + "data: "
            + end
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_stream_reads_the_same_however_it_is_split_and_fails_when_cut(
            wire in prop::sample::select(vec![Wire::Openai, Wire::Responses, Wire::Anthropic]),
            pieces in prop::collection::vec("[a中𝄞\n\"]{1,4}", 1..6),
            chunk in 1..9usize,
            cut: prop::sample::Index,
        ) {
            let stream = stream_of(wire, &pieces).into_bytes();
            prop_assert_eq!(&blocks(wire, &stream, chunk).unwrap()[0].text, &pieces.concat());
            let error = blocks(wire, &stream[..cut.index(stream.len())], chunk).unwrap_err();
            prop_assert_eq!(error.kind, Kind::Transient(None));
        }
    }
}
