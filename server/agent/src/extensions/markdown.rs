//! Skills and commands: Markdown with optional YAML front matter.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use margent_workspace::disk;
use serde::Deserialize;

#[derive(Clone)]
pub struct Document {
    pub name: String,
    pub description: String,
    pub body: String,
    pub folder: PathBuf,
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
}

impl Document {
    pub fn read(path: &Path, name: &str) -> Result<Self> {
        let text = disk::read_plain(path)?.context("it is missing")?;
        let (front, body) = split(&text)?;
        Ok(Self {
            name: front
                .name
                .filter(|name| super::manifest::check_name(name).is_ok())
                .unwrap_or_else(|| name.to_owned()),
            description: crate::one_line(&front.description.unwrap_or_default(), 1024),
            body: body.trim().to_owned(),
            folder: margent_workspace::real_path(path.parent().unwrap_or(path))?,
        })
    }

    pub fn read_skill(path: &Path, name: &str) -> Result<Self> {
        let skill = Self::read(path, name)?;
        ensure!(
            !skill.description.is_empty(),
            "a skill needs a `description` in its front matter, between two --- lines"
        );
        Ok(skill)
    }

    /// The body with `$ARGUMENTS` filled in, or else followed by the arguments.
    pub fn with_arguments(&self, arguments: &str) -> String {
        match self.body.contains("$ARGUMENTS") {
            true => self.body.replace("$ARGUMENTS", arguments),
            false => format!("{}\n\n{arguments}", self.body).trim_end().to_owned(),
        }
    }

    pub fn as_skill(&self, arguments: &str) -> String {
        format!(
            "The skill {}, whose other files are in {}:\n\n{}",
            self.name,
            self.folder.display(),
            self.with_arguments(arguments)
        )
    }
}

fn split(text: &str) -> Result<(FrontMatter, &str)> {
    let Some(rest) =
        text.trim_start().strip_prefix("---").filter(|rest| rest.trim_start_matches(' ').starts_with('\n'))
    else {
        return Ok((FrontMatter::default(), text));
    };
    let (yaml, body) = rest.split_once("\n---").context("its front matter has no closing --- line")?;
    let parse = |yaml: &str| serde_saphyr::from_str::<Option<FrontMatter>>(yaml);
    let front = parse(yaml).or_else(|error| {
        parse(&quoted(yaml)).map_err(|_| anyhow!("its front matter is not YAML: {}", error.without_snippet()))
    })?;
    Ok((front.unwrap_or_default(), body))
}

/// Real files hold plain values that YAML forbids, such as "Use when: …". As blocks they are text.
fn quoted(yaml: &str) -> String {
    let block = |line: &str| match line.split_once(": ") {
        Some((key, value))
            if !key.starts_with([' ', '#']) && !value.trim_start().starts_with(['|', '>', '"', '\'']) =>
        {
            format!("{key}: >-\n {}\n", value.trim())
        }
        _ => format!("{line}\n"),
    };
    yaml.lines().map(block).collect()
}

#[test]
fn a_description_may_hold_a_colon() {
    let (front, body) =
        split("---\nname: pdf\ndescription: Use when: reading PDFs\nhint: [a] [b]\n---\nBody").unwrap();
    assert_eq!(
        (front.name.unwrap().as_str(), front.description.unwrap().as_str(), body),
        ("pdf", "Use when: reading PDFs", "\nBody")
    );
}
