"""Deleting and moving files, as reviewed changes."""

import pytest

from support import call

from .helpers import delete, lines, move, read, says, statuses, tree, write

both = pytest.mark.parametrize("step", [delete("a.txt"), move("a.txt", "new/b.txt")], ids=["delete", "move"])


@pytest.fixture(autouse=True)
def file(project):
    return project.write("a.txt", lines())


def test_a_deletion_is_reviewed_and_the_editor_hears_of_it(project, editor, session, model, file):
    editor.open("a.txt")
    model.script(delete("a.txt"), read("a.txt"))
    question = session.send().question()
    change = question["change"]
    assert (question["kind"], change["op"], change["before"], change["after"]) == (
        "edit",
        "delete",
        lines(),
        "",
    )
    assert project.exists("a.txt")
    session.answer("allow", question)
    assert statuses(session.finish()) == ["ok", "error"]
    assert not project.exists("a.txt") and editor.moves == [{"uri": file.as_uri()}]


def test_a_move_is_one_question_and_the_editor_follows_it_there_and_back(
    project, editor, session, model, file
):
    editor.open("a.txt")
    there, back = (project.root / "new/b.txt").as_uri(), file.as_uri()
    model.script(move("a.txt", "new/b.txt"))
    change = session.send().answer()["change"]
    assert (change["op"], change["from"], change["path"], change["hunks"]) == (
        "move",
        "a.txt",
        "new/b.txt",
        [],
    )
    assert statuses(session.finish()) == ["ok"]
    assert project.read("new/b.txt") == lines() and not project.exists("a.txt")
    session.ask("/undo")
    assert editor.moves == [{"uri": back, "newUri": there}, {"uri": there, "newUri": back}]


@both
@pytest.mark.parametrize("how", ["deny", "reject_rest", "reviewAll", "cancel"])
def test_every_way_of_refusing_leaves_all_as_it_was(project, editor, session, model, step, how):
    before = tree(project)
    model.script(step)
    question = session.send().question()
    match how:
        case "deny":
            session.answer("deny", question)
        case "reject_rest":
            revision = question["change"]["revision"]
            editor.request("agent/review", id=question["id"], revision=revision, action="reject_rest")
        case "reviewAll":
            editor.request("agent/reviewAll", ids=[question["id"]], accept=False)
        case "cancel":
            session.request("cancel")
    assert session.finish().result["isError"]
    assert tree(project) == before and not project.exists("new") and not editor.moves


@both
@pytest.mark.parametrize(
    "kind", ["binary", "folder", "link", "dangling link", "link outside", "huge", "masked"]
)
def test_what_is_not_plain_text_is_refused_or_undoable(project, session, model, file, step, kind):
    file.unlink()
    target = project.write(project.outside / "t.txt" if kind == "link outside" else "t.txt", "target\n")
    match kind:
        case "binary":
            file.write_bytes(bytes(range(256)))
        case "folder":
            project.write("a.txt/inner.txt", "inner\n")
        case "masked":
            file.write_text("[key 0000 hidden by Margent]\n")
        case "huge":
            file.write_bytes(b"0123456789abcde\n" * (17 << 16))
        case _:
            file.symlink_to("nowhere" if kind == "dangling link" else target)
    before = tree(project)
    model.script(step)
    result = session.ask(answer="allow").result
    assert project.read(target) == "target\n"
    if result["isError"]:
        assert says(result["output"], "a.txt|run_command")
    else:
        assert not project.exists("a.txt")
        session.ask("/undo")
    assert tree(project) == before


@both
@pytest.mark.parametrize("mode", ["ask", "off"])
def test_unsaved_work_is_never_dropped_unasked(project, editor, session, model, step, mode):
    session.request("configure", mode=mode)
    buffer = editor.open("a.txt")
    editor.type(buffer, "line 3", "mine")
    model.script(step)
    turn = session.ask(answer="deny")
    assert "mine" in buffer.text
    if turn.result["isError"]:
        assert project.read("a.txt") == lines()
        assert says(turn.result["output"] + str([asked.get("detail") for asked in turn.questions]), "unsaved")
    else:
        assert project.read("new/b.txt") == lines(l3="mine")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (delete("gone.txt"), "gone.txt"),
        (move("gone.txt", "new.txt"), "gone.txt"),
        (move("a.txt", "b.txt"), "exists|already"),
        (move("a.txt", "empty.txt"), "exists|already"),
        (move("a.txt", "unsaved.txt"), "exists|already|unsaved"),
        (move("a.txt", "./a.txt"), "exists|already|same"),
        (move("a.txt", "sub"), "exists|already|folder"),
        (move("a.txt", "b.txt/c.txt"), "b.txt"),
        (delete(""), "folder|path"),
        (delete("link/"), "link"),
        (delete("link/."), "link"),
        (delete("gone/../link"), "link"),
        (move("link/", "new.txt"), "link"),
    ],
    ids=lambda value: getattr(value, "arguments", ""),
)
def test_a_call_that_cannot_run_asks_nobody(project, editor, session, model, step, cause):
    for name, text in {"b.txt": "b\n", "empty.txt": "", "sub/c.txt": "c\n"}.items():
        project.write(name, text)
    (project.root / "link").symlink_to("b.txt")
    editor.open("unsaved.txt", "mine\n")
    before = tree(project)
    model.script(step)
    result = session.ask().result
    assert result["status"] == "error" and says(result["output"], cause)
    assert tree(project) == before


