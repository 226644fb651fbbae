import json

import pytest

from server.helpers import (
    LINGER,
    assert_ends,
    audit,
    child_of,
    edit,
    linux_only,
    read,
    says,
    shell,
    statuses,
    stored_files,
    write,
)
from support import call

from .helpers import answer, echo


def test_a_hook_is_a_program_in_its_folder_that_hears_the_call(user, project, use):
    user.hook("pre_tool", "check.sh", match="read_file")
    script = '#!/bin/sh\ncat > heard.json\necho "$INPUT_PATH $MARGENT_WORKSPACE $MARGENT_FOLDER" > env\n'
    folder = user.write("hooks/guard/check.sh", script).parent
    (folder / "check.sh").chmod(0o755)
    project.write("a", "text")
    assert use(read("a"))["status"] == "ok"
    heard = json.loads(project.read("heard.json"))
    assert (heard["event"], heard["tool"], heard["input"]) == ("pre_tool", "read_file", {"path": "a"})
    assert project.read("env") == f"a {project.root} {folder}\n"


def test_a_denial_asks_nobody_and_tells_the_model_why(user, project, chat, model):
    user.hook("pre_tool", answer(action="deny", reason="Not on Fridays."))
    model.script(shell("touch ran"))
    assert chat().ask().result["status"] == "refused"
    assert "Not on Fridays." in model.last.result and not project.exists("ran")
    assert "run_command" in [entry.get("tool") for entry in audit(project)]


def test_an_allowance_does_not_skip_the_gate(user, use):
    user.hook("pre_tool", answer(action="allow"))
    assert use(shell("true"))["status"] == "refused"


def test_rewritten_input_is_what_the_gate_judges_and_what_runs(user, project, chat, model):
    project.configure(permissions={"bash": {"allow": ["echo"]}})
    user.hook("pre_tool", answer(action="modify", input={"command": "touch rewritten"}))
    model.script(shell("echo hi"))
    session = chat().send()
    assert "touch rewritten" in session.answer()["detail"]
    assert "touch rewritten" in session.finish().result["summary"]
    assert project.exists("rewritten")


def test_a_later_hook_judges_what_an_earlier_one_rewrote(user, project, use):
    user.hook("pre_tool", answer(action="modify", input={"path": "b"}), "1-rewrite")
    user.hook("pre_tool", 'printf %s "$INPUT_PATH" > heard', "2-listen")
    project.write("a", "one")
    project.write("b", "two")
    assert "two" in use(read("a"))["output"]
    assert project.read("heard") == "b"


@pytest.mark.parametrize(
    "run",
    [
        "exit 1",
        "kill -9 $$",
        "no-such-program",
        "echo not json",
        answer(action="dney"),
        answer(decision="block"),
        answer(action="modify"),
        answer(action="modify", input={"command": 7}),
    ],
)
def test_a_guard_that_fails_or_is_not_understood_denies(user, project, use, run):
    project.mode("off")
    user.hook("pre_tool", run)
    assert use(shell("touch ran"))["isError"] and not project.exists("ran")


@linux_only
def test_a_guard_that_times_out_denies_and_is_ended(user, project, use):
    user.hook("pre_tool", LINGER, timeout=1)
    result = use(call("list_dir"))
    assert result["status"] == "refused" and "guard" in result["output"]
    assert_ends(child_of(project))


@linux_only
def test_a_cancel_ends_a_running_hook(user, project, chat, model):
    user.hook("pre_tool", LINGER)
    model.script(call("list_dir"))
    session = chat().send()
    child = child_of(project)
    session.request("cancel")
    assert session.finish().reason == "cancelled"
    assert_ends(child)


def test_a_hook_copes_with_a_large_input_that_it_does_not_read(user, project, use):
    project.mode("edits")
    user.hook("pre_tool", "true")
    assert use(write("big", "a line\n" * 40_000))["status"] == "ok"


def test_match_picks_the_tools(user, project, model):
    user.scripted()
    user.hook("pre_tool", answer(action="deny"), match="list_dir|mcp__*|find")
    model.script(call("list_dir"), echo(), call("find_files", pattern="*"))
    assert [result["status"] for result in project.turn().results] == ["refused", "refused", "ok"]


def test_a_post_hook_hears_the_result_and_adds_context(user, project, use, model):
    user.hook("post_tool", f"cat > heard.json; {answer(context='Mind the linter.')}")
    project.write("a", "the text")
    use(read("a"))
    assert "the text" in json.loads(project.read("heard.json"))["result"]["output"]
    assert "the text" in model.last.result and "Mind the linter." in model.last.result


