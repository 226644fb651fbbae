"""Prompts: what goes in, what streams back, and how a turn ends."""

import pytest

from server.helpers import LINGER, PNG_BASE64, assert_ends, child_of, edit, linux_only, read, says, shell
from support import Hold, Raw, RpcError, http_error, stop, text, think

from .client import diffs, shown


def link(path):
    return {"type": "resource_link", "name": path.name, "uri": path.as_uri()}


def resource(uri, **contents):
    return {"type": "resource", "resource": {"uri": uri, **contents}}


def test_an_edit_a_refusal_a_cancel_and_a_reload(project, model, connect):
    path = project.write("a.txt", "one\ntwo\n")
    client = connect()
    session = client.session()

    model.script(read("a.txt"), ["Fixing it.", edit("a.txt", "one", "uno")], "Fixed.")
    question = session.send("Translate one.").question()
    assert diffs(question["toolCall"]) == [(str(path), "one\ntwo\n", "uno\ntwo\n")]
    assert project.read("a.txt") == "one\ntwo\n"
    session.answer("allow_once", question)
    turn = session.finish()
    assert (turn.stop, turn.statuses) == ("end_turn", ["completed", "completed"])
    assert project.read("a.txt") == "uno\ntwo\n"

    model.script(edit("a.txt", "two", "dos"), "Left alone.")
    turn = session.ask("Translate two.", choice="reject_once")
    assert (turn.stop, turn.statuses) == ("end_turn", ["failed"])
    assert project.read("a.txt") == "uno\ntwo\n" and says(model.last.result, "reject|refus")

    model.script(["Thinking aloud", Hold(), " and never sent"])
    session.send("Ramble.").wait("agent_message_chunk")
    assert session.cancel().finish().stop == "cancelled"

    def reload(client):
        loaded = client.load(session.id)
        assert loaded.replay.prompts == ["Translate one.", "Translate two.", "Ramble."]
        assert says(loaded.replay.text, "Fixing it.*Fixed.*Left alone.*Thinking aloud")
        assert loaded.replay.statuses == ["completed", "completed", "failed"]
        assert diffs(loaded.replay.calls[1]) == [(str(path), "one\ntwo\n", "uno\ntwo\n")]
        return loaded

    reload(client)
    assert client.close() == 0
    earlier = model.last
    assert reload(connect()).ask("Go on.").text == "Done."
    assert model.last.extends(earlier)


def test_text_and_thoughts_stream_and_the_prompt_is_not_echoed(session, model):
    model.script([think("Hmm."), "First 𝄞\u2028", hold := Hold(), text("line\n" * 50, size=3)])
    assert session.send().wait("agent_message_chunk")["content"]["text"] == "First 𝄞\u2028"
    hold.release()
    turn = session.finish()
    assert turn.text == "First 𝄞\u2028" + "line\n" * 50
    assert (turn.texts("agent_thought_chunk"), turn.prompts) == (["Hmm."], [])


def test_a_failed_turn_is_an_error_with_its_cause_and_the_session_goes_on(session, model):
    for _ in range(5):
        model.script(http_error(400, "no such model"))
        with pytest.raises(RpcError, match="no such model"):
            session.ask()
    assert session.ask().text == "Done."


def test_without_a_model_a_prompt_says_what_to_do(project, connect):
    project.configure(models=[])
    session = connect().session()
    with pytest.raises(RpcError, match=r"(?i)model"):
        session.ask()


def test_a_reply_that_is_cut_short_says_so(session, model):
    model.fallback = ["Half a", stop("length")]
    assert says(session.ask().text, "Half a.*limit")


def test_the_round_limit_asks_and_then_stops(project, model, connect):
    project.configure(max_rounds=2)
    model.fallback = lambda request: read(project.write(f"{request.number}.txt", "x"))
    assert connect().session().ask(choice="reject_once").stop == "max_turn_requests"


def test_a_retry_does_not_run_into_the_text_that_it_replaces(session, model):
    def broken(request):
        whole = model.spell([text(["Half a sent", "ence"])], request)
        return Raw(whole[: next(n for n, e in enumerate(whole) if "Half" in e) + 1])

    model.script(broken, "A whole one.")
    assert says(session.ask().text, r"(^|\n)A whole one\.$")


