//! Matching commands against rules. An `allow` rule takes a command at its word; a `deny` rule
//! looks through wrappers, paths and options.

use wildmatch::WildMatch;

use super::shell::{self, Script, Word};

#[derive(Debug, PartialEq)]
pub enum Denial<'a> {
    Certain(&'a str),
    /// It depends on something that parsing cannot tell.
    Possible(&'a str),
}

/// Whether every command in the script starts with the words of some rule.
pub fn allows(script: &Script, rules: &[&str]) -> bool {
    let covers = |rule: &&str, words: &[Word]| {
        let mut rule: Vec<_> = rule.split_whitespace().collect();
        // Naming a wrapper alone would allow whatever it wraps.
        let names_enough = rule.len() > usize::from(shell::wraps(words));
        rule.pop_if(|last| *last == "*");
        let fits = |(wanted, word): (&&str, &Word)| {
            word.as_deref().is_some_and(|word| WildMatch::new(wanted).matches(word))
        };
        names_enough && rule.len() <= words.len() && rule.iter().zip(words).all(fits)
    };
    let understood =
        !script.unclear && script.unparsed.is_none() && !script.indirect && !script.commands.is_empty();
    understood && script.commands.iter().all(|words| rules.iter().any(|rule| covers(rule, words)))
}

pub fn denial<'a>(script: &Script, rules: &'a [String]) -> Option<Denial<'a>> {
    let broken = |unknown_matches| {
        let breaks = |rule: &&String| {
            script.commands.iter().chain(&script.inner).any(|words| denies(rule, words, unknown_matches))
        };
        rules.iter().find(breaks).map(String::as_str)
    };
    let suspect = |rule: &&String| {
        // Any program may run its arguments, as `uv run` and `git submodule foreach` do.
        let in_arguments = |words: &Vec<Word>| {
            !matches!(shell::program(words), Some("echo" | "printf"))
                && (1..words.len().min(32)).any(|start| denies(rule, &words[start..], false))
        };
        let program = rule.split([' ', '*']).next().unwrap_or_default();
        let in_unparsed = |code: &String| {
            code.replace(['"', '\'', '\\'], "")
                .split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c))
                .any(|word| word == program || program.is_empty())
        };
        script.unclear || script.commands.iter().any(in_arguments) || script.unparsed.iter().any(in_unparsed)
    };
    let unclear = rules.iter().find(suspect).map(String::as_str);
    broken(false).map(Denial::Certain).or_else(|| broken(true).or(unclear).map(Denial::Possible))
}

/// A rule for a program's subcommand, such as `cargo test`, if the script is one plain command.
pub fn suggest(script: &Script) -> Option<String> {
    let [words] = &script.commands[..] else { return None };
    let [Some(program), Some(subcommand), ..] = &words[..] else { return None };
    let plain = |word: &String| {
        word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || c == '-')
    };
    let rule = format!("{program} {subcommand}");
    (plain(program)
        && plain(subcommand)
        && !shell::wraps(words)
        && script.writes.is_empty()
        && allows(script, &[&rule]))
    .then_some(rule)
}

fn denies(rule: &str, words: &[Word], unknown_matches: bool) -> bool {
    let mut rule = rule.split_whitespace();
    let (Some(name), Some((first, arguments))) = (rule.next(), words.split_first()) else { return false };
    let Some(program) = shell::program(words) else { return unknown_matches && first.is_none() };
    let (flags, mut operands): (Vec<_>, Vec<_>) = rule.partition(|word| is_flag(word));
    operands.pop_if(|last| *last == "*");
    let has_flag = |wanted: &str| {
        let given = || arguments.iter().flatten().filter(|word| is_flag(word));
        // `-rf` is also `-fr` and `-r -f`.
        let has_letter = |letter: char| {
            given().any(|word| match word.strip_prefix("--") {
                // It may be `--recursive` or `-R`, too.
                Some(long) => unknown_matches && long.starts_with(letter),
                None => {
                    word.contains(letter) || unknown_matches && word.contains(letter.to_ascii_uppercase())
                }
            })
        };
        given().any(|word| WildMatch::new(wanted).matches(word.split('=').next().unwrap_or(word)))
            || !wanted.starts_with("--") && wanted.chars().skip(1).all(has_letter)
            || unknown_matches && arguments.contains(&None)
    };
    WildMatch::new(name.rsplit('/').next().unwrap_or(name)).matches(program)
        && flags.into_iter().all(has_flag)
        && leads(&operands, arguments, unknown_matches)
}

