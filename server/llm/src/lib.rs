//! One message model over the streaming APIs of language models.

pub mod demo;
mod draft;
mod error;
#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;
pub mod http;
mod message;
pub mod preset;
mod remote;
mod retry;
mod wire;

use async_trait::async_trait;
use margent_protocol::Effort;

pub use crate::draft::{Delta, Draft, Stop};
pub use crate::error::{Error, Kind};
pub use crate::message::*;
pub use crate::remote::{Endpoint, Network, Remote};
pub use crate::retry::complete;

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
    /// The same for all requests that share a prefix.
    pub cache_key: &'a str,
    pub effort: Option<Effort>,
    /// Overrides the model's own setting.
    pub max_output_tokens: Option<u64>,
}

#[async_trait]
pub trait Provider: Send + Sync {
    /// Streams one reply into `draft`, and sets its stop reason. Dropping the future cancels it.
    async fn stream(&self, request: &Request<'_>, draft: &mut Draft<'_>) -> Result<(), Error>;

    /// The models that this provider offers.
    async fn models(&self) -> Result<Vec<String>, Error>;
}
