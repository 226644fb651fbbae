//! The words that differ within a hunk.

use std::ops::Range;

use margent_protocol::{Side, Words};

use crate::diff::{self, Hunk};

/// Nobody reads a longer hunk word by word, and its diff would cost the square of its size.
const MAX_HUNK_BYTES: usize = 4 << 10;
const MAX_TOTAL_BYTES: usize = 512 << 10;

struct Token<'a> {
    text: &'a str,
    line: usize,
    start: usize,
}

pub fn changed<'a>(before: &str, after: &str, hunks: impl Iterator<Item = &'a Hunk>) -> Vec<Words> {
    let (old, new, mut total) = (diff::lines(before), diff::lines(after), 0);
    let bytes = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    let worthwhile = hunks.filter(|hunk| {
        let size = bytes(&old[hunk.old.clone()]) + bytes(&new[hunk.new.clone()]);
        total += if size <= MAX_HUNK_BYTES { size } else { 0 };
        !hunk.old.is_empty() && !hunk.new.is_empty() && size <= MAX_HUNK_BYTES && total <= MAX_TOTAL_BYTES
    });
    worthwhile.flat_map(|hunk| compare(&tokens(&old, &hunk.old), &tokens(&new, &hunk.new))).collect()
}

/// Each run of letters and digits, and each other character.
fn tokens<'a>(lines: &[&'a str], wanted: &Range<usize>) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    for line in wanted.clone() {
        let (text, mut start) = (lines[line].trim_end_matches('\n'), 0);
        while let Some(first) = text[start..].chars().next() {
            let rest = &text[start..];
            let length =
                rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()).max(first.len_utf8());
            tokens.push(Token { text: &rest[..length], line, start });
            start += length;
        }
    }
    tokens
}

fn compare(old: &[Token], new: &[Token]) -> Vec<Words> {
    let [old_texts, new_texts] =
        [old, new].map(|side| side.iter().map(|token| token.text).collect::<Vec<_>>());
    let different = diff::between(&old_texts, &new_texts);
    let weight = |texts: &[&str]| texts.iter().map(|text| text.trim().len()).sum::<usize>();
    let shared =
        weight(&old_texts) - different.iter().map(|hunk| weight(&old_texts[hunk.old.clone()])).sum::<usize>();
    // In lines that were rewritten, highlights would only pick out the chance likenesses.
    if shared * 4 < weight(&old_texts).min(weight(&new_texts)) {
        return Vec::new();
    }
    let removed = different.iter().flat_map(|hunk| &old[hunk.old.clone()]).map(|token| (Side::Before, token));
    let added = different.iter().flat_map(|hunk| &new[hunk.new.clone()]).map(|token| (Side::After, token));
    let mut words: Vec<Words> = Vec::new();
    for (side, &Token { text, line, start }) in removed.chain(added) {
        match words.last_mut() {
            Some(last) if (last.side, last.line, last.end) == (side, line, start) => last.end += text.len(),
            _ => words.push(Words { side, line, start, end: start + text.len() }),
        }
    }
    words
}

#[test]
fn only_alike_lines_get_highlights() {
    let marked = |before: &'static str, after: &'static str| -> Vec<&str> {
        let text = |words: Words| {
            &diff::lines(if words.side == Side::Before { before } else { after })[words.line]
                [words.start..words.end]
        };
        changed(before, after, diff::hunks(before, after).iter()).into_iter().map(text).collect()
    };
    assert_eq!(marked("x\nlet é = old_name(1);\n", "x\nlet é = new_name(1, 2);\n"), ["old", "new", ", 2"]);
    assert!(marked("one thing\n", "quite another\n").is_empty());
}
