"""New, list and load; modes, models, commands, plans and usage."""

from datetime import datetime

import pytest

from server.helpers import PNG_BASE64, entry, read, says, shell, write
from support import Hold, RpcError, call, http_error, usage, wait_for

from .client import diffs, shown

TASKS = [{"text": "Read", "status": "done"}, {"text": "Fix", "status": "active"}]


def current(holder):
    return {option["id"]: option["currentValue"] for option in holder["configOptions"]}


def commands(session):
    return {c["name"]: c for c in session.wait("available_commands_update")["availableCommands"]}


def test_the_list_is_newest_first_in_pages(project, client):
    assert client.sessions() == []
    editor = project.editor()
    for number in range(101):
        editor.session().ask(f"Question {number}")
    first = client.request("session/list", cwd=str(project.root))
    last = client.request("session/list", cwd=str(project.root), cursor=first["nextCursor"])
    listed = first["sessions"] + last["sessions"]
    assert [info["title"] for info in listed] == [f"Question {number}" for number in range(100, -1, -1)]
    assert not last.get("nextCursor") and listed[0]["cwd"] == str(project.root)
    assert datetime.fromisoformat(listed[0]["updatedAt"]).tzinfo


def test_a_session_gets_its_title(session):
    session.send("Why is the sky blue?").finish()
    assert session.wait("session_info_update")["title"] == "Why is the sky blue?"


def test_sessions_are_shared_with_the_editors(project, model, client):
    theirs = project.editor().session()
    theirs.ask("From Neovim.")
    ours = client.load(theirs.id)
    assert (ours.replay.prompts, ours.replay.text) == (["From Neovim."], "Done.")
    ours.ask("From Zed.")
    assert project.editor().resume(ours.id).replay.prompts == ["From Neovim.", "From Zed."]
    theirs.ask("Neovim again.")
    assert ours.ask("Zed again.").stop == "end_turn"
    assert says(model.last.user, "From Neovim.*From Zed.*Neovim again.*Zed again")


def test_a_session_that_is_busy_elsewhere_says_so(project, model, client):
    model.script([hold := Hold(), "Done."])
    theirs = project.editor().session().send()
    hold.wait()
    with pytest.raises(RpcError, match=r"(?i)another"):
        client.load(theirs.id).ask()


def test_a_long_session_is_replayed_whole(project, model, client):
    theirs, prompts = project.editor().session(), [f"Question {number}" for number in range(150)]
    model.strict = False
    for prompt in prompts:
        theirs.ask(prompt)
    replay = client.load(theirs.id).replay
    assert replay.prompts == prompts and replay.text.count("Done.") == 150


def test_a_replay_tells_messages_apart_and_names_attachments(model, client, session):
    model.script([hold := Hold(), "Never."])
    session.send("First.")
    hold.wait()
    session.cancel().finish()
    session.ask({"type": "image", "mimeType": "image/png", "data": PNG_BASE64})
    first, second = client.load(session.id).replay.of("user_message_chunk")[:2]
    assert first.get("messageId") != second.get("messageId")
    assert second["content"] != {"type": "text", "text": ""}


def test_a_session_with_no_messages_loads_in_the_process_that_made_it(client, session):
    assert client.load(session.id).ask().text == "Done."


def test_loading_during_a_turn_neither_repeats_nor_loses_text(model, client, session):
    model.script(["Before. ", hold := Hold(), "After."])
    session.send().wait("agent_message_chunk")
    loaded = client.load(session.id)
    hold.release()
    assert session.finish().stop == "end_turn" and loaded.turn.text == "Before. After."


@pytest.mark.parametrize("ending", ["close", "kill"])
def test_an_open_question_is_offered_again_in_a_new_process(project, model, connect, client, session, ending):
    model.script(write("a.txt", "new\n"))
    session.send().question()
    getattr(client, ending)()
    loaded = connect().load(session.id)
    question = loaded.question()
    assert diffs(question["toolCall"])[0][2] == "new\n" and not project.exists("a.txt")
    loaded.answer("allow_once", question)
    loaded.wait("tool_call_update", lambda update: update.get("status") == "completed")
    assert wait_for(lambda: project.exists("a.txt")) and loaded.ask().stop == "end_turn"


def test_a_prompt_instead_of_an_answer_after_a_crash_gets_its_turn(project, model, connect, client, session):
    model.script(write("a.txt", "new\n"))
    session.send().question()
    client.kill()
    loaded = connect().load(session.id)
    loaded.question()
    turn = loaded.ask("Never mind.")
    assert (turn.stop, project.exists("a.txt")) == ("end_turn", False) and "Done." in turn.text


def test_a_replay_has_shell_lines_failures_and_no_call_left_running(model, connect, client, session):
    session.ask("!echo $((6 * 7))")
    model.script(http_error(400, "no such model"), shell("echo started; sleep 60"))
    with pytest.raises(RpcError):
        session.ask("Fail.")
    session.send("Wait.").answer()
    session.wait("tool_call_update", lambda update: "started\n" in shown(update))
    client.kill()
    loaded = connect().load(session.id)
    assert "42" in shown(loaded.replay.calls[0]) and "no such model" in loaded.replay.text
    wait_for(lambda: loaded.turn.statuses == ["completed", "failed"])


