"""Kills, damaged logs, a full disk, and two servers on one session."""

import itertools
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import Hold, RpcError, text, wait_for

from .helpers import (
    edit,
    every_wire,
    lasting_stores,
    lines,
    linux_only,
    on_disk_stores,
    read,
    says,
    shell,
    statuses,
    transcript,
    write,
)


def finished_text(events):
    """The text of the replies that the client saw end."""
    ends = [at for at, event in enumerate(events) if event["type"] == "message_end"]
    return type(events)(events[: ends[-1]] if ends else []).text


@on_disk_stores
@pytest.mark.parametrize("seed", [1, 2])
def test_kills_at_random_moments_lose_nothing_and_repeat_nothing(project, model, seed):
    def step(_):
        n = next(counter)
        calls = [
            shell(f"echo {n} >> log"),
            write("big.txt", f"version {n}\n" * 500),
            read("big.txt", limit=2),
        ]
        return [text(f"Step {n}. ", size=3, delay=0.001), *dice.sample(calls, dice.randint(1, 3))]

    dice, counter, seen = random.Random(seed), itertools.count(), []
    moments = [(dice.randrange(1, 30), dice.random() * 0.01) for _ in range(15)]
    project.mode("off")
    project.env["AGENT_CONTEXT_TOKENS"] = "10000000"
    model.fallback = step
    for life, (count, delay) in enumerate(moments):
        editor = project.editor()
        session = (editor.resume() if life else editor.session()).send(f"Life {life}.")
        session.wait("user_message")
        editor.wait(lambda s=session, count=count: len(s.turn) >= count, "the moment to kill")
        time.sleep(delay)
        editor.kill()
        seen.append(session.turn)
        if project.exists("big.txt"):
            rows = project.read("big.txt").splitlines()
            assert len(rows) == 500 and len(set(rows)) == 1

    stored = transcript(project.editor())
    assert stored.prompts == [f"Life {life}." for life in range(len(moments))]
    for turn in seen:
        assert finished_text(turn) in stored.text
        assert [result for result in turn.results if result not in stored.results] == []
    model.fallback = "Done."
    project.run("Finish.", "--continue")
    ran = project.read("log").split()
    assert len(ran) == len(set(ran)) > 0


@every_wire
def test_a_call_that_a_kill_interrupted_has_an_unknown_outcome_and_never_runs_again(
    project, editor, session, model
):
    session.request("configure", mode="off")
    model.script([shell("echo once >> log; sleep 2"), shell("touch second")])
    session.send()
    wait_for(lambda: project.exists("log"))
    editor.kill()
    project.run("Go on.", "--continue", "--mode", "off")
    assert says(model.last.results[0], "unknown|not known")
    assert project.read("log") == "once\n" and not project.exists("second")


@lasting_stores
@pytest.mark.parametrize("decision", ["allow", "deny"])
def test_an_open_review_is_offered_again_and_never_applied(project, editor, session, model, decision):
    project.write("a.txt", lines())
    model.script(edit("a.txt", "line 3\n", "THREE\n"))
    asked = session.send().question()
    editor.kill()
    resumed = project.editor().resume()
    again = resumed.question()
    assert (again["id"], again["change"]["after"]) == (asked["id"], asked["change"]["after"])
    assert project.read("a.txt") == lines()
    resumed.answer(decision, again)
    resumed.finish()
    assert ("THREE" in project.read("a.txt")) == (decision == "allow")


def test_an_open_question_survives_quitting_the_editor(project, editor, session, model):
    model.script(shell("touch made"))
    asked = session.send().question()
    editor.close()
    assert project.editor().resume().question()["id"] == asked["id"]
    assert not project.exists("made")


def test_a_laxer_mode_does_not_answer_a_question_left_by_a_crash(project, editor, session, model):
    model.script(shell("touch made"))
    session.send().question()
    editor.kill()
    project.run("Go on.", "--continue", "--mode", "off")
    assert not project.exists("made")


def test_resuming_runs_no_call_that_waited_behind_a_question(project, editor, session, model):
    project.configure(permissions={"bash": {"allow": ["touch"]}})
    project.write("a.txt", lines())
    model.script([edit("a.txt", "line 3\n", "three\n"), shell("touch ran")])
    session.send().question()
    editor.kill()
    project.write("a.txt", "The edit no longer fits, so nothing is asked.\n")
    assert statuses(project.editor().resume().replay) == ["error", "error"]
    assert not project.exists("ran")


def test_a_headless_command_does_not_wait_on_a_question_left_by_a_crash(project, editor, session, model):
    project.write("a.txt", lines())
    model.script(edit("a.txt", "line 3\n", "three\n"))
    session.send().question()
    editor.kill()
    assert "/undo" in project.run("/help", "--continue").stdout
    assert project.read("a.txt") == lines()


def log_of(project, id):
    return next(project.agent_home.glob(f"sessions/*/{id}.jsonl"))


def nul_out(data, marker):
    return b"".join(b"\0" * (len(row) - 1) + b"\n" if marker in row else row for row in data.splitlines(True))


DAMAGE = {
    "a torn last line": lambda data: data[:-20],
    "no last newline": lambda data: data[:-1],
    "a lost result": lambda data: nul_out(data, b"result-marker"),
    "a lost call": lambda data: nul_out(data, b"call-marker"),
    "invalid utf-8": lambda data: data + b"\xff\xfe\n",
}