@pytest.mark.parametrize(
    ("mode", "step"),
    [
        ("off", delete("../outside/o.txt")),
        ("off", delete("out/o.txt")),
        ("off", delete(".env")),
        ("off", move("../outside/o.txt", "in.txt")),
        ("off", move("a.txt", "../outside/new.txt")),
        ("off", move("a.txt", "out/new.txt")),
        ("off", move(".env", "plain.txt")),
        ("off", move("a.txt", ".envrc")),
        ("edits", delete(".git/config")),
        ("edits", move(".git/config", "config")),
        ("edits", move("a.txt", ".git/hooks/pre-commit")),
        ("edits", move("a.txt", ".margent/config.yaml")),
    ],
    ids=lambda value: getattr(value, "arguments", value),
)
def test_both_ends_pass_the_gate(project, session, model, mode, step):
    for name in ["../outside/o.txt", ".env", ".git/config"]:
        project.write(name, "hunter2\n")
    (project.root / "out").symlink_to(project.outside)
    before = tree(project)
    session.request("configure", mode=mode)
    model.script(step)
    turn = session.ask(answer="deny")
    assert turn.questions and statuses(turn) == ["refused"]
    assert tree(project) == before and "hunter2" not in model.last.text


@both
@pytest.mark.parametrize(("mode", "status"), [("plan", "refused"), ("ask", "refused"), ("edits", "ok")])
def test_each_mode_treats_them_as_edits(project, use, step, mode, status):
    project.mode(mode)
    assert use(step)["status"] == status
    assert project.exists("a.txt") == (status == "refused")


@both
@pytest.mark.parametrize("where", ["disk", "buffer"])
def test_work_done_during_the_review_is_not_lost(project, editor, session, model, step, where):
    buffer = editor.open("a.txt") if where == "buffer" else None
    model.script(step)
    question = session.send().question()
    if buffer:
        editor.type(buffer, "line 30\n", "line 30\nmine\n")
    else:
        project.write("a.txt", lines() + "mine\n")
    session.answer("allow", question)
    session.finish("deny")
    survivor = "a.txt" if project.exists("a.txt") else "new/b.txt"
    assert (buffer.text if buffer and survivor == "a.txt" else project.read(survivor)) == lines() + "mine\n"


@pytest.mark.parametrize("mine", ["mine\n", ""], ids=["text", "empty"])
def test_a_target_made_during_the_review_is_not_overwritten(project, session, model, mine):
    model.script(move("a.txt", "b.txt"))
    question = session.send().question()
    project.write("b.txt", mine)
    session.answer("allow", question)
    assert session.finish("deny").result["isError"]
    assert (project.read("a.txt"), project.read("b.txt")) == (lines(), mine)


def test_an_edited_draft_survives_a_move_that_could_not_land(editor, session, model):
    buffer = editor.open("a.txt")
    model.script(move("a.txt", "b.txt"))
    asked = session.send().question()
    editor.type(buffer, "line 30", "typed")
    session.answer(question=asked, content=lines(l1="my draft"))
    assert "my draft" in session.question()["change"]["after"]


def test_a_deletion_that_the_user_cut_down_keeps_the_file(project, session, model):
    model.script(delete("a.txt"))
    session.send().answer(content="line 1\n")
    session.finish()
    assert project.read("a.txt") == "line 1\n" and says(model.last.result, "line 1")


def test_a_deleted_secret_file_is_not_told_to_the_model(project, session, model):
    project.write(".env", "TOKEN=hunter2\n")
    model.script(delete(".env"))
    assert statuses(session.ask(answer="allow")) == ["ok"]
    assert "hunter2" not in model.last.text


def test_work_that_the_model_has_not_seen_is_not_deleted_unasked(project, session, model):
    def after_the_user_saves(_):
        project.write("a.txt", lines() + "mine\n")
        return delete("a.txt")

    session.request("configure", mode="edits")
    model.script(read("a.txt"), after_the_user_saves)
    session.ask(answer="deny")
    assert project.read("a.txt") == lines() + "mine\n"


def test_what_the_model_saw_of_a_file_follows_it(project, session, model):
    def after_the_user_saves(_):
        project.write("a.txt", lines(l25="mine"))
        return [move("a.txt", "b.txt"), write("b.txt", lines(l2="model"))]

    session.request("configure", mode="edits")
    model.script(read("a.txt"), after_the_user_saves)
    session.ask()
    assert project.read("b.txt") == lines(l2="model", l25="mine")


@pytest.mark.parametrize("together", [True, False], ids=["one reply", "two replies"])
def test_anchors_follow_a_moved_file(project, session, model, together):
    def anchored(request):
        return call("edit_file", path="b.txt", edits=[{"from": request.anchor(3), "text": "THREE"}])

    steps = [lambda request: [move("a.txt", "b.txt"), anchored(request)]]
    model.script(read("a.txt"), *(steps if together else [move("a.txt", "b.txt"), anchored]))
    assert statuses(session.ask(answer="allow")) == ["ok"] * 3
    assert project.read("b.txt") == lines(l3="THREE")
