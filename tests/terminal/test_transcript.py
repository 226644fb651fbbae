"""What the chat shows of replies and calls."""

import pytest

from server.helpers import edit, entry, lines, read, shell
from support import Hold, call, http_error, sse, text, think, usage
from support.replies import Raw

REPLY = """\
# A heading

Some **heavy**, *slanted*, ~~struck~~ and `inline` words, and a [link](https://example.invalid/page).

1. first
   - nested
2. second

> quoted

| name | size |
|---|---|
| 日本語 | 77 |
| b | 3 |

```rust
fn main() { let answer = "forty-two"; }
```

The end.
"""


def test_markdown_is_styled_and_loses_its_marks(chat, model):
    model.script(REPLY)
    chat.ask(until="The end.")
    assert chat.style("A heading").bold and chat.style("heavy").bold and not chat.style("Some").bold
    assert chat.style("slanted").italics and chat.style("struck").strikethrough
    assert chat.style("inline").fg != chat.style("Some").fg
    assert chat.style("link").underscore and "https://example.invalid/page" in chat.text
    assert not any(mark in chat.text for mark in ("#", "*", "~", "```", "|", "]("))
    chat.see("1. first", "• nested", "2. second", "▎ quoted")
    assert chat.find("size")[0] == chat.find("77")[0]


def test_code_is_coloured_by_its_language(chat, model):
    model.script('```python\nreturn "words", 42, other\n```\n\n```nosuch\nwhile "plain"\n```\n\nDone.')
    chat.ask()
    assert len({chat.style(part).fg for part in ("return", "words", "42", "other")}) == 4
    assert chat.style("while").fg == chat.style("plain").fg


@pytest.mark.parametrize("size", [1, 7])
def test_a_reply_looks_the_same_however_it_arrives(start, model, size):
    model.script(REPLY, text(REPLY, size, delay=0.001))
    whole, pieces = start(), start()
    for chat in (whole, pieces):
        chat.ask(until="The end.")
    assert [pieces.cells(row) for row in range(27)] == [whole.cells(row) for row in range(27)]


def test_a_reply_shows_while_it_is_written(chat, model):
    hold = Hold()
    model.script(["```python\ndef half(", hold, "x): pass\n```\nDone."])
    chat.send()
    assert chat.style("def").fg != "default"
    chat.see_footer("writing")
    hold.release()
    chat.idle("def half(x): pass")
    assert "writing" not in chat.footer


def test_a_retried_reply_shows_once(chat, model):
    model.script(Raw(sse({"choices": [{"delta": {"content": "Lost one.\n\nLost two.\n\nLost"}}]})))
    chat.ask()
    assert len(model.requests) == 2 and "Lost" not in chat.text


def test_a_failure_shows_in_red_and_the_chat_goes_on(chat, model):
    model.script(http_error(400, "no such widget"))
    chat.ask(until="no such widget")
    failure = chat.style("no such widget")
    chat.ask()
    assert failure.fg in ("red", "cd0000")


def test_calls_are_coloured_by_how_they_went(chat, project, model):
    project.write("a.txt", "one\n")
    model.script(read("a.txt"), read("missing.txt"), shell("true"))
    chat.send()
    waiting = chat.style("○ Run true")
    chat.answer("n")
    chat.idle("Done.")
    calls = [waiting, *map(chat.style, ("● Read a.txt", "✗ Read missing.txt", "⊘ Run true"))]
    assert len({cell.fg for cell in calls}) == 4


def test_detail_opens_with_a_key_or_a_click(chat, project, model):
    project.write("a.txt", "the contents\n")
    model.script([think("a private thought"), read("a.txt")])
    chat.ask()
    assert "private thought" not in chat.text and "the contents" not in chat.text
    chat.press("ctrl+o")
    chat.see("a private thought", "the contents")
    chat.press("ctrl+o")
    chat.gone("the contents")
    chat.mouse(0, chat.find("Read a.txt")[1])
    chat.see("the contents")
    assert "private thought" not in chat.text


def test_a_commands_output_shows_while_it_runs(start, model):
    model.script(shell("echo early$((1+1)); until [ -e go ]; do sleep 0.02; done"))
    chat = start("--mode", "off")
    chat.send()
    chat.see("early2", "○ Run")
    chat.press("esc")
    chat.idle("early2")


def test_a_progress_bar_shows_its_last_state(chat):
    chat.ask(r"!printf '%s%%\r' 10 50; echo $((99+1))%", until="100%")
    assert "50%" not in chat.text


def test_an_edit_that_asks_nothing_still_shows_its_diff(start, project, model):
    project.write("a.txt", lines(5))
    model.script(edit("a.txt", "line 3", "three"))
    chat = start("--mode", "edits")
    chat.ask()
    assert len({chat.style(row).fg for row in ("-line 3", "+three", "Done.")}) == 3


def test_the_task_list_stands_until_all_is_done(chat, model):
    def tasks(status):
        return call("todo", tasks=[{"text": "Look", "status": "done"}, {"text": "Mend", "status": status}])

    model.script(tasks("active"), "Half.", tasks("done"))
    chat.ask(until="Half.")
    chat.see("[x] Look", "[>] Mend")
    chat.ask()
    assert "] Mend" not in chat.text


def test_the_footer_has_the_model_the_mode_the_context_and_the_cost(start, project, model):
    project.configure(
        models=[entry(model, "pricey", context_tokens=1_000_000, price={"input": 2, "output": 10})]
    )
    model.script(["Done.", usage(250_000, 0)])
    chat = start("--mode", "edits")
    chat.ask()
    chat.see_footer(r"pricey .*edits .*25%.*\$0\.50")


def test_scrolling_back_holds_still_while_the_reply_grows(chat, model):
    hold = Hold()
    model.script([lines(100), hold, "\nDone."])
    chat.send()
    chat.see("line 100")
    chat.press("pgup")
    chat.see("more below")
    before = chat.rows[:20]
    hold.release()
    chat.idle()
    assert chat.rows[:20] == before and "Done." not in chat.text
    chat.mouse(64, 5)
    chat.wait(lambda: chat.rows[3:20] == before[:17])
    chat.press("pgdn", "pgdn")
    chat.see("Done.")
    assert "more below" not in chat.text