@pytest.mark.parametrize("store", ["json"])
@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_log_opens_and_takes_new_messages(project, model, name):
    project.write("a.txt", "result-marker\n")
    model.script(["call-marker", read("a.txt")])
    log = log_of(project, project.turn("first")[0]["sessionId"])
    log.write_bytes(DAMAGE[name](log.read_bytes()))
    run = project.run("second", "--continue")
    assert name == "no last newline" or says(run.stderr, "damaged|skipped|unreadable")
    project.run("third", "--continue")
    assert says(model.last.user, "first.*second.*third")


@pytest.mark.parametrize("store", ["json"])
def test_an_empty_log_does_not_hide_the_others(project, model):
    log_of(project, project.turn("kept")[0]["sessionId"]).with_name("0000.jsonl").write_bytes(b"")
    assert "kept" in project.margent("sessions").stdout
    project.run("again", "--continue")
    assert "kept" in model.last.user


def on_a_small_disk(project, folder):
    """An editor whose server has a 4 MB file system at `folder`, and the way to see it from here."""
    mount = 'mount -t tmpfs -o size=4m tmpfs "$0" && cd "$PWD" && exec "$@"'
    editor = project.editor(prefix=["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder])
    return editor, Path(f"/proc/{editor.process.pid}/root{folder}")


def fill(disk):
    with (disk / "ballast").open("wb", buffering=0) as ballast, pytest.raises(OSError, match="No space"):
        while True:
            ballast.write(bytes(4096))


@linux_only
@on_disk_stores
def test_a_full_disk_is_reported_and_loses_nothing_stored(project, model):
    project.env["AGENT_SESSION_DIR"] = str(project.outside)
    editor, disk = on_a_small_disk(project, project.outside)
    session = editor.session()
    session.ask("before")
    fill(disk)
    model.script(["Long. " * 5000, shell("touch unrecorded")])
    turn = session.ask("during", answer="allow")
    assert turn.reason == "error" and says(turn.errors, "space|full")
    assert not project.exists("unrecorded")
    assert len(editor.sessions()) == 1
    model.reset()
    (disk / "ballast").unlink()
    assert session.ask("after").reason == "done"
    shutil.copytree(disk, project.outside, dirs_exist_ok=True)
    prompts = project.editor().resume().replay.prompts
    assert (prompts[0], prompts[-1]) == ("before", "after")


@linux_only
@pytest.mark.parametrize("linked", [False, True], ids=["plain", "hard-linked"])
def test_a_full_disk_leaves_the_file_as_it_was(project, model, linked):
    editor, disk = on_a_small_disk(project, project.root)
    (disk / "a.txt").write_text("old\n")
    if linked:
        (disk / "twin").hardlink_to(disk / "a.txt")
    fill(disk)
    names = os.listdir(disk)
    model.script(edit("a.txt", "old", lines(5000)))
    result = editor.session().ask(answer="allow").result
    assert result["isError"] and says(result["output"], "space|full")
    assert ((disk / "a.txt").read_text(), os.listdir(disk)) == ("old\n", names)


@lasting_stores
def test_many_servers_work_side_by_side_in_one_workspace(project):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(project.run, "abcdef"))
    assert sorted(info["title"] for info in project.editor().sessions()) == list("abcdef")


@lasting_stores
def test_a_second_server_reads_a_running_session_then_catches_up(project, session, model):
    model.script(["first reply", hold := Hold()])
    session.send("first")
    hold.wait()
    second = project.editor().resume()
    assert second.replay.prompts == ["first"]
    try:
        refusal = second.ask("too early").errors
    except RpcError as error:
        refusal = error.message
    assert says(refusal, "another|other")
    hold.release()
    session.finish()
    assert second.ask("second").of("session_changed")
    session.ask("third")
    assert says(model.last.text, "first.*first reply.*second.*third") and "too early" not in model.last.text
    assert all(later.extends(earlier) for earlier, later in itertools.pairwise(model.requests))


def test_a_second_server_does_not_take_over_a_live_question(project, session, model):
    model.script(shell("echo once >> log"))
    question = session.send().question()
    project.editor().resume().answer("allow", question)
    session.answer("allow", question)
    session.finish()
    assert project.read("log") == "once\n"


@lasting_stores
def test_servers_that_race_for_one_session_never_interleave(project, model):
    project.run("start")
    model.fallback = lambda request: text(f"reply to {request.all('user')[-1][-2:]}", size=2, delay=0.005)
    with ThreadPoolExecutor(4) as pool:
        codes = list(pool.map(lambda n: project.run(f"p{n}", "--continue", code=None).code, range(8)))
    stored = transcript(project.editor())
    assert len(stored.prompts) == 1 + codes.count(0) > 1
    assert stored.text == "Done." + "".join(f"reply to {prompt}" for prompt in stored.prompts[1:])


def test_a_queued_message_can_be_had_again_after_a_kill(project, editor, session, model):
    model.script(hold := Hold())
    session.send()
    hold.wait()
    session.steer("A long, careful remark.")
    session.wait("user_message", lambda message: message["queued"])
    editor.kill()
    again = project.editor()
    assert (
        "A long, careful remark."
        in again.resume().replay.prompts + again.request("agent/inputHistory")["inputs"]
    )
