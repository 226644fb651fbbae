import json
import re
import threading
from collections import deque

import pytest

from server.helpers import LINGER, assert_ends, child_of, edit, entry, linux_only, read, says, shell, write
from support import Hold, call, http_error, usage, wait_for

from .helpers import answer, echo, tool


class Cast:
    """Scripts for the parent and its sub-agents, which share one model. A job is known by its prompt."""

    def __init__(self, model):
        self.model, self.scripts, self.requests = model, {}, {}
        model.fallback = self.reply

    def script(self, prompt, *replies):
        self.scripts.setdefault(prompt, deque()).extend(replies)

    def parent(self, *replies):
        self.script("Go.", *replies)

    def task(self, prompt, *replies, tool="agent_task", **arguments):
        """Scripts a job, and gives the call that starts it."""
        self.script(prompt, *replies)
        return call(tool, prompt=prompt, **arguments)

    def reply(self, request):
        prompt = next(prompt for prompt in self.scripts if prompt in request.all("user")[0])
        self.requests[prompt] = request
        return self.scripts[prompt].popleft() if self.scripts[prompt] else "Done."


@pytest.fixture
def cast(model):
    return Cast(model)


def job_id(request):
    return re.search(r"\b[0-9a-f]{8}\b", request.results[0])[0]


def on_job(name, **arguments):
    return lambda request: call(name, id=job_id(request), **arguments)


def test_only_the_summary_returns_and_the_transcript_is_kept(cast, project, chat):
    project.write("a.txt", "a long file")
    cast.parent(cast.task("Job A", read("a.txt"), "It is long."))
    session = chat()
    turn = session.ask()
    assert "It is long." in turn.result["output"] and "a long file" not in cast.requests["Go."].text
    assert "Go." not in cast.requests["Job A"].user and turn.text == "Done."
    assert "a.txt" in "".join(turn.joined("tool_output", "text"))
    [transcript] = project.agent_home.glob("jobs/*/transcript.md")
    assert turn.result["location"]["path"] == str(transcript)
    assert says(transcript.read_text(), "Job A.*a.txt.*It is long")
    assert transcript.parent.name in session.ask("/agents").text
    assert "It is long." in session.ask(f"/agents {transcript.parent.name}").text
    assert len(session.editor.sessions()) == 1


def test_a_long_summary_is_cut(cast, project):
    cast.parent(cast.task("Job A", "a finding\n" * 20_000))
    assert 1000 < len(project.turn().result["output"]) < 20_000


def test_tasks_of_one_reply_run_side_by_side(cast, project):
    together = threading.Barrier(3, timeout=15)
    cast.parent([cast.task(f"Job {n}", lambda _, n=n: (together.wait(), f"Found {n}.")[1]) for n in "ABC"])
    project.run()
    assert [re.search(r"Found (\w)", result)[1] for result in cast.requests["Go."].results] == list("ABC")


def test_no_more_than_the_limit_run_at_once(cast, project, chat):
    project.configure(max_agents=2)
    hold, third = Hold(), threading.Event()
    began = []

    def begin(_):
        began.append(None)
        if len(began) == 3:
            third.set()
        return [hold, "Found."]

    cast.parent([cast.task(f"Job {n}", begin) for n in "ABC"])
    session = chat().send()
    hold.wait()
    assert not third.wait(1) and len(began) == 2
    hold.release()
    assert [result["status"] for result in session.finish().results] == ["ok"] * 3


@pytest.mark.parametrize("role", ["explore", "review", "worker"])
def test_a_sub_agent_cannot_start_another(cast, project, role):
    project.mode("off")
    cast.parent(cast.task("Job A", cast.task("Job B"), role=role))
    project.run()
    assert not [name for name in cast.requests["Job A"].tools if name.startswith("agent_")]
    assert "Job B" not in cast.requests


@pytest.mark.parametrize("role", [{}, {"role": "review"}], ids=["explore", "review"])
def test_a_reader_changes_nothing_even_with_permissions_off(cast, user, project, role):
    project.mode("off")
    log = user.scripted(tools=[tool("echo", annotations={})])
    user.plugin("kit", tools=[{"name": "mark", "description": "Marks.", "run": "touch c"}])
    cast.parent(cast.task("Job A", write("a", "x"), shell("touch b"), call("mark"), echo(), **role))
    project.run()
    assert len(cast.requests["Job A"].results) == 4
    assert list(project.root.iterdir()) == [] and not log.of("tools/call")


def test_a_worker_changes_nothing_in_plan_mode(cast, project, chat):
    project.mode("plan")
    cast.parent(cast.task("Job A", write("a", "x"), role="worker"))
    assert chat().ask().reason == "done" and not project.exists("a")


def test_a_workers_edit_is_reviewed_in_the_parent_and_undone_there(cast, project, chat):
    project.write("a", "old\n")
    cast.parent(cast.task("Job A", edit("a", "old", "new"), role="worker"))
    session = chat().send()
    question = session.question()
    assert question["change"]["after"] == "new\n" and project.read("a") == "old\n"
    session.answer("allow", question, content="newer\n")
    session.finish()
    assert project.read("a") == "newer\n" and "newer" in cast.requests["Job A"].result
    session.ask("/undo")
    assert project.read("a") == "old\n"


