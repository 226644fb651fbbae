"""Changing selected lines with one request to the model."""

import pytest

from support import Hold, RpcError, call, http_error, stop, think

from .helpers import edit, every_wire, lines, read, says, shell, write


def fenced(text, fence="```"):
    return f"{fence}text\n{text}\n{fence}"


@pytest.fixture
def inline(project, session, model):
    """Starts an inline edit of lines 10 and 11 of a.txt, which the model answers with these replies."""
    project.write("a.txt", lines())

    def inline(*replies, **where):
        model.script(*replies)
        return session.send("Shout.", edit={"path": "a.txt", "startLine": 10, "endLine": 11} | where)

    return inline


SHOUT = fenced("TEN\nELEVEN")
SHOUTED = lines(l10="TEN", l11="ELEVEN")


@every_wire
@pytest.mark.parametrize(
    "reply", [SHOUT, edit("a.txt", "line 10\nline 11", "TEN\nELEVEN")], ids=["block", "call"]
)
def test_it_takes_one_request_and_the_chat_goes_on_from_it(project, session, model, inline, reply):
    session.ask("Before.")
    question = inline([think("Hm."), reply]).answer()
    assert question["inline"] and question["change"]["after"] == SHOUTED
    assert session.finish().reason == "done" and project.read("a.txt") == SHOUTED
    assert len(model.requests) == 2 and says(model.last.user, "Shout") and says(model.last.user, "line 11")
    session.ask("After.")
    project.run("After a restart.", "--continue")
    before, _, after, restarted = model.requests
    assert after.extends(before) and restarted.extends(after) and "ELEVEN" in after.text


@pytest.mark.parametrize("mode", ["edits", "off"])
@pytest.mark.parametrize("reply", [SHOUT, edit("a.txt", "line 10", "TEN")], ids=["block", "call"])
def test_it_is_reviewed_in_every_mode_and_the_model_later_hears(project, session, model, inline, mode, reply):
    session.request("configure", mode=mode)
    inline(reply).answer("deny", feedback="Too loud.")
    session.finish()
    assert project.read("a.txt") == lines() and len(model.requests) == 1
    session.ask("Why?")
    assert "Too loud." in model.last.text


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (f"Here you are:\n\n{fenced('TEN')}\n\nThat is louder.", "TEN\n"),
        (fenced("    indented\n\n\tmore"), "    indented\n\n\tmore\n"),
        (fenced("```sh\nls\n```", "````"), "```sh\nls\n```\n"),
        (fenced("TEN").replace("\n", "\r\n"), "TEN\n"),
        ("```\n```", ""),
        (f"{fenced('TEN')}\n\nUse it like this:\n\n{fenced('example')}", "TEN\n"),
        ("```sql\nTEN\n```\nThat is all.\n```\nexample\n```", "TEN\n"),
    ],
    ids=["with prose", "indented", "nested", "crlf", "empty", "then an example", "then a bare one"],
)
def test_the_block_replaces_exactly_the_selected_lines(inline, reply, text):
    assert inline(reply).question()["change"]["after"] == lines().replace("line 10\nline 11\n", text)


def test_line_endings_and_a_missing_last_newline_stay(project, inline):
    project.write("b.txt", "one\r\ntwo")
    inline(fenced("TWO\nTHREE"), path="b.txt", startLine=2, endLine=2).finish("allow")
    assert project.read("b.txt") == "one\r\nTWO\r\nTHREE"


@pytest.mark.parametrize("saved", [True, False], ids=["saved", "never saved"])
def test_an_empty_buffer_can_be_filled(project, editor, inline, saved):
    if saved:
        project.write("new.txt", "")
    buffer = editor.open("new.txt", "")
    turn = inline(fenced("first"), path="new.txt", startLine=1, endLine=1).finish("allow")
    assert buffer.text.strip() == "first", turn.said


@pytest.mark.parametrize(
    "reply",
    [
        "I cannot tell what you mean.",
        ["```\nTEN\nELE", stop("length")],
        "```\nTEN\nELE",
        fenced("line 10\nline 11"),
    ],
    ids=["prose", "cut off", "unclosed", "the same"],
)
def test_a_reply_without_a_whole_change_proposes_nothing_and_says_so(project, model, inline, reply):
    turn = inline(reply).finish()
    assert turn.notices + turn.errors and project.read("a.txt") == lines() and len(model.requests) == 1
    assert "cannot" not in reply or reply in turn.notices


@pytest.mark.parametrize(
    "reply", [shell("touch made"), write("made", "x"), read("a.txt")], ids=["command", "another file", "read"]
)
def test_other_calls_neither_act_unasked_nor_bring_a_second_request(project, session, model, inline, reply):
    session.request("configure", mode="off")
    turn = inline(reply).finish("deny")
    assert not project.exists("made") and len(model.requests) == 1
    assert turn.questions or turn.notices
    assert session.ask("After.").reason == "done"


def test_the_model_sees_the_unsaved_text_and_typing_meanwhile_stays(project, editor, session, model, inline):
    buffer = editor.open("a.txt")
    editor.type(buffer, "line 11", "unsaved")
    inline([hold := Hold(), SHOUT])
    hold.wait()
    editor.type(buffer, "line 1\n", "typed\nabove\n")
    hold.release()
    question = session.question()
    editor.type(buffer, "line 20", "below")
    session.answer("allow", question)
    session.finish()
    assert "unsaved" in model.last.user and project.read("a.txt") == lines()
    assert buffer.text == lines(l1="typed\nabove", l10="TEN", l11="ELEVEN", l20="below")


