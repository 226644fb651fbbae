"""/undo, /redo and /diff over deleted and moved files."""

import random

import pytest

from .helpers import delete, edit, lines, move, statuses, tree, write

CONTENTS = {
    "utf-8 with a bom": b"\xef\xbb\xbfone\r\ntwo\nthree",
    "utf-16": "é\r\nlast\r\n".encode("utf-16"),
    "latin-1": "café crème, déjà vu à côté\n".encode("latin-1"),
    "lone cr": b"one\rtwo\r\r\n",
    "empty": b"",
}
both = pytest.mark.parametrize("step", [delete("a.txt"), move("a.txt", "new/b.txt")], ids=["delete", "move"])


@pytest.fixture(autouse=True)
def file(project):
    return project.write("a.txt", lines())


@both
@pytest.mark.parametrize("name", CONTENTS)
def test_undo_gives_back_the_same_bytes_and_mode_after_a_restart(project, session, model, step, name):
    project.write("a.txt", CONTENTS[name]).chmod(0o750)
    before = tree(project)
    model.script(step)
    assert statuses(session.ask(answer="allow")) == ["ok"]
    after = tree(project)
    assert list(after.values()) == ([] if step.name == "delete_file" else list(before.values()))
    project.run("/undo", "--continue")
    assert tree(project) == before
    project.run("/redo", "--continue")
    assert tree(project) == after


@both
def test_undo_does_not_overwrite_a_file_made_since(project, session, model, step):
    model.script(step)
    session.ask(answer="allow")
    project.write("a.txt", "mine\n")
    undone = session.ask("/undo", answer="deny")
    assert project.read("a.txt") == "mine\n" and "a.txt" in undone.said + str(undone.questions)
    assert step.name == "delete_file" or project.read("new/b.txt") == lines()


def test_undoing_a_move_takes_the_users_later_edits_along(project, session, model):
    model.script(move("a.txt", "b.txt"))
    session.ask(answer="allow")
    project.write("b.txt", lines(l3="mine"))
    session.ask("/undo", answer="deny")
    assert [text for text, _ in tree(project).values()] == [lines(l3="mine").encode()]


def test_a_turn_of_moves_edits_and_deletions_is_undone_and_redone(project, session, model):
    project.write("b.txt", b"\xef\xbb\xbfb\r\n").chmod(0o700)
    before = tree(project)
    session.request("configure", mode="edits")
    swap = [move("a.txt", "t.txt"), move("b.txt", "a.txt"), move("t.txt", "b.txt")]
    model.script(*swap, edit("a.txt", "b", "B"), delete("b.txt"), write("t.txt", "t\n"))
    assert statuses(session.ask()) == ["ok"] * 6
    after = tree(project)
    session.ask("/undo")
    assert tree(project) == before
    session.ask("/redo")
    assert tree(project) == after


@both
def test_diff_can_take_one_back(project, session, model, step):
    project.write("a.txt", CONTENTS["utf-16"]).chmod(0o750)
    before = tree(project)
    model.script(step)
    session.ask(answer="allow")
    question = session.send("/diff").question()
    session.answer("allow", question, hunks=[])
    session.finish("deny")
    assert tree(project) == before


def test_undo_of_a_deletion_and_a_fresh_file_in_its_place_gives_back_the_same_bytes(project, session, model):
    project.write("a.txt", CONTENTS["utf-16"]).chmod(0o700)
    before = tree(project)
    model.script(delete("a.txt"), write("a.txt", "fresh\n"))
    session.ask(answer="allow")
    session.ask("/undo")
    assert tree(project) == before


@pytest.mark.parametrize("action", ["accept_rest", "reject_rest"])
def test_diff_shows_a_move_with_its_edits_as_one_change(project, editor, session, model, action):
    model.script(move("a.txt", "b.txt"), edit("b.txt", "line 3\n", "THREE\n"), move("b.txt", "c.txt"))
    session.ask(answer="allow")
    question = session.send("/diff").question()
    change = question["change"]
    assert (change["op"], change["from"], change["path"], len(change["hunks"])) == (
        "move",
        "a.txt",
        "c.txt",
        1,
    )
    editor.request("agent/review", id=question["id"], revision=change["revision"], action=action)
    session.finish()
    kept = {"c.txt": lines(l3="THREE")} if action == "accept_rest" else {"a.txt": lines()}
    assert {path.name: path.read_text() for path in project.root.iterdir()} == kept


@pytest.mark.parametrize("answer", ["allow", "deny"])
def test_undoing_a_move_keeps_unsaved_work_in_the_moved_file(project, editor, session, model, answer):
    model.script(move("a.txt", "b.txt"))
    session.ask(answer="allow")
    editor.type(buffer := editor.open("b.txt"), "line 3\n", "mine\n")
    assert "b.txt" in session.ask("/undo", answer=answer).said
    assert buffer.text == lines(l3="mine") and [text for text, _ in tree(project).values()] == [
        lines().encode()
    ]


@pytest.mark.parametrize("seed", range(12))
def test_any_run_of_changes_is_undone_and_redone_exactly(project, session, model, seed):
    def step():
        one, two = dice.sample(["a.txt", "b.txt", "c.txt", "d.txt"], 2)
        steps = [move(one, two), move(one, two), delete(one), write(one, f"line {dice.random()}\n")]
        return dice.choice([*steps, edit(one, "line", "lined", all=True)])

    dice = random.Random(seed)
    project.write("b.txt", "line\r\né\r\n".encode("utf-16")).chmod(0o700)
    session.request("configure", mode="edits")
    states = [tree(project)]
    for _ in range(2):
        model.script(*([step() for _ in range(dice.randint(1, 3))] for _ in range(6)))
        statuses(session.ask(answer="allow"))
        states.append(tree(project))
    for command, state in [("/undo", 1), ("/undo", 0), ("/redo", 1), ("/redo", 2), ("/rewind 1", 0)]:
        said = session.ask(command).said
        assert tree(project) == states[state], f"{command}: {said}"


@pytest.mark.parametrize(
    "steps",
    [
        [move("a.txt", "b.txt"), delete("b.txt")],
        [delete("a.txt"), write("a.txt", "fresh\n"), move("a.txt", "b.txt")],
    ],
    ids=["moved then deleted", "replaced then moved"],
)
def test_undo_finds_its_way_back_through_a_move_and_a_deletion(project, session, model, steps):
    project.write("a.txt", CONTENTS["utf-16"]).chmod(0o700)
    before = tree(project)
    model.script(*steps)
    session.ask(answer="allow")
    session.ask("/undo")
    assert tree(project) == before


def test_rejecting_all_of_a_diff_keeps_a_new_file_at_a_moves_old_name(project, editor, session, model):
    model.script(move("a.txt", "b.txt"))
    session.ask(answer="allow")
    project.write("a.txt", "my new file\n")
    ids = [question["id"] for question in session.send("/diff").reviews(2).values()]
    assert editor.request("agent/reviewAll", ids=ids, accept=False)["left"] == ids
    session.request("cancel")
    session.finish()
    assert (project.read("a.txt"), project.read("b.txt")) == ("my new file\n", lines())
