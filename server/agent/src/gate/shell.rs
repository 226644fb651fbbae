//! Everything that a command line would run, read and write, as far as parsing can tell.

use brush_parser::ast::{
    self, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, IoRedirect,
};
use brush_parser::word::{self, Parameter, ParameterExpr, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

/// The parser backtracks, so it is not given a long or deeply nested line.
const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 6;
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);

const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "fish"];
/// These take shell code as an argument.
const EVALUATORS: &[&str] = &["eval", "trap", "alias", "watch", "su", "script", "parallel"];
/// These run the command that some of their arguments spell.
const WRAPPERS: &[&str] = &[
    "env", "sudo", "doas", "command", "builtin", "exec", "nohup", "nice", "ionice", "time", "timeout",
    "xargs", "stdbuf", "setsid", "busybox", "flock", "chroot", "unshare", "strace", "taskset",
];

/// A word's value, or `None` if it is only known when the command runs.
pub type Word = Option<String>;

#[derive(Default)]
pub struct Script {
    /// Every simple command, those in substitutions too.
    pub commands: Vec<Vec<Word>>,
    /// What wrappers and shells among them might run in turn.
    pub inner: Vec<Vec<Word>>,
    /// Every word as it was written.
    pub spelt: Vec<String>,
    /// The whole line, if any of it did not parse: the parser may have misplaced where that part ends.
    pub unparsed: Option<String>,
    failed: bool,
    pub writes: Vec<Word>,
    pub reads: Vec<Word>,
    /// It sets variables or defines functions, so its commands may not mean what they say.
    pub indirect: bool,
    /// It runs code that is only known when it runs.
    pub unclear: bool,
    depth: usize,
}

pub fn program(words: &[Word]) -> Option<&str> {
    words.first()?.as_deref()?.rsplit('/').next()
}

/// Whether this command's job is to run another.
pub fn wraps(words: &[Word]) -> bool {
    let executes = |word: &Word| {
        word.as_deref().is_none_or(|word| ["-exec", "-execdir", "-ok", "-okdir"].contains(&word))
    };
    program(words).is_some_and(|name| {
        [SHELLS, EVALUATORS, WRAPPERS].concat().contains(&name)
            || name == "find" && words.iter().any(executes)
    })
}

/// Arithmetic costs the most to backtrack over, so each counts even if it seems to be closed.
fn is_shallow(text: &str) -> bool {
    let mut closers = Vec::new();
    text.bytes().all(|byte| {
        match byte {
            b'(' => closers.push(b')'),
            b'{' => closers.push(b'}'),
            _ => _ = closers.pop_if(|closer| *closer == byte),
        }
        closers.len() <= MAX_DEPTH
    }) && text.matches("$((").count() < MAX_DEPTH
}

