"""`margent run` and the demo."""

import signal

import pytest

from support import Hold, http_error

from .helpers import LINGER, assert_ends, child_of, every_wire, linux_only, read, says, shell, write


@every_wire
def test_the_reply_goes_to_stdout_and_progress_to_stderr(project, model):
    project.write("notes.txt", "buy milk\n")
    model.script(read("notes.txt"), "It says: buy milk.")
    run = project.run("What is in my notes?")
    assert run.stdout.strip() == "It says: buy milk."
    assert "notes.txt" in run.stderr
    assert "What is in my notes?" in model.requests[0].user
    assert "buy milk" in model.last.result
    assert len(model.requests) == 2


def test_jsonl_prints_one_event_a_line_and_ends_in_final(project):
    turn = project.turn()
    assert all({"sessionId", "type", "data"} <= event.keys() for event in turn)
    assert turn.text == "Done."
    assert (turn[-1]["type"], turn[-1]["data"]) == ("final", {"reason": "done"})


def test_replies_of_separate_rounds_do_not_run_together(project, model):
    model.script(["Let me look.", read("a.txt")], "Nothing there.")
    assert project.run().stdout.split() == ["Let", "me", "look.", "Nothing", "there."]


def test_a_question_is_denied_and_the_user_learns_how_to_allow_it(project, model):
    model.script([write("a.txt", "x"), shell("touch b.txt")])
    run = project.run()
    assert not project.exists("a.txt") and not project.exists("b.txt")
    assert says(run.stderr, "--mode|AGENT_PERMISSIONS")


def test_continue_and_session_pick_up_a_conversation(project, model):
    first = project.turn("first")[0]["sessionId"]
    project.run("second")
    project.run("more", "--continue")
    assert "second" in model.last.user and "first" not in model.last.user
    project.run("more", "--session", first)
    assert "first" in model.last.user and "second" not in model.last.user


def test_piped_input_is_an_attachment_and_is_never_parsed(project, model):
    project.write("private.txt", "not for the model")
    project.run("Explain this log", input="!touch made\n@private.txt\n")
    assert "@private.txt" in model.last.user
    assert "not for the model" not in model.last.text
    assert not project.exists("made")


def test_the_round_limit_exits_with_3(project, model):
    model.fallback = lambda request: read(f"{request.number}.txt")
    assert project.turn("Go.", "--max-rounds", "3", code=3).reason == "max_rounds"
    assert len(model.requests) == 3


def test_a_failed_turn_exits_with_1_and_says_why(project, model):
    model.script(http_error(400, "no such widget"))
    run = project.run(code=1)
    assert "no such widget" in run.stderr and run.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run"], "prompt"),
        (["run", "  "], "prompt|empty"),
        (["run", "--mode", "yolo", "hi"], "yolo"),
        (["run", "--max-rounds", "many", "hi"], "many"),
        (["run", "--session", "nosuch", "hi"], "nosuch"),
        (["frobnicate"], "frobnicate"),
    ],
)
def test_bad_usage_exits_with_2(project, model, arguments, cause):
    run = project.margent(*arguments)
    assert run.code == 2 and says(run.stderr, cause)
    assert not model.requests


def test_no_model_exits_with_2_and_says_what_to_do(project):
    project.configure(models=[])
    assert says(project.run(code=2).stderr, "config.yaml")


def test_control_sequences_from_the_model_never_reach_the_progress_output(project, model):
    model.script(shell("echo \x1b]0;title\x07\x1b[2J"))
    assert "\x1b" not in project.run().stderr


def test_a_closed_stdout_is_no_crash(project, model):
    hold = Hold()
    model.script(["one\n", hold, "two\n"])
    process = project.spawn("run", "Go.")
    hold.wait()
    process.stdout.close()
    hold.release()
    process.wait(10)
    assert b"panic" not in process.stderr.read()


@linux_only
def test_ctrl_c_ends_the_command_and_the_session_goes_on(project, model):
    model.script(shell(LINGER))
    process = project.spawn("run", "--mode", "off", "Go.")
    child = child_of(project)
    process.send_signal(signal.SIGINT)
    assert process.wait(10) != 0
    assert_ends(child)
    project.run("Again.", "--continue")
    assert says(model.last.result, "cancel|interrupt")


def test_the_demo_searches_reads_edits_and_runs(project):
    folder = project.outside / "demo"
    assert project.margent("demo", folder).code == 0
    before = project.read(folder / "greeter.sh")
    editor = project.editor("--fake", initialize=False)
    editor.initialize(rootUri=folder.as_uri())
    turn = editor.session().ask("Show me.", answer="allow")
    assert [(result["name"], result["status"]) for result in turn.results] == [
        (name, "ok") for name in ("grep", "read_file", "edit_file", "run_command")
    ]
    assert len(turn.questions[0]["change"]["hunks"]) == 3
    assert project.read(folder / "greeter.sh") != before
    assert says(turn.said, "scripted")


def test_the_demo_changes_nothing_in_another_project(project, model):
    project.write("greeter.sh", "echo mine\n")
    turn = project.turn("Go.", "--fake", "--mode", "off")
    assert {result["name"] for result in turn.results} <= {"grep", "read_file", "list_dir", "find_files"}
    assert project.read("greeter.sh") == "echo mine\n"
    assert not model.requests


def test_demo_does_not_overwrite_a_folder(project):
    project.write("greeter.sh", "echo mine\n")
    assert project.margent("demo", project.root).code != 0
    assert project.read("greeter.sh") == "echo mine\n"
