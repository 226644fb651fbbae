//! Margent with a provider of your own: `AGENT_PROVIDER=echo cargo run --example provider -- run hello`.

use margent::llm::{Draft, Error, Message, Provider, Request, Stop};

struct Echo;

#[async_trait::async_trait]
impl Provider for Echo {
    async fn stream(&self, request: &Request<'_>, draft: &mut Draft<'_>) -> Result<(), Error> {
        if let Some(Message::User(content)) = request.messages.last() {
            draft.say(&format!("You said: {}", content.text.lines().last().unwrap_or_default()));
        }
        draft.stop = Some(Stop::Finished);
        Ok(())
    }

    async fn models(&self) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}

fn main() -> std::process::ExitCode {
    margent::run(margent::Builder::default().provider("echo", Echo))
}
