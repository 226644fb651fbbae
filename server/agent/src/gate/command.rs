//! Judging a command line, and asking about it.

use anyhow::Result;
use margent_protocol::{Decision, Mode, QuestionKind};
use margent_workspace::output::visible;
use margent_workspace::sandbox;
use wildmatch::WildMatch;

use super::rules::{self, Denial};
use super::shell::{Script, Word};
use super::{Grant, Pass};
use crate::questions::Ask;
use crate::turn::Turn;
use crate::turn::calls::{Call, Refused};

const HARMLESS_TARGETS: [&str; 4] = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/stdin"];

pub async fn admit(call: &Call, command: &str, unconfined: bool) -> Result<Pass> {
    let script = call.turn.unless_cancelled(Script::parse_in_time(command)).await?;
    let (turn, mode) = (&call.turn, call.turn.session.mode());
    let configured = &turn.settings.config.permissions.bash;
    let mut notes = Vec::new();
    let doubtful = match rules::denial(&script, &configured.deny) {
        Some(Denial::Certain(rule)) => {
            return Err(
                Refused(format!("Denied by the user's rule `{rule}`. Do not try to get round it.")).into()
            );
        }
        Some(Denial::Possible(rule)) => {
            notes.push(format!(
                "Part of this is only known when it runs, and could break your deny rule `{rule}`."
            ));
            true
        }
        None => false,
    };
    let confinement = (mode == Mode::Sandbox && !unconfined).then(sandbox::available);
    let confined = matches!(confinement, Some(Ok(_)));
    match confinement {
        Some(Err(why)) => notes.push(format!("This would run unconfined: {why}.")),
        None if mode == Mode::Sandbox => {
            notes.push("This would run unconfined, with the network and all your files.".into())
        }
        _ => {}
    }
    let grants = super::grants(turn)?;
    // In the sandbox the model can rewrite a script unasked, so no ordinary rule lets one out.
    let leaves_sandbox = mode == Mode::Sandbox && !confined;
    let grant = if leaves_sandbox { Grant::Unconfined } else { Grant::Command };
    let exact = grant(command.trim().to_owned());
    let prefixes =
        grants.iter().filter_map(|grant| if let Grant::Prefix(rule) = grant { Some(rule) } else { None });
    let allow: Vec<_> = configured.allow.iter().chain(prefixes).map(String::as_str).collect();
    let why = match mode {
        _ if call.reoffered => None,
        _ if grants.contains(&exact) => Some("rule"),
        _ if doubtful || leaves_sandbox => None,
        Mode::Off => Some("mode"),
        _ if confined => Some("confined"),
        _ => (rules::allows(&script, &allow) && files_pass(turn, &script, mode)).then_some("rule"),
    };
    match why {
        Some(why) => Ok(Pass { confined, ..Pass::because(why) }),
        None => ask(
            call,
            command,
            (exact, rules::suggest(&script).filter(|_| !leaves_sandbox).map(Grant::Prefix)),
            notes,
        )
        .await
        .map(|()| Pass { confined, ..Pass::because("user") }),
    }
}

/// A redirect is a read or a write like any other, and no rule covers naming a secret file.
fn files_pass(turn: &Turn, script: &Script, mode: Mode) -> bool {
    let real = |word: &Word| word.as_deref().and_then(|path| turn.workspace().resolve(path).ok());
    let harmless = |word: &&Word| word.as_deref().is_some_and(|path| HARMLESS_TARGETS.contains(&path));
    let edits_pass = matches!(mode, Mode::Edits | Mode::Sandbox);
    let placed = |word| real(word).filter(|_| !script.changes_folder());

    let mut writes = script.writes.iter().filter(|word| !harmless(word));
    let mut reads = script.reads.iter().filter(|word| !harmless(word));
    writes.all(|word| {
        edits_pass && placed(word).is_some_and(|path| super::write_warning(turn, &path, mode).is_none())
    }) && reads.all(|word| placed(word).is_some_and(|path| super::read_warning(turn, &path).is_none()))
        && !script.spelt.iter().any(|word| names_secret(turn, word))
}

/// Goes by the word's spelling, and by the files that a wildcard in its last part would match.
fn names_secret(turn: &Turn, word: &str) -> bool {
    let (workspace, secrets) = (turn.workspace(), turn.settings.secret_files());
    let word = word
        .replace(['"', '\''], "")
        .replace('\\', if cfg!(windows) { "/" } else { "" })
        .replace("${HOME}", "~")
        .replace("$HOME", "~");
    let word = word.rsplit(['=', ':']).next().unwrap_or_default();
    let Ok(path) = workspace.resolve(word) else { return false };
    let pattern = WildMatch::new(&path.file_name().unwrap_or_default().to_string_lossy());
    let siblings =
        path.parent().filter(|_| word.contains(['*', '?'])).and_then(|folder| folder.read_dir().ok());
    let matches = |entry: &std::fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        pattern.matches(&name) && (!name.starts_with('.') || pattern.pattern().starts_with('.'))
    };
    secrets.holds(&path)
        || secrets.holds(&workspace.root().join(word))
        || siblings.into_iter().flatten().flatten().filter(matches).any(|entry| secrets.holds(&entry.path()))
}

async fn ask(
    call: &Call,
    command: &str,
    (exact, prefix): (Grant, Option<Grant>),
    notes: Vec<String>,
) -> Result<()> {
    let turn = &call.turn;
    let mut ask = Ask::new(QuestionKind::Command, format!("Run {}", crate::one_line(command, 120))).answer(
        'y',
        "Allow",
        Decision::Allow,
    );
    if crate::tools::command::warn_of_unsaved(turn).is_some() && turn.workspace().can_save() {
        ask = ask.option('s', "Save the unsaved files and allow", Decision::Allow, Some("save"));
    }
    ask = super::offer_always(ask, &exact);

    if let Some(prefix) = &prefix {
        ask = ask.option('p', &format!("Always in this session: {prefix}"), Decision::Always, Some("prefix"));
    }
    ask =
        ask.option('e', "Allow everything in this session (mode off)", Decision::Always, Some("everything"));
    let detail = notes.iter().fold(visible(command), |all, note| format!("{all}\n\n{note}"));
    let answered = call.ask("command", ask.answer('n', "Deny", Decision::Deny).detail(detail)).await?;
    match (answered.decision, answered.option.as_deref(), prefix) {
        (Decision::Deny, ..) => {
            Err(Refused::by_user("this command, so it did not run", answered.feedback.as_deref()).into())
        }
        (_, Some("save"), _) => crate::commands::save(turn).await.map(drop),
        (Decision::Allow, ..) => Ok(()),
        (_, Some("everything"), _) => turn.choose(|prefs| prefs.mode = Some(Mode::Off)).await,
        (_, Some("prefix"), Some(prefix)) => super::remember(turn, prefix, None).await,
        (_, option, _) => super::remember(turn, exact, option).await,
    }
}
