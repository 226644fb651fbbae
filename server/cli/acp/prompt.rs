//! An ACP prompt's blocks as one message.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, PromptRequest};
use anyhow::{Result, bail};
use margent_protocol::{Attachment, PromptParams};
use margent_workspace::Workspace;
use margent_workspace::editor::path_of;

pub fn read(workspace: &Workspace, request: PromptRequest) -> Result<PromptParams> {
    let (mut text, mut attachments) = (String::new(), Vec::new());
    let label = |uri: &str| path_of(uri).map(|path| workspace.label(&path));
    for block in request.prompt {
        // Each resource leaves its name where it stood in the sentence.
        let words = match block {
            ContentBlock::Text(block) => block.text,
            ContentBlock::Image(image) => {
                attachments.push(Attachment { data: Some(image.data), ..Default::default() });
                continue;
            }
            ContentBlock::ResourceLink(link) => {
                match (label(&link.uri).filter(|label| !label.contains(['"', '\n'])), lines(&link.uri)) {
                    (Some(label), (Some(first), last)) => {
                        format!("@\"{label}:{first}-{}\"", last.unwrap_or(first))
                    }
                    // A bare name could be that of a built-in mention.
                    (Some(label), _) if !label.contains(['/', '.']) => format!("@\"./{label}\""),
                    (Some(label), _) => format!("@\"{label}\""),
                    (None, _) => format!("`{}`", link.uri.replace(char::is_whitespace, "%20")),
                }
            }
            ContentBlock::Resource(embedded) => {
                let (uri, text, data) = match embedded.resource {
                    EmbeddedResourceResource::TextResourceContents(contents) => {
                        (contents.uri, Some(contents.text), None)
                    }
                    EmbeddedResourceResource::BlobResourceContents(contents) => {
                        (contents.uri, None, Some(contents.blob))
                    }
                    _ => bail!("A resource must be text or an image."),
                };
                let (path, (start_line, end_line)) = (label(&uri), lines(&uri));
                attachments.push(Attachment { path: path.clone(), start_line, end_line, text, data });
                format!("`{}`", path.unwrap_or(uri).replace(" @", " ").replace("(@", "("))
            }
            _ => bail!("A prompt can hold text, images and resources."),
        };
        if !text.is_empty()
            && !text.ends_with(char::is_whitespace)
            && !words.starts_with([' ', '\n', ',', '.', '?'])
        {
            text.push(' ');
        }
        text += &words;
    }
    let (session_id, attachments) = (request.session_id.to_string(), Some(attachments));
    Ok(PromptParams { session_id, text: text.trim().into(), attachments, ..Default::default() })
}

/// A selection ends in `#L10:20` or `#L10-20`.
fn lines(uri: &str) -> (Option<usize>, Option<usize>) {
    let range = uri.rsplit_once("#L").map(|(_, range)| range).unwrap_or_default();
    let mut numbers = range.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok());
    (numbers.next(), numbers.next())
}
