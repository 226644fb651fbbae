//! Trying again, visibly and not for ever.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::{BlockKind, Delta, Draft, Error, Kind, Network, Provider, Request};

const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Gets one whole reply into `draft`. After a failure the draft is empty.
pub async fn complete(
    provider: &dyn Provider,
    request: &Request<'_>,
    network: &Network,
    draft: &mut Draft<'_>,
) -> Result<(), Error> {
    let mut backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(network.retry_delay_ms))
        .with_max_delay(Duration::from_secs(16))
        .with_max_times(network.attempts.saturating_sub(1))
        .with_jitter()
        .build();
    let mut attempt = 1;
    while let Err(error) = provider.stream(request, draft).await {
        draft.discard();
        let Kind::Transient(asked) = error.kind else { return Err(error) };
        let give_up = |why: String| Err(Error::new(Kind::Fatal, format!("{error} {why}")));
        let wait = match (asked, backoff.next()) {
            (Some(wait), _) if wait > LONGEST_WAIT => {
                let reset = httpdate::fmt_http_date(std::time::SystemTime::now() + wait);
                return give_up(format!(
                    "The limit resets in {} h {} min, at {reset}. Wait, or switch with /model.",
                    wait.as_secs() / 3600,
                    wait.as_secs() / 60 % 60
                ));
            }
            (_, None) => {
                return give_up(format!("Gave up after attempt {attempt}; send a message to go on."));
            }
            (asked, Some(wait)) => asked.unwrap_or(wait),
        };
        attempt += 1;
        (draft.watcher)(Delta::Retrying { cause: &error.message, attempt, attempts: network.attempts, wait });
        tokio::time::sleep(wait).await;
    }
    for block in &mut draft.reply.blocks {
        if let BlockKind::Call { name, .. } = &mut block.kind
            && name.is_empty()
        {
            // It is answered as an unknown tool, and servers refuse an empty name on replay.
            "unnamed".clone_into(name);
        }
    }
    Ok(())
}
