"""What a prompt carries besides its words: the cursor, `@diff`, and files that changed meanwhile."""

import shutil

import pytest

from support import Hold, call

from .helpers import edit, lines, read, says, shell, write


def latest(model):
    """All that the latest request added in the user's role."""
    earlier = model.requests[-2].user if len(model.requests) > 1 else ""
    return model.last.user.removeprefix(earlier)


def selecting(path, text, start=3, end=4):
    return {"path": str(path), "line": end, "selection": {"startLine": start, "endLine": end, "text": text}}


def test_the_cursor_goes_to_the_model_but_not_into_the_transcript(project, session, model):
    path = project.write("src/a.txt", lines())
    session.ask("Hello.")
    turn = session.ask("Explain.", cursor={"path": str(path), "line": 17})
    assert says(latest(model), r"(?<!/)src/a\.txt.*\b17\b") and len(latest(model)) < 200
    assert turn.prompts == ["Explain."] and model.last.extends(model.requests[0])


def test_a_selection_is_quoted_briefly_and_never_parsed(project, session, model):
    project.write("a.txt", lines())
    project.write("b.txt", "not attached")
    session.ask(cursor=selecting("a.txt", "see @b.txt\n" + "é" * 100_000))
    assert "see @b.txt" in model.last.user and "not attached" not in model.last.user
    assert len(model.last.user.encode()) < 3000


@pytest.mark.parametrize("name", [".env", "link.txt"])
def test_a_selection_in_a_secret_file_is_dropped(project, session, model, name):
    (project.root / "link.txt").symlink_to(project.write(".env", "TOKEN=hunter2\n"))
    assert session.ask(cursor=selecting(name, "TOKEN=hunter2")).reason == "done"
    assert "hunter2" not in model.last.text


def test_a_selection_hides_the_providers_key(project, session, model):
    key = project.env["AGENT_API_KEY"]
    session.ask(cursor=selecting(project.write("a.txt", key), f"key = {key}"))
    assert "key = " in model.last.user and key not in model.last.text


@pytest.mark.parametrize(
    "cursor",
    [
        {"path": "gone.txt", "line": 0},
        {"path": "", "line": 1},
        {"path": "a\0", "line": 1},
        selecting(".", "", 9, 1),
    ],
    ids=["missing", "empty", "nul", "backwards"],
)
def test_an_odd_cursor_does_not_stop_the_prompt(session, cursor):
    assert session.ask(cursor=cursor).text == "Done."


def test_a_queued_message_keeps_its_cursor_and_gives_back_its_attachments(project, session, model):
    project.write("a.txt", lines())
    model.script([call("list_dir"), hold := Hold()])
    session.send()
    hold.wait()
    session.request("prompt", text="And this.", cursor=selecting("a.txt", "the selected words"))
    attachments = [{"path": "a.txt", "startLine": 1, "endLine": 1, "text": "line 1"}]
    session.request("prompt", text="Not this.", attachments=attachments, cursor=selecting("a.txt", "dropped"))
    assert session.request("unqueue") == {"text": "Not this.", "attachments": attachments}
    hold.release()
    session.finish()
    assert "the selected words" in model.last.user and "dropped" not in model.last.user


@pytest.fixture
def repository(project):
    for name in ["a.txt", "b.txt", "c.txt", "gone.txt", "same.txt"]:
        project.write(name, lines())
    project.write(".env", "TOKEN=old-hunter2\n")
    project.write(".gitignore", "ignored.txt\n")
    project.git("init")
    project.git("add", ".")
    project.git("commit", "-m", "first")


@pytest.fixture
def diff(session, model):
    def diff():
        assert session.ask("Review @diff").reason == "done"
        return model.last.user

    return diff


def test_diff_has_staged_unstaged_unsaved_new_and_deleted_files(project, repository, editor, diff):
    project.write("a.txt", lines(l3="staged"))
    project.git("add", "a.txt")
    project.write("b.txt", lines(l3="unstaged"))
    editor.type(editor.open("c.txt"), "line 3", "unsaved")
    editor.open("never saved.txt", "in a buffer\n")
    project.write("sub/né w.txt", "untracked\n")
    project.write("ignored.txt", "ignored\n")
    project.write("image.bin", bytes(range(256)))
    (project.root / "gone.txt").unlink()
    index, sent = (project.root / ".git/index").read_bytes(), diff()
    wanted = ["+staged", "+unstaged", "+unsaved", "+in a buffer", "+untracked", "sub/né w.txt", "-line 30"]
    assert [part for part in wanted if part not in sent] == []
    assert not says(sent, "same.txt|ignored|\0") and (project.root / ".git/index").read_bytes() == index


def test_diff_leaves_out_secret_files_and_what_links_lead_to(project, repository, diff):
    project.write(".env", "TOKEN=new-hunter2\n")
    project.write("id.pem", "hunter2\n")
    (project.root / "inner").symlink_to(".env")
    (project.root / "loop").symlink_to("loop")
    (project.root / "outer").symlink_to(project.write(project.outside / "o.txt", "hunter2\n"))
    project.write("a.txt", lines(l3=f"changed {project.env['AGENT_API_KEY']}"))
    sent = diff()
    assert "+changed" in sent and "hunter2" not in sent and project.env["AGENT_API_KEY"] not in sent


