"""A change shown while the model writes it, and the words that differ in a review."""

import pytest

from support import Hold, call, pause

from .helpers import edit, every_wire, lines, read, transcript, write


@pytest.fixture
def preview(session, model):
    """Starts a turn whose call stops before `marker`, and gives the first preview that has `shown`."""
    hold = Hold()

    def preview(step, marker, shown):
        model.script(step.stopping({marker: hold}))
        return session.send().wait("change_preview", lambda preview: shown in preview["diff"])

    preview.release = hold.release
    return preview


@every_wire
def test_a_new_file_shows_before_it_is_whole_and_is_never_replayed(project, session, preview):
    shown = preview(write("a.txt", 'say "é"\n\tsecond\nthird\n'), "third", "second")
    assert '+say "é"\n+\tsecond' in shown["diff"] and "a.txt" in shown["summary"]
    assert not project.exists("a.txt") and not session.turn.questions
    preview.release()
    turn = session.finish("allow")
    types = [event["type"] for event in turn]
    assert "change_preview" not in types[types.index("tool_use_end") :]
    assert len({event["itemId"] for event in turn if event["data"].get("id") == shown["id"]}) == 1
    assert not transcript(project.editor()).of("change_preview")


def test_an_edit_shows_what_goes_and_what_comes(project, preview):
    project.write("a.txt", lines())
    diff = preview(edit("a.txt", "line 3\n", "first\nsecond\nthird\n"), "third", "+second")["diff"]
    assert "-line 3\n+first\n" in diff


def test_an_anchored_edit_shows_the_lines_that_it_replaces(project, session, model, preview):
    project.write("a.txt", lines())
    model.script(read("a.txt"))
    session.ask()
    edits = [{"from": model.last.anchor(3), "to": model.last.anchor(4), "text": "first\nsecond\nthird"}]
    diff = preview(call("edit_file", path="a.txt", edits=edits), "third", "+second")["diff"]
    assert "-line 3\n-line 4\n+first\n" in diff


def test_a_rewrite_does_not_show_the_unwritten_rest_as_deleted(project, preview):
    project.write("a.txt", lines())
    diff = preview(write("a.txt", lines(l3="THREE")), "line 9", "+THREE")["diff"]
    assert "-line 3\n" in diff and "-line 20" not in diff


def test_a_long_change_shows_its_end(preview):
    assert len(preview(write("a.txt", lines(500)), "line 400", "+line 399")["diff"].splitlines()) <= 61


@pytest.mark.parametrize("marker", ["n\\ud83d", "d83d", "\\ude00"], ids=["escape", "code", "pair"])
def test_a_cut_inside_an_escape_still_shows_the_rest(project, session, preview, marker):
    step = call("write_file", '{"path": "a.txt", "content": "first\\nsecond\\n\\ud83d\\ude00\\n"}')
    preview(step, marker, "+first")
    preview.release()
    session.finish("allow")
    assert project.read("a.txt") == "first\nsecond\n😀\n"


def test_a_cancel_during_a_preview_writes_nothing(project, session, preview):
    session.request("configure", mode="off")
    preview(write("a.txt", lines()), "line 9", "+line 8")
    session.request("cancel")
    assert session.finish().reason == "cancelled" and not project.exists("a.txt")


def test_previews_are_fewer_than_the_pieces(session, model):
    model.script(write("a.txt", lines(300)).stopping({f"line {n}\\n": pause(0) for n in range(1, 300)}))
    assert len(session.ask(answer="deny").of("change_preview")) < 100


def test_a_preview_hides_the_providers_key(project, preview):
    key = project.env["AGENT_API_KEY"]
    project.write("a.txt", f"key = {key}\nsecond\n")
    assert (
        key not in preview(write("a.txt", "key = none\nsecond\nthird\nfourth\n"), "fourth", "+third")["diff"]
    )


def marked(change, side):
    rows = change[side].encode().split(b"\n")
    words = [word for word in change["words"] if word["side"] == side]
    return [rows[word["line"]][word["start"] : word["end"]].decode() for word in words]


def test_a_review_marks_the_words_that_differ_in_undecided_hunks(project, editor, session, model):
    project.write("a.txt", lines(l3="é😀 let old = first(1);", l20="return the black cat"))
    model.script(write("a.txt", lines(l3="é😀 let new = first(1);", l20="return the white cat")))
    question = session.send().question()
    change = question["change"]
    assert (marked(change, "before"), marked(change, "after")) == (["old", "black"], ["new", "white"])
    step = {"id": question["id"], "revision": change["revision"], "action": "accept", "line": 2}
    assert marked(editor.request("agent/review", **step)["change"], "after") == ["white"]