/// Whether `operands` come first among `arguments`, passing over options and their values.
fn leads(operands: &[&str], arguments: &[Word], unknown_matches: bool) -> bool {
    let Some((wanted, later)) = operands.split_first() else { return true };
    let mut may_be_value = false;
    for (at, word) in arguments.iter().enumerate() {
        match word {
            None if unknown_matches && (at == 0 || arguments[at - 1].as_deref() != Some("-C")) => {
                return true;
            }
            Some(word)
                if WildMatch::new(wanted).matches(word)
                    && leads(later, &arguments[at + 1..], unknown_matches) =>
            {
                return true;
            }
            Some(word) if is_flag(word) || word.starts_with('+') => may_be_value = !word.contains('='),
            _ if may_be_value => may_be_value = false,
            _ => return false,
        }
    }
    false
}

fn is_flag(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn allowed(command: &str) -> bool {
        allows(&Script::parse(command), &["ls", "echo", "cat", "git status", "find", "env", "npm run test:*"])
    }

    fn denied(command: &str) -> Option<bool> {
        denial(&Script::parse(command), &["git push".into(), "rm -rf *".into()])
            .map(|denial| matches!(denial, Denial::Certain(_)))
    }

    /// Each runs `X` one way or another.
    const CARRIERS: &[&str] = &[
        "ls && X",
        "ls; X",
        "ls | X",
        "ls & X",
        "ls\nX",
        "(X)",
        "{ X; }",
        "echo $(X)",
        "echo \"a $(X)\"",
        "cat <(X)",
        "echo ${a:-$(X)}",
        "echo \"${a:-$(X)}\"",
        "echo $((1 + $(X)))",
        "if ls; then X; fi",
        "while ls; do X; done",
        "for a in b; do X; done",
        "case a in a) X;; esac",
        "[[ -n $(X) ]]",
        "cat <<< $(X)",
        "echo > $(X)",
        "a=$(X) ls",
        "ls() { X; }",
    ];

    #[test]
    fn every_part_must_be_allowed() {
        for command in [
            "ls -la *.rs",
            "ls && git status | cat",
            "echo \"$HOME $(ls)\" 2>&1",
            "cat <<'E'\n`x`\nE\n",
            "npm run test:unit",
        ] {
            assert!(allowed(command), "{command}");
        }
        for command in [
            "lsof",
            "./ls",
            "git stash",
            "A=1 ls",
            "PATH=.; ls",
            "$X",
            "ls (",
            "env touch x",
            "find . -exec rm {} +",
            "git $X",
            "",
            "cat <<'' ",
            "cat <<$'' ",
        ] {
            assert!(!allowed(command), "{command}");
        }
        for command in [
            "echo `touch x`",
            "echo \"$(ls # )\ntouch x\n)\"",
            "cat <<E\n`touch x`\nE\n",
            "cat <<E\n$(touch x)\nE\n",
            "echo @($(touch x))",
            "echo ${a[$(touch x)]}",
        ] {
            assert!(!allowed(command), "{command}");
        }
    }

    #[test]
    fn deny_rules_see_through_disguises() {
        for command in [
            "CI=1 git push",
            "git -C . push",
            "/usr/bin/git 'pu'sh",
            "g\\it push",
            "env A=1 timeout 5 git push",
            "bash -lc 'cd a && git push'",
            "sudo sh -c \"git push\"",
            "eval git push",
            "bash <<E\ngit push\nE\n",
            "find . -exec git push \\;",
            "rm -fr a",
            "rm a -r -f",
            "rm -rf *",
        ] {
            assert_eq!(denied(command), Some(true), "{command}");
        }
        for command in [
            "git $X",
            "$X push",
            "git {push,}",
            "echo git push | sh",
            "git push (",
            "eval \"$X\"",
            "rm -Rf a",
            "rm --recursive --force a",
            "uv run git push",
            "echo git push | bash -eo pipefail",
        ] {
            assert_eq!(denied(command), Some(false), "{command}");
        }
        for command in [
            "git commit -m push",
            "echo git push",
            "rm -r a",
            "git add *.rs",
            "sh build.sh",
            "[ -f a ]",
            "timeout 5 ls *",
            "git -C \"$PWD\" status",
            "cat <<E\n((((((((\nE\n",
        ] {
            assert_eq!(denied(command), None, "{command}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_nesting_hides_a_command(carriers in prop::collection::vec(prop::sample::select(CARRIERS), 1..4)) {
            let command = carriers.iter().fold("git push".to_owned(), |inner, carrier| carrier.replace('X', &format!(" {inner}")));
            prop_assert!(!allowed(&command));
            prop_assert!(denied(&command).is_some(), "{}", command);
            prop_assert!(carriers.len() > 1 || denied(&command) == Some(true), "{}", command);
        }
    }
}
