//! A conversation. These types are stored in sessions, so their serialised form must stay readable.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone, Debug)]
pub enum Message {
    User(Content),
    /// A reply holds the results of its own calls, so nothing can part them.
    Assistant(Reply, Vec<Option<ToolOutput>>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Content {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    /// In base64.
    pub data: String,
}

#[derive(Clone, Debug)]
pub struct ToolOutput {
    pub content: Content,
    pub is_error: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// The endpoint and model that wrote it, which alone get its `opaque` parts back.
    pub origin: String,
    /// In the order received, which signed reasoning depends on.
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub kind: BlockKind,
    /// Prose, reasoning, or a call's arguments exactly as sent.
    pub text: String,
    /// What the provider wants back with this block: a signature, say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Text,
    Reasoning,
    Call { id: String, name: String },
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// Its place among the reply's blocks.
    pub block: usize,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

impl Reply {
    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.blocks.iter().enumerate().filter_map(|(index, block)| match &block.kind {
            BlockKind::Call { id, name } => Some(Call { block: index, id, name, arguments: &block.text }),
            _ => None,
        })
    }

    pub fn text(&self) -> String {
        self.blocks.iter().filter(|block| block.kind == BlockKind::Text).map(|block| &*block.text).collect()
    }

    /// Signed reasoning is bound to everything before it, so it must go when any of that changes.
    pub fn unsign(&mut self) {
        for block in self.blocks.iter_mut().filter(|block| block.kind == BlockKind::Reasoning) {
            block.opaque.take_if(|opaque| opaque.get("type").is_some());
        }
    }
}

impl Block {
    /// A call's arguments for replay. Servers parse them, so broken ones go back as `{}`.
    pub(crate) fn arguments(&self) -> &str {
        let whole =
            serde_json::from_str::<&RawValue>(&self.text).is_ok_and(|json| json.get().starts_with('{'));
        if whole { &self.text } else { "{}" }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { text, images: Vec::new() }
    }
}

impl Content {
    /// Roughly: four bytes of text a token, and a typical image's cost.
    pub fn tokens(&self) -> u64 {
        (self.text.len() / 4 + self.images.len() * 1500) as u64 + 4
    }
}

impl Message {
    pub fn tokens(&self) -> u64 {
        match self {
            Self::User(content) => content.tokens(),
            Self::Assistant(reply, results) => {
                let said: usize = reply.blocks.iter().map(|block| block.text.len() / 4 + 12).sum();
                said as u64 + results.iter().flatten().map(|result| result.content.tokens()).sum::<u64>()
            }
        }
    }
}

impl Image {
    /// The smallest limit among providers is 5 MB of base64.
    pub const MAX_BYTES: usize = 3_750_000;

    pub fn new(bytes: &[u8]) -> Result<Self, String> {
        let kind = match bytes {
            _ if bytes.len() > Self::MAX_BYTES => return Err("the image is over the limit of 3.75 MB".into()),
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => return Err("it is not a PNG, JPEG, GIF or WebP image".into()),
        };
        Ok(Self { media_type: format!("image/{kind}"), data: BASE64_STANDARD.encode(bytes) })
    }

    pub fn from_base64(data: &str) -> Result<Self, String> {
        Self::new(
            &BASE64_STANDARD
                .decode(data.trim())
                .map_err(|error| format!("the image is not base64: {error}"))?,
        )
    }

    pub(crate) fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}