def test_typing_in_the_selection_meanwhile_keeps_both_the_typing_and_the_reply(editor, session, inline):
    buffer = editor.open("a.txt")
    inline([hold := Hold(), SHOUT])
    hold.wait()
    editor.type(buffer, "line 10", "mine")
    editor.request("agent/info")  # the server has had the typing before the reply
    hold.release()
    question = session.question()
    assert "ELEVEN" in question["change"]["after"] and question["inline"]
    assert editor.request("agent/reviewAll", ids=[question["id"]], accept=True) == {"left": [question["id"]]}
    assert buffer.text == lines(l10="mine")


def test_undo_takes_it_back(project, session, model, inline):
    session.ask("Before.")
    inline(SHOUT).finish("allow")
    session.ask("/undo")
    session.ask("After.")
    assert (
        project.read("a.txt") == lines() and "Shout" not in model.last.text and "Before." in model.last.user
    )


def test_a_later_edit_needs_no_fresh_read(project, session, model, inline):
    inline(SHOUT).finish("allow")
    model.script(edit("a.txt", "TEN\n", "X\n"))
    session.ask("Again.", answer="allow")
    assert project.read("a.txt") == lines(l10="X", l11="ELEVEN")


def test_its_words_are_not_a_command(project, session, model):
    project.write("a.txt", lines())
    for text in ["!touch made", "/reset"]:
        model.script(SHOUT)
        session.ask(text, answer="deny", edit={"path": "a.txt", "startLine": 1, "endLine": 1})
        assert text in model.last.user
    assert not project.exists("made")


def test_a_large_file_sends_only_the_neighbourhood(project, model, inline):
    project.write("big.txt", lines(50_000))
    inline(SHOUT, path="big.txt", startLine=30_000, endLine=30_001).finish("allow")
    assert "line 29999" in model.last.user and len(model.last.user) < 30_000
    assert project.read("big.txt") == lines(50_000, l30000="TEN", l30001="ELEVEN")


def test_a_selection_too_long_to_show_is_not_replaced_unseen(project, session, model, inline):
    project.write("big.txt", lines(50_000))
    try:
        turn = inline(SHOUT, path="big.txt", startLine=1, endLine=50_000).finish("deny")
    except RpcError:
        return
    assert not turn.questions or "line 25000\n" in model.last.user


@pytest.mark.parametrize(
    "where",
    [
        {"path": "gone.txt"},
        {"path": "."},
        {"startLine": 0},
        {"startLine": 12},
        {"startLine": 98, "endLine": 99},
    ],
    ids=str,
)
def test_a_bad_place_is_refused_before_any_request(model, inline, where):
    try:
        said = inline(SHOUT, **where).finish().errors
    except RpcError as refusal:
        said = refusal.message
    assert says(said, "line|gone.txt|folder") and not model.requests


def test_the_neighbours_of_a_selection_in_a_secret_file_are_not_sent_unasked(project, model, inline):
    project.write(".env", "DEBUG=0\nTOKEN=hunter2\n")
    try:
        inline(fenced("DEBUG=1"), path=".env", startLine=1, endLine=1).finish("deny")
    except RpcError as refusal:
        assert "secret" in refusal.message
    assert not any("hunter2" in request.text for request in model.requests)


def test_it_is_refused_during_a_turn(session, model, inline):
    model.script(hold := Hold())
    session.send()
    hold.wait()
    with pytest.raises(RpcError, match=r"(?i)turn|running|working"):
        inline()


def test_a_message_sent_during_its_review_reaches_the_model_afterwards(session, model, inline):
    question = inline(SHOUT).question()
    session.steer("And then this.")
    session.answer("allow", question)
    session.wait("text_delta")
    assert says(model.last.user, "ELEVEN.*And then this")


@pytest.mark.parametrize("how", ["cancel", "failure"])
def test_after_an_unanswered_one_the_chat_goes_on_with_its_tools(project, session, model, inline, how):
    if how == "cancel":
        inline(["```\nTEN\n", hold := Hold()])
        hold.wait()
        session.request("cancel")
    else:
        inline(http_error(401))
    session.finish()
    model.script(call("list_dir"), "Listed.")
    assert session.ask("List.").text == "Listed." and project.read("a.txt") == lines()


def test_after_a_kill_it_is_dropped_and_the_chat_goes_on(project, editor, model, inline):
    inline(SHOUT).question()
    editor.kill()
    resumed = project.editor().resume()
    assert resumed.replay.prompts == ["Shout."] and not resumed.replay.questions
    assert resumed.ask("After.").text == "Done." and project.read("a.txt") == lines()


def test_the_files_own_lines_survive_whatever_they_look_like(project, inline):
    project.write("b.xml", "<a>\n<selection>\none\n</selection>\n</a>\n")
    reply = fenced("<a>\n<selection>\nONE\n</selection>\n</a>")
    inline(reply, path="b.xml", startLine=1, endLine=5).finish("allow")
    assert project.read("b.xml") == "<a>\n<selection>\nONE\n</selection>\n</a>\n"


def test_an_edit_meant_for_another_file_is_not_made_in_this_one(project, inline):
    project.write("b.txt", lines())
    turn = inline(edit("b.txt", "line 20", "TWENTY")).finish("deny")
    assert "a.txt" not in [question["change"]["path"] for question in turn.questions]
