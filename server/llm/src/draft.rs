//! A reply while it streams in.

use std::time::Duration;

use margent_protocol::Usage;

use crate::{Block, BlockKind, Reply};

/// Past this, a reply is a runaway.
pub(crate) const MAX_REPLY_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Finished,
    /// It reached the output limit or the end of the window.
    CutOff,
    /// The provider wants the reply sent back as it is, to go on.
    Paused,
    /// With the provider's explanation.
    Refused(String),
}

pub enum Delta<'a> {
    /// Block `index` grew by `text`, which is empty when a call has just got its name.
    Grew {
        index: usize,
        block: &'a Block,
        text: &'a str,
    },
    /// The first `blocks` blocks are taken back.
    Discarded {
        blocks: usize,
    },
    Retrying {
        cause: &'a str,
        attempt: usize,
        attempts: usize,
        wait: Duration,
    },
    Warning(&'a str),
}

/// The caller owns the draft, so what has arrived survives a cancel.
pub struct Draft<'a> {
    pub reply: Reply,
    pub usage: Usage,
    pub stop: Option<Stop>,
    pub(crate) bytes: usize,
    pub(crate) watcher: &'a mut (dyn FnMut(Delta) + Send),
}

impl<'a> Draft<'a> {
    pub fn new(watcher: &'a mut (dyn FnMut(Delta) + Send)) -> Self {
        Self { reply: Reply::default(), usage: Usage::default(), stop: None, bytes: 0, watcher }
    }

    /// Starts a block and gives its index.
    pub fn open(&mut self, kind: BlockKind) -> usize {
        self.reply.blocks.push(Block { kind, text: String::new(), opaque: None });
        self.bytes += size_of::<Block>();
        self.reply.blocks.len() - 1
    }

    pub fn open_call(&mut self, id: &str, name: &str) -> usize {
        let index = self.open(BlockKind::Call { id: String::new(), name: String::new() });
        self.identify(index, id, name);
        index
    }

    /// Fills in a call's id and name. Some servers send them late, and then again as empty strings.
    pub fn identify(&mut self, index: usize, new_id: &str, new_name: &str) {
        let BlockKind::Call { id, name } = &mut self.reply.blocks[index].kind else { return };
        if id.is_empty() {
            new_id.clone_into(id);
        }
        if name.is_empty() && !new_name.is_empty() {
            new_name.clone_into(name);
            (self.watcher)(Delta::Grew { index, block: &self.reply.blocks[index], text: "" });
        }
    }

    pub fn push(&mut self, index: usize, text: &str) {
        if !text.is_empty() {
            self.reply.blocks[index].text += text;
            self.bytes += text.len();
            (self.watcher)(Delta::Grew { index, block: &self.reply.blocks[index], text });
        }
    }

    /// The last block if it is of this kind, else a new one.
    pub fn current(&mut self, kind: BlockKind) -> usize {
        match self.reply.blocks.last() {
            Some(last) if last.kind == kind => self.reply.blocks.len() - 1,
            _ => self.open(kind),
        }
    }

    pub fn say(&mut self, text: &str) {
        if !text.is_empty() {
            let index = self.current(BlockKind::Text);
            self.push(index, text);
        }
    }

    pub fn discard(&mut self) {
        (self.watcher)(Delta::Discarded { blocks: self.reply.blocks.len() });
        self.reply.blocks.clear();
        (self.usage, self.stop, self.bytes) = (Usage::default(), None, 0);
    }
}