def test_two_workspaces_run_side_by_side(project, model, client):
    project.write("a.txt", "here")
    project.write(project.outside / "a.txt", "there")
    here, there = client.session(), client.session(project.outside)
    model.script([hold := Hold(), read("a.txt")], read("a.txt"), "There.", "Here.")
    here.send()
    hold.wait()
    assert there.ask().text == "There." and "there" in model.last.result
    hold.release()
    assert here.finish().text == "Here." and "|here" in model.last.result
    assert [info["sessionId"] for info in client.sessions(project.outside)] == [there.id]
    with pytest.raises(RpcError):
        client.load(there.id)


def test_a_list_with_no_folder_covers_the_open_workspaces(project, connect):
    client = connect(cwd=project.home)
    session = client.session()
    session.ask()
    [info] = client.request("session/list")["sessions"]
    assert (info["sessionId"], info["cwd"]) == (session.id, str(project.root))


def test_a_folder_in_a_repository_shares_its_sessions(project, model, client):
    project.git("init")
    project.write("sub/a.txt", "")
    session = client.session(project.root / "sub")
    session.ask()
    assert [info["sessionId"] for info in client.sessions()] == [session.id]


def test_modes_change_from_either_side_and_stay_with_the_session(project, model, connect, session):
    modes = session.opened["modes"]
    assert modes["currentModeId"] == "ask" and len(modes["availableModes"]) == 5
    session.request("set_mode", modeId="edits")
    assert current(session.wait("config_option_update"))["mode"] == "edits"
    model.script(write("a.txt", "new\n"))
    assert session.ask().statuses == ["completed"]
    assert session.ask("/mode plan").of("current_mode_update")[-1]["currentModeId"] == "plan"
    model.script(shell("touch ran"))
    assert session.ask().statuses == ["failed"] and not project.exists("ran")
    assert current(session.request("set_config_option", configId="mode", value="off"))["mode"] == "off"
    assert connect().load(session.id).opened["modes"]["currentModeId"] == "off"


def test_models_and_effort_are_options(project, model, connect):
    project.configure(models=[entry(model, "big"), entry(model, "small")])
    session = connect().session()
    [option] = [option for option in session.opened["configOptions"] if option["category"] == "model"]
    assert (option["currentValue"], [o["value"] for o in option["options"]]) == ("big", ["big", "small"])
    session.request("set_config_option", configId="model", value="small")
    chosen = session.request("set_config_option", configId="effort", value="high")
    assert current(chosen) == {"mode": "ask", "model": "small", "effort": "high"}
    session.ask()
    assert (model.last.json["model"], model.last.json["reasoning_effort"]) == ("small", "high")
    assert current(session.ask("/model big").of("config_option_update")[-1])["model"] == "big"


def test_commands_are_offered_once_the_session_is_known(project, model, client):
    project.write(project.agent_home / "commands/greet.md", "Say hello to $ARGUMENTS.")
    session = client.session()
    offered = commands(session)
    assert not session.replay and {"undo", "compact", "greet"} <= offered.keys() and "new" not in offered
    session.ask("/greet Ada")
    assert "Say hello to Ada." in model.last.user


def test_commands_that_take_words_say_so(session):
    offered = commands(session)
    assert offered["rewind"].get("input") and not offered["undo"].get("input")


def test_every_command_offered_ends_its_turn(model, session):
    for name in commands(session):
        session.request("set_mode", modeId="plan" if name == "go" else "ask")
        model.script(write(f"{name}.txt", "new\n"))
        session.ask(choice="allow_once")
        if name == "redo":
            session.ask("/undo")
        assert session.ask(f"/{name}", choice="reject_once").stop == "end_turn", name


def test_help_and_the_commands_left_to_the_client_say_what_to_do(session):
    session.ask()
    assert "/undo" in session.ask("/help").text
    assert says(session.ask("/new").text, "editor")


def test_the_plan_is_sent_whole_and_again_on_load(model, connect, session):
    model.script(call("todo", tasks=TASKS))
    entries = session.ask().of("plan")[-1]["entries"]
    assert [(e["content"], e["status"]) for e in entries] == [("Read", "completed"), ("Fix", "in_progress")]
    assert connect().load(session.id).wait("plan")["entries"] == entries
    assert session.ask("/undo").of("plan")[-1]["entries"] == []


def test_usage_gives_the_context_and_the_cost(project, model, connect):
    project.configure(models=[entry(model, price={"input": 1, "output": 10})])
    project.env["AGENT_CONTEXT_TOKENS"] = "100000"
    model.script(["Done.", usage(20_000, 1000)])
    session = connect().session()
    update = session.ask().of("usage_update")[-1]
    assert (update["used"], update["size"]) == (21_000, 100_000)
    assert update["cost"] == {"amount": pytest.approx(0.03), "currency": "USD"}
    assert connect().load(session.id).wait("usage_update")["cost"] == update["cost"]
