"""Configuring, gating, starting and stopping MCP servers."""

import json
import signal
import sys

import pytest

from server.helpers import assert_ends, audit, linux_only, says
from support import Hold, call, wait_for

from .helpers import HERE, echo, tool

WRITER = [tool("echo", annotations={})]


def test_a_tool_that_may_write_asks_until_always(user, chat, model):
    log, session = user.scripted(tools=WRITER), chat()
    model.script(echo(n=1), echo(n=2), echo(n=3))
    question = session.send().answer("deny", feedback="Not that one.")
    assert question["kind"] == "tool" and "echo" in question["summary"]
    session.answer("always")
    session.finish()
    assert "Not that one." in model.last.results[0]
    assert [sent["params"]["arguments"]["n"] for sent in log.of("tools/call")] == [2, 3]


@pytest.mark.parametrize("mode", ["ask", "plan", "edits", "sandbox"])
def test_only_read_only_tools_pass_unasked(user, project, model, mode):
    user.scripted(tools=[*WRITER, tool("look")])
    project.mode(mode)
    model.script(call("mcp__s__look"), echo())
    assert [result["status"] for result in project.turn().results] == ["ok", "refused"]


def test_a_call_is_audited(user, project, use):
    user.scripted()
    use(echo())
    assert "mcp__s__echo" in [entry.get("tool") for entry in audit(project)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [("${TOKEN}", "t0"), ("a-${env:TOKEN}", "a-t0"), ("${NOPE:-else}", "else"), ("$TOKEN", "$TOKEN")],
)
def test_variables_are_filled_in(user, project, use, value, expected):
    project.env["TOKEN"] = "t0"
    user.scripted(entry={"env": {"GIVEN": value}})
    assert use(echo(env="GIVEN"))["output"] == expected


def test_a_server_does_not_inherit_the_models_key(user, use):
    user.scripted()
    assert use(echo(env="AGENT_API_KEY"))["output"] == "unset"


def test_headers_reach_an_http_server(remote, project, use):
    project.env["TOKEN"] = "t0"
    remote({"type": "http", "headers": {"Authorization": "Bearer ${TOKEN}"}}, token="t0")
    assert "echo got" in use(echo())["output"]


def test_a_workspaces_server_starts_only_once_trusted_and_then_wins(user, workspace, project, use):
    user.scripted(entry={"env": {"WHO": "user"}})
    workspace.scripted(entry={"env": {"WHO": "workspace"}})
    log = workspace.scripted("own")
    assert use(echo(env="WHO"))["output"] == "user"
    project.margent("mcp", "list")
    assert not log.pids
    assert "scripted_mcp.py" in project.margent("trust").output
    assert use(echo(env="WHO"))["output"] == "workspace"


def test_no_server_starts_before_it_is_needed(user, project):
    log, editor = user.scripted(), project.editor()
    editor.sessions()
    editor.close()
    assert not log.pids


@pytest.mark.parametrize("switch", ["variable", "setting", "entry"])
def test_servers_can_be_switched_off(user, project, model, switch):
    log = user.scripted(entry={"disabled": switch == "entry"})
    project.configure(mcp=switch != "setting")
    project.env |= {"AGENT_MCP": "off"} if switch == "variable" else {}
    project.run()
    assert not log.pids and "mcp__s__echo" not in model.last.tools


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "no-such-program"}, "no-such-program.*PATH"),
        (
            {"command": "sh", "args": ["-c", "echo 'API_TOKEN is required' >&2; exit 1"]},
            "API_TOKEN is required",
        ),
        ({"command": "${NOT_SET}"}, "NOT_SET"),
        ({"command": "sh", "args": "-c"}, r"mcp\.json.*args"),
        ({"args": []}, r"mcp\.json.*command"),
        ({"url": "nowhere"}, "url.*not valid"),
        ({"command": "sleep", "args": ["30"], "timeout": 0.5}, r"0\.5 s"),
    ],
)
def test_a_broken_server_is_named_with_the_cause_and_the_rest_work(user, project, model, entry, cause):
    user.server("broken", **entry)
    user.scripted()
    model.script(echo())
    turn = project.turn()
    assert "echo got" in turn.result["output"]
    for report in (turn.notices, project.margent("mcp", "list").output):
        assert "broken" in report and says(report, cause), report


def test_mcp_shows_each_server_and_tries_a_failed_one_again(user, project, chat):
    user.scripted()
    user.server("late", command="./late.sh")
    session = chat()
    shown = session.ask("/mcp").text
    assert "1 tool" in shown and "late.sh" in shown
    project.write("late.sh", f"#!/bin/sh\nexec '{sys.executable}' '{HERE}/scripted_mcp.py' {{}}\n").chmod(
        0o755
    )
    assert session.ask("/mcp").text.count("1 tool") == 2


