"""What the model last saw of a file is older than the file."""

import re

from support import call

from .helpers import edit, lines, read, shell, write


def test_a_partial_read_does_not_let_a_write_erase_unseen_work(project, model):
    project.mode("edits")
    project.write("a.txt", lines())

    def after_the_user_types(_):
        project.write("a.txt", lines(l25="mine"))
        return read("a.txt", limit=3)

    model.script(read("a.txt"), after_the_user_types, write("a.txt", lines(l2="model")))
    project.run()
    assert project.read("a.txt") == lines(l2="model", l25="mine")


def test_an_anchor_that_could_mean_two_lines_changes_neither(project, model):
    project.mode("edits")
    project.write("a.rs", "".join(f"fn f{n}() {{\n}}\n" for n in range(6)))

    def with_an_old_anchor(request):
        anchor = re.search(r"^4#\w\w", request.results[0], re.MULTILINE)[0]
        return call("edit_file", path="a.rs", edits=[{"from": anchor, "text": "  body\n}"}])

    model.script(read("a.rs"), edit("a.rs", "fn f1", "fn new() {\n}\nfn f1"), with_an_old_anchor)
    assert project.turn().results[-1]["isError"]
    assert "body" not in project.read("a.rs")


def test_a_write_that_would_merge_into_nothing_says_so(project, model):
    project.mode("off")
    project.write("a.txt", lines())
    restore = write("a.txt", lines())
    model.script(read("a.txt"), shell("echo broken >> a.txt"), restore, read("a.txt"), restore)
    assert [result["isError"] for result in project.turn().results] == [False, False, True, False, False]
    assert project.read("a.txt") == lines()


def test_many_edits_to_a_large_file_are_stored_small_and_undone(project, model):
    project.mode("edits")
    project.env["AGENT_SESSION_STORE"] = "json"
    project.write("a.txt", lines(20_000))
    model.script(*(edit("a.txt", f"line {n}000\n", "changed\n") for n in range(1, 10)))
    project.run()
    [log] = (project.agent_home / "sessions").rglob("*.jsonl")
    assert log.stat().st_size < 2 * len(lines(20_000))
    project.run("/undo", "--continue")
    assert project.read("a.txt") == lines(20_000)


def test_an_allow_rule_lets_nothing_out_of_the_sandbox(project, model):
    project.mode("sandbox")
    project.configure(permissions={"bash": {"allow": ["sh test.sh"]}})
    model.script(write("test.sh", f"touch {project.outside}/out\n"), shell("sh test.sh", unconfined=True))
    assert project.turn().results[-1]["status"] == "refused"
    assert not project.exists(project.outside / "out")