def test_a_cancel_straight_after_the_prompt_is_not_lost(session, model):
    model.fallback = [Hold(), "Too late."]
    for _ in range(10):
        assert session.send().cancel().finish().stop == "cancelled"


def test_a_cancel_with_no_turn_does_nothing(session):
    assert session.cancel().ask().stop == "end_turn"


@linux_only
def test_a_cancel_ends_the_command_and_its_call(project, model, session):
    model.script(shell(LINGER))
    session.send().answer()
    pid = child_of(project)
    turn = session.cancel().finish()
    assert (turn.stop, turn.statuses) == ("cancelled", ["failed"])
    assert_ends(pid)


def test_a_prompt_straight_after_a_cancel_gets_its_own_turn(session, model):
    for _ in range(5):
        model.script(["Slow", Hold()], "Quick.")
        session.send().wait("agent_message_chunk")
        first = session.pending
        turn = session.cancel().ask("Instead, this.")
        assert (first.result()["stopReason"], turn.stop, turn.text) == ("cancelled", "end_turn", "Quick.")


def test_a_prompt_during_a_turn_steers_it(client, session, model):
    model.script(["Working.", hold := Hold()], "Steered.")
    session.send().wait("agent_message_chunk")
    second = session.prompt("Use tabs.")
    client.sessions()
    hold.release()
    assert "Steered." in session.finish().text and "Use tabs." in model.last.user
    assert second.result()["stopReason"] == "end_turn"


def test_a_shell_line_runs_unasked(session):
    turn = session.ask("!echo $((6 * 7))")
    assert turn.statuses == ["completed"] and "42" in shown(turn.calls[0])


@pytest.mark.parametrize(
    "image",
    [
        {"type": "image", "mimeType": "image/png", "data": PNG_BASE64},
        resource("file:///dot.png", mimeType="image/png", blob=PNG_BASE64),
    ],
    ids=["block", "resource"],
)
def test_an_image_reaches_the_model(session, model, image):
    session.ask("What is this?", image)
    assert PNG_BASE64 in model.last.all("image")[0]


def test_a_link_to_a_file_attaches_its_unsaved_text(project, model, client, session):
    path = project.write("my notes é.txt", "saved\n")
    client.show(path, "still typing\n")
    session.ask("Read", link(path), ", please.")
    assert "still typing" in model.last.user


def test_links_to_a_folder_a_page_and_a_file_named_like_a_mention(project, model, session):
    project.write("src/inner.txt", "")
    page = {"type": "resource_link", "name": "docs", "uri": f"{model.origin}/docs"}
    session.ask(link(project.root / "src"), page, link(project.write("diff", "a plain file")))
    for part in ["inner.txt", page["uri"], "a plain file"]:
        assert part in model.last.user
    assert not [path for path, _ in model.gets if path == "/docs"]


def test_a_link_to_some_lines_attaches_those(project, model, session):
    path = project.write("a.txt", "first\nsecond\nthird\nfourth\n")
    session.ask("See", link(path) | {"uri": f"{path.as_uri()}#L2:3"})
    assert "second" in model.last.user and "fourth" not in model.last.user


def test_an_embedded_selection_is_attached_and_never_parsed(project, model, session):
    path = project.write("a.txt", "one\n!touch ran @b.txt\n")
    project.write("b.txt", "not asked for")
    session.ask(resource(f"{path.as_uri()}#L2:2", text="!touch ran @b.txt\n"), "Explain.")
    assert says(model.last.user, r"a\.txt.*!touch ran")
    assert "not asked for" not in model.last.user and not project.exists("ran")


def test_an_embedded_page_keeps_its_address(model, session):
    session.ask("Summarise", resource(f"{model.origin}/guide", text="The page's words."))
    assert "The page's words." in model.last.user and "/guide" in model.last.user


def test_an_embedded_file_keeps_its_place_in_the_sentence(project, model, session):
    old, new = (resource((project.root / name).as_uri(), text="text") for name in ("old.txt", "new.txt"))
    session.ask("Copy from ", old, " into ", new, ", please.")
    assert says(model.last.user, r"Copy from .*old\.txt.* into .*new\.txt.*please")


def test_text_blocks_do_not_run_together(model, session):
    session.ask("Rename the function", "Context from the editor")
    assert "functionContext" not in model.last.user