def test_diff_of_a_crlf_file_has_only_its_changed_lines(project, repository, diff):
    project.write("a.txt", lines().replace("\n", "\r\n"))
    project.git("commit", "-am", "second")
    project.write("a.txt", lines(l3="changed").replace("\n", "\r\n"))
    assert "+changed" in (sent := diff()) and "line 20" not in sent


def test_diff_works_before_the_first_commit(project, diff):
    project.git("init")
    project.write("a.txt", "staged\n")
    project.git("add", "a.txt")
    project.write("b.txt", "untracked\n")
    assert "+staged" in (sent := diff()) and "+untracked" in sent


def test_diff_with_no_changes_says_so(repository, session, diff):
    assert says(diff() + session.turn.said, "no (uncommitted )?changes|nothing")


def test_diff_without_a_repository_says_so(session):
    assert says(session.ask("Review @diff").said, "repository")


def test_a_huge_diff_is_cut_short(project, repository, diff):
    for n in range(30):
        project.write(f"new/{n}.txt", lines(3000))
    assert len(sent := diff()) < 100_000 and says(sent, "left out|omitted|more")


def test_diff_runs_nothing_that_the_repository_configures(project, repository, diff):
    mark = f"touch {project.outside}/ran; cat"
    project.write(".gitattributes", "*.txt diff=own filter=own\n")
    project.write(".git/hooks/post-index-change", f"#!/bin/sh\n{mark}\n").chmod(0o755)
    for key in ["core.fsmonitor", "core.pager", "diff.external", "diff.own.textconv", "filter.own.clean"]:
        project.git("config", key, mark)
    project.write("a.txt", lines(l3="change"))  # of the same size, so that git has to read it
    (project.root / "same.txt").touch()
    assert "+change" in diff()
    assert not project.exists(project.outside / "ran")


@pytest.fixture
def seen(project, session, model):
    """The model has read a.txt and b.txt, and not c.txt."""
    for name in ["a.txt", "b.txt", "c.txt"]:
        project.write(name, lines())
    session.request("configure", mode="off")
    model.script([read("a.txt"), read("b.txt")])
    session.ask()


@pytest.mark.parametrize("how", ["disk", "buffer", "deleted"])
def test_a_file_that_changed_since_the_model_saw_it_is_named_once(project, editor, session, model, seen, how):
    match how:
        case "disk":
            project.write("a.txt", lines(l3="mine"))
        case "buffer":
            editor.type(editor.open("a.txt"), "line 3", "mine")
        case "deleted":
            (project.root / "a.txt").unlink()
    project.write("b.txt", lines())
    project.write("c.txt", "never read\n")
    assert session.ask("Again.").prompts == ["Again."]
    assert "a.txt" in latest(model) and not says(latest(model), r"[bc]\.txt")
    assert model.last.extends(model.requests[-2])
    session.ask("And again.")
    assert "a.txt" not in latest(model)


def test_a_second_change_is_named_too_after_a_restart(project, session, model, seen):
    project.write("a.txt", lines(l3="mine"))
    session.ask()
    project.write("a.txt", lines(l3="mine", l9="more"))
    project.run("Changed.", "--continue")
    assert "a.txt" in latest(model)


def test_the_models_own_changes_are_not_named(editor, session, model, seen):
    editor.open("a.txt")
    editor.formatter = str.upper
    moved = call("move_file", **{"from": "b.txt", "to": "d.txt"})
    steps = [
        edit("a.txt", "line 3\n", "x\n"),
        write("n.txt", "n\n"),
        moved,
        call("delete_file", path="n.txt"),
    ]
    model.script(*steps)
    session.ask()
    session.ask("Again.")
    assert ".txt" not in latest(model)


def test_being_told_of_a_change_is_not_having_seen_it(project, session, model, seen):
    project.write("a.txt", lines(l25="mine"))
    model.script(write("a.txt", lines(l2="model")))
    session.ask()
    assert project.read("a.txt") == lines(l2="model", l25="mine")


def test_a_bang_runs_in_the_users_shell_and_the_models_commands_in_bash(project, model):
    script = f'#!/bin/sh\necho "my own shell"\nexec {shutil.which("sh")} "$@"\n'
    project.env["SHELL"] = str(project.write(project.outside / "my shell", script))
    (project.outside / "my shell").chmod(0o755)
    project.mode("off")
    session = project.editor().session()
    assert says(session.ask("!echo $((6 * 7))").result["output"], "my own shell.*42")
    model.script(shell("echo ${BASH_VERSION:+bash}"))
    session.ask()
    assert "42" in model.last.user and "bash" in model.last.result and "my own" not in model.last.result


@pytest.mark.parametrize("value", ["", "/no/such/shell"])
def test_a_bang_with_an_unusable_shell_runs_or_names_it(project, value):
    project.env["SHELL"] = value
    turn = project.editor().session().ask("!echo $((6 * 7))")
    assert says(turn.said + str(turn.results), f"42|{value}" if value else "42")