def test_a_server_that_never_answers_holds_up_one_turn_at_most(user, chat, model):
    user.scripted()
    user.scripted("mute", {"timeout": 600}, mute=True)
    session = chat()
    model.script(echo(), "Done.", echo())
    assert "echo got" in session.ask().result["output"]
    assert "echo got" in session.send().finish(timeout=4).result["output"]


def test_a_flood_on_stderr_harms_nothing(user, project, model):
    flood = 'yes chatter | head -c 5000000 >&2; exec "$0" "$@"'
    user.server("s", command="sh", args=["-c", flood, sys.executable, str(HERE / "scripted_mcp.py"), "{}"])
    model.script(echo())
    assert "chatter" not in project.run().output
    assert "echo got" in model.last.result


def test_a_slow_call_times_out_and_the_server_stays(user, project, model):
    log = user.scripted(entry={"timeout": 2})
    model.script(echo(sleep=30), echo())
    slow, quick = project.turn().results
    assert slow["isError"] and not quick["isError"]
    assert len(log.pids) == 1 and log.of("notifications/cancelled")


def test_a_cancel_reaches_the_server(user, chat, model):
    log, session = user.scripted(), chat()
    model.script(echo(sleep=30))
    session.send()
    [sent] = wait_for(lambda: log.of("tools/call"))
    session.request("cancel")
    assert session.finish().reason == "cancelled"
    assert wait_for(lambda: log.of("notifications/cancelled"), 5)[0]["params"]["requestId"] == sent["id"]


def test_a_server_that_dies_is_started_again_and_the_call_is_not_repeated(user, chat, model):
    log, session = user.scripted(), chat()
    model.script(echo(exit=True), "Done.", echo())
    assert session.ask().result["isError"]
    assert "echo got" in session.ask().result["output"]
    assert len(log.of("tools/call")) == 2


@linux_only
@pytest.mark.parametrize("ending", ["pipe", "exit", signal.SIGTERM, signal.SIGKILL], ids=str)
def test_no_server_or_child_of_one_outlives_the_editors_margent(user, chat, ending):
    log, session = user.scripted(stubborn=True), chat()
    session.ask()
    if ending == "pipe":
        session.editor.close()
    elif ending == "exit":
        session.editor.request("shutdown", ...)
        session.editor.notify("exit")
    else:
        session.editor.process.send_signal(ending)
    server, child = log.pids
    assert_ends(server)
    assert_ends(child)


@linux_only
@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL], ids=str)
def test_no_server_or_child_of_one_outlives_a_headless_run(user, project, model, ending):
    log, hold = user.scripted(stubborn=True), Hold()
    model.script([hold, "Done."])
    with project.spawn("run", "Go.") as run:
        hold.wait()
        run.send_signal(ending) if ending else hold.release()
    server, child = log.pids
    assert_ends(server)
    assert_ends(child)


@linux_only
def test_a_server_taken_out_of_the_file_is_stopped(user, chat, model):
    log, session = user.scripted(stubborn=True), chat()
    session.ask()
    user.write("mcp.json", {"mcpServers": {}})
    session.ask()
    assert "mcp__s__echo" not in model.last.tools
    server, child = log.pids
    assert_ends(server)
    assert_ends(child)


def test_servers_are_added_listed_and_removed_from_the_command_line(project, use):
    command = [sys.executable, str(HERE / "scripted_mcp.py"), "{}"]
    assert project.margent("mcp", "add", "s", "--env", "A=b=c", "--", *command).code == 0
    assert "1 tool" in project.margent("mcp", "list").stdout
    assert use(echo(env="A"))["output"] == "b=c"
    assert project.margent("mcp", "remove", "s").code == 0
    assert "1 tool" not in project.margent("mcp", "list").stdout
    assert project.margent("mcp", "remove", "s").code != 0


def test_adding_a_server_keeps_the_rest_of_the_file(project, model):
    before = {"inputs": [1], "mcpServers": {"old": {"command": "x", "alwaysAllow": []}}}
    project.write(".mcp.json", json.dumps(before))
    project.margent("mcp", "add", "web", "--project", "--header", "X-Key: a:b", model.origin)
    after = json.loads(project.read(".mcp.json"))
    web = after["mcpServers"].pop("web")
    assert (web["url"], web["headers"], after) == (model.origin, {"X-Key": "a:b"}, before)


@pytest.mark.parametrize("text", ['{"mcpServers": {"mine": ', '{\n// my note\n"mcpServers": {},\n}'])
def test_adding_a_server_loses_nothing_that_the_user_wrote(user, project, text):
    path = user.write("mcp.json", text)
    run = project.margent("mcp", "add", "s", "--", "true")
    assert "// my note" in path.read_text() if run.code == 0 else path.read_text() == text
