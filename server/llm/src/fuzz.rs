//! What must hold of any bytes that a model's server sends.

use bytes::Bytes;

use crate::preset::Wire;
use crate::{Block, Delta, Draft, Error, Network, wire};

/// The first byte picks the wire.
pub fn stream(data: &[u8]) {
    let [pick, bytes @ ..] = data else { return };
    let wire = [Wire::Openai, Wire::Responses, Wire::Anthropic][usize::from(pick % 3)];
    let [whole, split] = [bytes.len() + 1, bytes.len() % 7 + 1].map(|chunk| blocks(wire, bytes, chunk).ok());
    // A call that came without an id gets a fresh one.
    let texts =
        |blocks: Vec<Block>| blocks.into_iter().map(|block| (block.text, block.opaque)).collect::<Vec<_>>();
    assert_eq!(whole.map(texts), split.map(texts), "a stream reads the same however it is split");
}

pub(crate) fn blocks(wire: Wire, bytes: &[u8], chunk: usize) -> Result<Vec<Block>, Error> {
    let chunks: Vec<_> =
        bytes.chunks(chunk).map(|chunk| Ok::<_, std::io::Error>(Bytes::copy_from_slice(chunk))).collect();
    let mut watcher = |delta: Delta| {
        if let Delta::Grew { block, text, .. } = delta {
            assert!(block.text.ends_with(text), "a block only grows at its end");
        }
    };
    let mut draft = Draft::new(&mut watcher);
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().build().expect("it needs no resources");
    let (body, decoder) = (futures::stream::iter(chunks), wire::format(wire).decoder());
    runtime.block_on(wire::read(body, decoder, &Network::default(), &mut draft))?;
    Ok(draft.reply.blocks)
}
