"""Themes, sizes, wide characters, and text that tries to drive the terminal."""

import re

import pytest

from server.helpers import edit, lines, read, shell, write
from support import Hold, call, http_error, text, think

COLOURFUL = '# Title\n\n`inline`\n\n```python\nreturn "words"\n```\n\nDone.'
PROSE = " ".join(f"word{n}" for n in range(60)) + " Done."
# A title, the clipboard, a reset, a mode, a query, the same as C1 controls, and a bell.
HOSTILE = "<\x1b]0;PWN\x07 \x1b]52;c;UFdO\x07 \x1bc \x1b[?7777h \x1b[5n \x9b7777m \x9d0;PWN\x9c \x0e\x08>"
OWN = re.compile(r"\x1b\[([\d;]*[HmJ]|\?(25|100[0236]|1015|1049|2004|2026)[hl]|[<>]1u)")


def colours(chat):
    """The colours that it has ever asked for, as their parameters."""
    found = re.findall(rb"(?<=[\[;])[34]8;(5;\d+|2;\d+;\d+;\d+)(?=[;m])", bytes(chat.output))
    return {colour.decode() for colour in found}


def backgrounds(chat):
    chat.update()
    return {cell.bg for row in range(chat.screen.lines) for cell in chat.cells(row)}


def assert_only_its_own_sequences(chat, bells=0):
    rest = OWN.sub("", bytes(chat.output).rpartition(b"\x1b[?2026l")[0].decode())
    assert re.findall(r"[\x00-\x1f\x7f-\x9f].{0,12}", rest.replace("\x07", "", bells)) == []
    assert b"7777m" not in b"".join(re.findall(rb"\x1b\[[\d;]*m", bytes(chat.output)))


def test_the_default_theme_uses_only_the_terminals_own_colours(chat, model):
    model.script(COLOURFUL)
    chat.ask()
    assert colours(chat) and colours(chat) <= {f"5;{index}" for index in range(16)}
    assert backgrounds(chat) == {"default"}


@pytest.mark.parametrize(
    ("theme", "background"), [("Dark", "16181d"), ("Darcula", "2b2b2b"), ("Pink", "261821")]
)
def test_a_theme_repaints_everything_and_is_remembered(start, project, model, theme, background):
    project.env["COLORTERM"] = "truecolor"
    model.script(COLOURFUL)
    chat = start()
    chat.ask()
    before = chat.style("return").fg
    chat.choose("Theme", theme)
    chat.wait(lambda: background in backgrounds(chat))
    assert "default" not in backgrounds(chat) and chat.style("return").fg != before
    assert background in backgrounds(start())
    chat.choose("Theme", "Terminal")
    chat.wait(lambda: backgrounds(chat) == {"default"})


def test_true_colour_is_only_used_where_it_is_claimed(chat):
    chat.choose("Theme", "Pink")
    chat.wait(lambda: "default" not in backgrounds(chat))
    assert all(colour.startswith("5;") for colour in colours(chat))


def test_no_color_wins_over_any_theme_and_a_diff_is_still_plain_to_read(start, project, model):
    project.env["NO_COLOR"] = "1"
    project.write("a.txt", lines(5))
    model.script([COLOURFUL, edit("a.txt", "line 3", "three")])
    chat = start()
    chat.choose("Theme", "Pink")
    chat.send()
    chat.armed("-line 3", "+three", "▌")
    assert not colours(chat) and backgrounds(chat) == {"default"}
    assert {cell.fg for row in range(30) for cell in chat.cells(row)} == {"default"}
    assert chat.style("Title").bold


def test_wide_characters_wrap_whole_and_the_cursor_follows_them(start, model):
    reply = "x" + "日本語のテキスト🎉" * 9
    model.script(text(reply + "\n\nDone.", 1))
    chat = start(columns=41)
    chat.type("日本é語")
    column, row = chat.find("日本é語")
    assert chat.cursor == (column + 7, row)
    chat.press("left", "backspace")
    chat.wait(lambda: chat.cursor == (column + 4, row))
    chat.ask("")
    chat.press("ctrl+l")
    chat.wait(lambda: reply in "".join(chat.rows))
    assert model.last.user.endswith("日本語")