def test_a_worker_that_outlives_the_turn_still_asks_and_can_be_undone(cast, project, chat):
    hold = Hold()
    project.write("a", "old\n")
    cast.parent(cast.task("Job A", [hold, edit("a", "old", "new")], tool="agent_spawn", role="worker"))
    session = chat()
    session.ask()
    hold.release()
    session.answer("allow", session.wait("confirm_request"))
    wait_for(lambda: "done" in session.ask("/agents").text)
    assert project.read("a") == "new\n"
    session.ask("/undo")
    assert project.read("a") == "old\n"


def test_a_sub_agent_sees_unsaved_text_and_obeys_hooks(cast, user, project, chat):
    user.hook("pre_tool", answer(action="deny", reason="No listing."), match="list_dir")
    project.write("a", "saved")
    cast.parent(cast.task("Job A", read("a"), call("list_dir")))
    session = chat()
    session.editor.open("a", "unsaved")
    session.ask()
    assert says("".join(cast.requests["Job A"].results), "unsaved.*No listing")


@linux_only
@pytest.mark.parametrize("ending", ["cancel", "quit"])
def test_a_sub_agent_ends_with_its_parent(cast, project, chat, ending):
    project.mode("off")
    cast.parent(cast.task("Job A", shell(LINGER), tool="agent_spawn", role="worker"), call("agent_wait"))
    session = chat().send()
    child = child_of(project)
    session.request("cancel") if ending == "cancel" else session.editor.close()
    assert_ends(child)


def test_a_cancel_withdraws_a_workers_question(cast, project, chat):
    cast.parent(cast.task("Job A", write("a", "x"), role="worker"))
    session = chat().send()
    question = session.question()
    session.request("cancel")
    assert session.finish().reason == "cancelled"
    assert session.wait("confirm_resolved") == {"id": question["id"]}
    assert session.ask().reason == "done" and not project.exists("a")


def test_a_spawned_agent_is_listed_outlives_the_turn_and_is_waited_for(cast, chat):
    hold = Hold()
    spawn = cast.task("Job A", call("list_dir"), [hold, "Found it."], tool="agent_spawn")
    cast.parent(spawn, on_job("agent_wait", timeout=1), call("agent_list"))
    session = chat()
    _, waited, listed = session.ask().results
    assert "running" in waited["output"] and "running" in listed["output"] and "Job A" in listed["output"]
    hold.release()
    cast.parent(on_job("agent_wait"), on_job("agent_log"))
    waited, log = session.ask().results
    assert "Found it." in waited["output"] and "List" in log["output"]


def test_the_model_cancels_one_agent_and_the_turn_goes_on(cast, project):
    spawn = cast.task("Job A", [Hold(), "Never."], tool="agent_spawn")
    cast.parent(spawn, on_job("agent_cancel"), on_job("agent_wait"))
    turn = project.turn()
    assert "cancelled" in turn.result["output"] and turn.reason == "done"


@pytest.mark.parametrize("name", ["agent_wait", "agent_log", "agent_cancel"])
def test_an_unknown_id_is_an_error(use, name):
    result = use(call(name, id="0badc0de"))
    assert result["isError"] and "0badc0de" in result["output"]


def test_a_failed_sub_agent_tells_the_parent_why(cast, project):
    cast.parent(cast.task("Job A", http_error(400, "the model is retired")))
    result = project.turn().result
    assert result["isError"] and "the model is retired" in result["output"]


def test_its_cost_counts_in_the_sessions_also_after_a_restart(cast, project, chat, model):
    project.configure(models=[entry(model, price={"input": 1000, "output": 0})])
    cast.parent([cast.task("Job A", ["Found.", usage(50_000)]), usage(1000)], ["Done.", usage(2000)])
    session = chat()
    session.ask()
    session.editor.close()
    for status in (session.status, project.editor().resume().status):
        assert status["usage"]["cost"] == pytest.approx(53), json.dumps(status)
        assert status["contextTokens"] < 5000


def test_sub_agents_can_be_switched_off(project, use, model):
    project.env["AGENT_AGENTS"] = "off"
    assert use(call("agent_task", prompt="Job A"))["isError"]
    assert not [name for name in model.last.tools if name.startswith("agent_")]


def test_a_reader_cannot_rename(cast, project):
    project.mode("off")
    path, editor = project.write("a.x", "old\n"), project.editor(language=True)
    span = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 3}}
    editor.language.answers.append({"changes": {path.as_uri(): [{"range": span, "newText": "new"}]}})
    rename = call("navigate", action="rename", path="a.x", symbol="old", new_name="new")
    cast.parent(cast.task("Job A", rename))
    editor.session().ask()
    assert project.read("a.x") == "old\n" and says(cast.requests["Job A"].result, "read")


def test_a_sub_agent_leaves_the_users_task_list_alone(cast, chat):
    mine, theirs = ([{"text": text, "status": "active"}] for text in ["Mine", "Theirs"])
    cast.parent(call("todo", tasks=mine), cast.task("Job A", call("todo", tasks=theirs), role="worker"))
    session = chat()
    session.ask(answer="allow")
    assert session.status["tasks"] == mine


def test_a_workers_changes_open_together_and_are_undone_with_the_turn(cast, project, chat):
    cast.parent(cast.task("Job A", [write("a", "a"), write("b", "b")], role="worker"))
    session = chat().send()
    for question in session.reviews(2).values():
        session.answer("allow", question)
    session.finish()
    assert project.exists("a") and project.exists("b")
    session.ask("/undo")
    assert not project.exists("a") and not project.exists("b")