/// The parser loops for ever on a here-document whose tag is empty, however that is spelt.
fn here_tags_are_words(text: &str) -> bool {
    let text = text.replace("\\\n", "");
    text.match_indices("<<").filter(|(at, _)| !text[..*at].ends_with('<')).all(|(at, _)| {
        let after = text[at..].trim_start_matches('<');
        let tag = after
            .trim_start_matches('-')
            .trim_start_matches([' ', '\t'])
            .trim_start_matches(['\'', '"', '\\']);
        let is_here_string = text.len() - at - after.len() == 3;
        is_here_string || tag.starts_with(|c: char| c.is_alphanumeric() || c == '_')
    })
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut script = Self::default();
        script.source(text);
        script.unparsed = script.failed.then(|| text.to_owned());
        script
    }

    /// Quotes can hide nesting from the check on depth, so the parser also has a deadline.
    pub async fn parse_in_time(text: &str) -> Self {
        let own = text.to_owned();
        let parsed =
            tokio::time::timeout(PATIENCE, tokio::task::spawn_blocking(move || Self::parse(&own))).await;
        parsed.ok().and_then(Result::ok).unwrap_or_else(|| Self {
            unparsed: Some(text.into()),
            unclear: true,
            ..Self::default()
        })
    }

    pub fn changes_folder(&self) -> bool {
        self.commands
            .iter()
            .chain(&self.inner)
            .any(|words| matches!(program(words), Some("cd" | "pushd" | "popd")))
    }

    fn source(&mut self, text: &str) {
        let tractable = text.len() <= MAX_BYTES
            && self.depth <= MAX_DEPTH
            && is_shallow(text)
            && here_tags_are_words(text);
        let parse = || {
            std::panic::catch_unwind(|| {
                Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program().ok()
            })
        };
        let Some(program) = tractable.then(parse).and_then(Result::ok).flatten() else {
            return self.failed = true;
        };
        self.depth += 1;
        program.complete_commands.iter().for_each(|list| self.list(list));
        self.depth -= 1;
    }

    fn list(&mut self, list: &ast::CompoundList) {
        for (_, pipeline) in list.0.iter().flat_map(|item| item.0.iter()) {
            pipeline.seq.iter().for_each(|command| self.command(command));
        }
    }

    fn command(&mut self, command: &Command) {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound);
                redirects
            }
            Command::Function(function) => {
                self.indirect = true;
                self.compound(&function.body.0);
                &function.body.1
            }
            Command::ExtendedTest(test, redirects) => {
                self.expansions(&test.to_string());
                redirects
            }
        };
        redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
    }

    fn compound(&mut self, compound: &Compound) {
        let lists: Vec<&ast::CompoundList> = match compound {
            Compound::BraceGroup(group) => vec![&group.list],
            Compound::Subshell(subshell) => vec![&subshell.list],
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => vec![&clause.0, &clause.1.list],
            Compound::IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).collect()
            }
            Compound::ForClause(clause) => {
                self.indirect = true;
                clause.values.iter().flatten().for_each(|value| _ = self.word(value));
                vec![&clause.body.list]
            }
            Compound::CaseClause(clause) => {
                clause
                    .cases
                    .iter()
                    .flat_map(|case| &case.patterns)
                    .chain([&clause.value])
                    .for_each(|word| _ = self.word(word));
                clause.cases.iter().flat_map(|case| &case.cmd).collect()
            }
            Compound::Arithmetic(arithmetic) => return self.expansions(&arithmetic.expr.value),
            Compound::ArithmeticForClause(clause) => {
                [&clause.initializer, &clause.condition, &clause.updater]
                    .into_iter()
                    .flatten()
                    .for_each(|part| self.expansions(&part.value));
                vec![&clause.body.list]
            }
            Compound::Coprocess(coprocess) => return self.command(&coprocess.body),
        };
        lists.into_iter().for_each(|list| self.list(list));
    }

    fn simple(&mut self, command: &ast::SimpleCommand) {
        let mut words = Vec::new();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.indirect |= self.item(item).is_some();
        }
        words.extend(command.word_or_name.iter().map(|name| self.word(name)));
        let suffix = || command.suffix.iter().flat_map(|suffix| &suffix.0);
        words.extend(suffix().filter_map(|item| self.item(item)));
        if wraps(&words) {
            // Which argument starts the inner command depends on the wrapper, so any might.
            for start in 0..words.len().min(32) {
                let is_name = |word: &String| {
                    word.starts_with(char::is_alphabetic)
                        && !word.contains('=')
                        && !wraps(&[Some(word.clone())])
                };
                // A computed word after the inner command's name is an argument of it.
                let is_argument =
                    words[start].is_none() && words[..start].iter().skip(1).flatten().any(is_name);
                self.inner.extend((start > 0 && !is_argument).then(|| words[start..].to_vec()));
                self.code_in(&words[start..]);
            }
            let runs_shell = words.iter().flatten().any(|word| SHELLS.contains(&word.as_str()));
            for item in suffix().filter(|_| runs_shell) {
                if let Item::IoRedirect(IoRedirect::HereDocument(_, document)) = item {
                    self.nested(&document.doc.value);
                }
            }
        }
        self.indirect |= matches!(
            program(&words),
            Some("export" | "declare" | "typeset" | "local" | "read" | "source" | "." | "let")
        ) || program(&words) == Some("printf")
            && words.get(1).is_some_and(|word| word.as_deref().is_none_or(|word| word.starts_with("-v")));
        self.commands.extend(Some(words).filter(|words| !words.is_empty()));
    }

    /// Follows the shell code that a command takes as arguments.
    fn code_in(&mut self, words: &[Word]) {
        let (Some(name), arguments) = (program(words), &words[1..]) else { return };
        let has_flag = |letter| {
            arguments
                .iter()
                .flatten()
                .any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains(letter))
        };
        let is_shell = SHELLS.contains(&name);
        let operands =
            || arguments.iter().filter(|word| word.as_deref().is_none_or(|word| !word.starts_with('-')));
        if is_shell && has_flag('c')
            || EVALUATORS.contains(&name)
            || name == "env" && has_flag('S')
            || name == "flock" && has_flag('c')
        {
            self.unclear |= arguments.contains(&None);
            operands().flatten().for_each(|code| {
                self.nested(code.split_once('=').filter(|_| name == "alias").map_or(code, |(_, code)| code))
            });
            if name == "eval" {
                self.nested(&arguments.iter().flatten().cloned().collect::<Vec<_>>().join(" "));
            }
        } else if is_shell {
            // With no script named, it runs whatever arrives on its input.
            self.unclear |=
                operands().nth(usize::from(has_flag('o'))).is_none_or(Option::is_none) || has_flag('s');
        }
    }

    fn nested(&mut self, code: &str) {
        let mut script = Self { depth: self.depth + 1, ..Self::default() };
        script.source(code);
        self.inner.extend(script.commands.into_iter().chain(script.inner));
        self.writes.extend(script.writes);
        self.reads.extend(script.reads);
        self.failed |= script.failed;
        self.spelt.extend(script.spelt);
        self.unclear |= script.unclear;
    }

    /// The word that an item adds to its command, if any.
    fn item(&mut self, item: &Item) -> Option<Word> {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect),
            Item::Word(word) | Item::AssignmentWord(_, word) => return Some(self.word(word)),
            Item::ProcessSubstitution(_, subshell) => {
                self.list(&subshell.list);
                return Some(None);
            }
        }
        None
    }

    fn redirect(&mut self, redirect: &IoRedirect) {
        use ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target};
        let (target, writes) = match redirect {
            IoRedirect::File(_, _, Target::Fd(_)) => return,
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => {
                return self.list(&subshell.list);
            }
            IoRedirect::File(_, _, Target::Duplicate(word))
                if word.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') =>
            {
                return;
            }
            IoRedirect::File(_, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                (word, !matches!(kind, Kind::Read))
            }
            IoRedirect::OutputAndError(word, _) => (word, true),
            IoRedirect::HereString(_, word) => return drop(self.word(word)),
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                return drop(self.pieces(
                    word::parse_heredoc(&document.doc.value, &ParserOptions::default()).ok(),
                    &document.doc.value,
                    true,
                ));
            }
            IoRedirect::HereDocument(..) => return,
        };
        let target = self.word(target);
        if writes { &mut self.writes } else { &mut self.reads }.push(target);
    }

    fn word(&mut self, word: &ast::Word) -> Word {
        self.spelt.push(word.value.clone());
        self.pieces(word::parse(&word.value, &ParserOptions::default()).ok(), &word.value, false)
    }

    /// Arithmetic and `${x:-…}` can assign, and can hold substitutions of their own.
    fn expansions(&mut self, text: &str) {
        self.indirect = true;
        self.pieces(word::parse_heredoc(text, &ParserOptions::default()).ok(), text, true);
    }

    fn pieces(&mut self, pieces: Option<Vec<WordPieceWithSource>>, source: &str, quoted: bool) -> Word {
        self.failed |= pieces.is_none();
        let values: Vec<Word> = pieces?.into_iter().map(|piece| self.piece(piece, source, quoted)).collect();
        values.into_iter().collect()
    }

    fn piece(
        &mut self,
        WordPieceWithSource { piece, start_index, end_index }: WordPieceWithSource,
        source: &str,
        quoted: bool,
    ) -> Word {
        match piece {
            WordPiece::Text(text)
                if quoted || source == "[" || source == "{}" || !text.contains(['*', '?', '[', '{', '(']) =>
            {
                return Some(text);
            }
            // A pattern such as `@(…)` hides its inside from the parser.
            WordPiece::Text(text) => {
                self.unclear |= text.contains(['$', '`']) || text.contains("<(") || text.contains(">(")
            }
            WordPiece::SingleQuotedText(text) => return Some(text),
            WordPiece::EscapeSequence(text) => return Some(text[1..].replace('\n', "")),
            WordPiece::DoubleQuotedSequence(pieces) | WordPiece::GettextDoubleQuotedSequence(pieces) => {
                return self.pieces(Some(pieces), source, true);
            }
            WordPiece::TildeExpansion(word::TildeExpr::Home) => {
                return std::env::home_dir().map(|home| home.to_string_lossy().into_owned());
            }
            WordPiece::CommandSubstitution(code) => {
                // The parser takes a `)` in a comment for the end, which bash does not.
                self.failed |= code.rsplit('\n').next().is_some_and(|last| last.contains('#'));
                self.source(&code);
            }
            WordPiece::BackquotedCommandSubstitution(code) => {
                // Backslashes in backticks are undone once before the code is read.
                self.unclear |= source.contains('\\');
                self.source(&code);
            }
            WordPiece::ArithmeticExpression(expression) => self.expansions(&expression.value),
            WordPiece::ParameterExpansion(ParameterExpr::Parameter {
                parameter: Parameter::Named(_) | Parameter::Positional(_) | Parameter::Special(_),
                indirect: false,
            }) => {}
            WordPiece::ParameterExpansion(_) => match source.get(start_index + 1..end_index) {
                Some(inside) => self.expansions(inside),
                None => self.unclear = true,
            },
            WordPiece::AnsiCQuotedText(_) | WordPiece::TildeExpansion(_) => {}
        }
        None
    }
}