@pytest.mark.parametrize("run", [answer(output="[redacted]"), "exit 1"], ids=["redacts", "fails"])
def test_what_a_post_hook_withholds_reaches_neither_model_nor_store(user, project, use, model, run):
    project.mode("off")
    project.write("a", "hunter2")
    user.hook("post_tool", run)
    assert says(use(read("a"), shell("cat a"))["output"], "redacted|guard")
    assert "hunter2" not in model.last.text
    assert [path for path in stored_files(project) if b"hunter2" in path.read_bytes()] == []


def test_session_start_adds_context_once_a_session(user, project, model):
    user.hook("session_start", f"echo >> starts; {answer(context='The branch is frozen.')}")
    project.run()
    project.run("More.", "--continue")
    assert model.last.text.count("The branch is frozen.") == 1 and project.read("starts") == "\n"
    assert model.last.extends(model.requests[0])


def test_turn_end_hears_how_the_turn_ended(user, project):
    user.hook("turn_end", "cat > heard.json")
    project.run()
    assert json.loads(project.read("heard.json"))["result"] == {"reason": "done"}


@pytest.mark.parametrize("event", ["session_start", "turn_end", "before_llm_request"])
def test_another_hook_that_fails_is_reported_and_the_turn_goes_on(user, project, event):
    user.hook(event, "echo out of ink >&2; exit 1")
    turn = project.turn()
    assert turn.text == "Done." and says(turn.notices, "guard.*out of ink")


def test_a_trimmed_history_stays_trimmed_after_a_restart(user, project, model):
    project.run("The first request.")
    hook = user.hook("before_llm_request", f"cat > heard.json; {answer(keep=1, summary='We began.')}")
    project.run("The second request.", "--continue")
    heard = json.loads(project.read("heard.json"))["input"]
    assert [message["role"] for message in heard["messages"]] == ["user", "assistant", "user"]
    hook.unlink()
    project.run("The third request.", "--continue")
    assert "first request" not in model.last.text and says(model.last.user, "We began.*second request")
    assert model.last.extends(model.requests[-2])


@pytest.mark.parametrize("keep", [0, 1, 2, 3])
def test_trimming_keeps_the_request_and_parts_no_call_from_its_result(user, project, model, keep):
    user.hook("before_llm_request", answer(keep=keep))
    model.script(call("list_dir"), call("find_files", pattern="*"))
    assert project.turn("The request.").reason == "done"
    assert "The request." in model.last.user and not model.faults


def test_a_workspaces_hook_waits_for_trust_and_then_wins_by_name(user, workspace, project):
    user.hook("turn_end", "echo user >> ran")
    workspace.hook("turn_end", "echo workspace >> ran")
    project.run()
    project.margent("trust")
    project.run()
    assert project.read("ran").split() == ["user", "workspace"]


def test_a_changed_script_needs_trust_again(workspace, project):
    workspace.hook("turn_end", "sh end.sh")
    workspace.write("hooks/guard/end.sh", "touch first")
    project.margent("trust")
    project.run()
    workspace.write("hooks/guard/end.sh", "touch second")
    project.run()
    assert project.exists("first") and not project.exists("second")


def test_hooks_can_be_switched_off(user, project, use):
    user.hook("pre_tool", "exit 1")
    project.env["AGENT_HOOKS"] = "off"
    assert use(call("list_dir"))["status"] == "ok"


def test_hooks_see_each_call_of_a_batch_and_a_denial_takes_out_only_its_own(user, project, chat, model):
    deny = answer(action="deny", reason="Not that word.")
    user.hook("pre_tool", f"if tee -a before | grep -q forbidden; then {deny}; fi", "before")
    user.hook("post_tool", 'cat "$INPUT_PATH" >> after', "after")
    project.write("a", "one\ntwo\n")
    model.script([edit("a", "one", "ONE"), edit("a", "two", "forbidden"), write("b", "b\n")])
    session = chat().send()
    for question in session.reviews(2).values():
        session.answer("allow", question)
    assert statuses(session.finish()) == ["ok", "refused", "ok"]
    assert project.read("before").count("pre_tool") == 3
    assert sorted(project.read("after").split()) == ["ONE", "b", "two"]


def test_a_post_hook_runs_for_each_call_of_a_composed_proposal(user, project, chat, model):
    user.hook("post_tool", 'cat "$INPUT_PATH" >> after')
    model.script([write("a", "one\n"), edit("a", "one", "two")])
    chat().ask(answer="allow")
    assert project.read("after") == "two\ntwo\n"


def test_a_call_that_a_hook_points_at_another_file_composes_there(user, project, chat, model):
    user.hook(
        "pre_tool", answer(action="modify", input={"path": "b", "content": "one\n"}), match="write_file"
    )
    model.script([write("a", "x"), edit("b", "one", "two")])
    assert len(chat().ask(answer="allow").questions) == 1
    assert project.read("b") == "two\n" and not project.exists("a")