def test_a_resize_wraps_the_transcript_and_the_draft_again(chat, model):
    model.script(PROSE)
    chat.ask()
    draft = " ".join(f"draft{n}" for n in range(20))
    chat.type(draft)
    chat.see("draft19")
    first = chat.rows
    for columns, rows in [(40, 30), (160, 20), (100, 30)]:
        chat.resize(columns, rows)
        chat.wait(lambda: chat.rows.count("─" * chat.screen.columns) == 1 and "ask" in chat.footer)
        chat.wait(lambda: all(whole in " ".join(chat.text.split()) for whole in (PROSE, draft)))
    assert chat.rows == first


def test_no_size_breaks_it(start, project, model):
    project.write("a.txt", lines())
    nested = "> " * 20 + "deep\n\n| a | b | c | d |\n|-|-|-|-|\n| 日本語 | x | y | z |\n\n"
    model.script([nested + COLOURFUL, write("a.txt", lines(l3="日本語" * 30, l20="x"))])
    chat = start()
    chat.send()
    chat.armed()
    for size in [(1, 1), (9, 4), (10, 5), (11, 6), (200, 5), (10, 60), (20, 8)]:
        chat.resize(*size)
        for keys in (["down", "pgdn", "pgup"], ["ctrl+k"], ["esc"], ["tab", "/"], ["backspace", "tab"]):
            drawn = len(chat.output)
            chat.press(*keys)
            chat.wait(lambda drawn=drawn: len(chat.output) > drawn)
    chat.resize(100, 30)
    chat.answer("y", "a.txt")
    chat.idle()
    assert "日本語" in project.read("a.txt")


def test_a_small_window_shows_the_hunk_that_the_keys_act_on(start, project, model):
    for name in "ab":
        project.write(name, lines())
    model.script([write(name, lines(l3="three", l20="twenty")) for name in "ab"])
    chat = start(columns=40, rows=16)
    chat.send()
    chat.answer("down", "-line 3", "+three")
    chat.see("-line 20", "+twenty")
    chat.press("?")
    chat.see("Accept hunk")


@pytest.mark.parametrize(
    "reply",
    [
        HOSTILE,
        text(HOSTILE, 1),
        f"```sh\n{HOSTILE}\n```\n\n| a |\n|-|\n| {HOSTILE} |\n\n[link](<{HOSTILE[1:-1]}>)",
        "&#27;]0;PWN&#7; &#x1b;[?7777h [a](&#27;c)",
        think(HOSTILE),
        read("hostile.txt"),
        read(HOSTILE),
        call("todo", tasks=[{"text": HOSTILE, "status": "active"}]),
        shell("cat hostile.txt; cat hostile.txt >&2"),
        write(HOSTILE, HOSTILE),
    ],
    ids=["text", "split", "markdown", "entities", "thought", "file", "path", "task", "output", "diff"],
)
def test_escape_sequences_from_a_model_or_a_command_stay_text(start, project, model, reply):
    project.write("hostile.txt", HOSTILE)
    hold = Hold()
    model.script([reply, "\n\nSo far.", hold])
    chat = start("--mode", "off", rows=50)
    chat.press("ctrl+o")
    chat.send()
    chat.see("So far.")
    hold.release()
    chat.idle()
    assert_only_its_own_sequences(chat)


@pytest.mark.parametrize(
    "asked",
    [
        shell(f"echo {HOSTILE}"),
        write(HOSTILE, HOSTILE),
        call("ask_user", question=HOSTILE, options=[HOSTILE, "b"]),
    ],
    ids=["command", "edit", "choice"],
)
def test_escape_sequences_in_a_question_stay_text(chat, model, asked):
    model.script(asked)
    chat.send()
    chat.armed()
    assert_only_its_own_sequences(chat, bells=1)


def test_escape_sequences_in_names_errors_and_pastes_stay_text(chat, project, model):
    project.write("file" + HOSTILE, "x")
    model.listed.append("odd" + HOSTILE)
    model.script(http_error(400, "refused" + HOSTILE))
    chat.paste("pasted" + HOSTILE)
    chat.ask("", until="refused")
    chat.type("@fil")
    chat.see("▸ @")
    chat.choose("Model")
    chat.see("scripted-mini", "odd")
    chat.paste("query" + HOSTILE)
    chat.see("query")
    assert_only_its_own_sequences(chat)
