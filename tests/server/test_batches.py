"""All the changes of one reply, proposed together."""

import itertools

import pytest

from support import call, wait_for

from .helpers import (
    delete,
    edit,
    every_wire,
    lines,
    move,
    on_disk_stores,
    read,
    says,
    shell,
    statuses,
    transcript,
    write,
)

NAMES = ["a.txt", "b.txt", "c.txt"]


def append(name):
    """An edit that shows if it lands twice."""
    return edit(name, "line 30\n", "line 30\nadded\n")


@pytest.fixture(autouse=True)
def files(project):
    for name in NAMES:
        project.write(name, lines())


@pytest.fixture
def added(project):
    return lambda: [project.read(name).count("added") for name in NAMES]


@pytest.fixture
def asked(session, model):
    """The open questions of a reply that appends to each file."""
    model.script([append(name) for name in NAMES])
    return session.send().reviews(3)


def review_all(editor, questions, accept=True):
    return editor.request("agent/reviewAll", ids=[question["id"] for question in questions], accept=accept)


@every_wire
def test_the_questions_open_together_in_order(session, asked, added):
    assert list(asked) == NAMES and added() == [0, 0, 0]
    assert review_all(session.editor, asked.values()) == {"left": []}
    assert statuses(session.finish()) == ["ok"] * 3 and added() == [1, 1, 1]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_each_file_lands_as_it_is_answered_in_any_order(session, model, asked, added, order):
    for at in order:
        session.answer("deny" if at == 1 else "allow", asked[NAMES[at]], feedback=f"Reason {at}.")
        wait_for(lambda at=at: at == 1 or added()[at])
    assert statuses(session.finish()) == ["ok", "refused", "ok"] and added() == [1, 0, 1]
    assert all(
        NAMES[at] in result and f"Reason {at}." in result for at, result in enumerate(model.last.results)
    )
    session.ask("/undo")
    assert added() == [0, 0, 0]


def test_many_files_open_at_once(project, editor, session, model):
    model.script([write(f"new/{n}.txt", f"{n}\n") for n in range(40)])
    review_all(editor, session.send().reviews(40).values())
    assert statuses(session.finish()) == ["ok"] * 40
    assert [project.read(f"new/{n}.txt") for n in range(40)] == [f"{n}\n" for n in range(40)]


@pytest.mark.parametrize(
    ("steps", "path", "op", "after"),
    [
        ([edit("a.txt", "line 3\n", "x\n"), edit("./a.txt", "x\n", "y\n")], "a.txt", "modify", lines(l3="y")),
        ([write("n.txt", "one\n"), edit("n.txt", "one", "two")], "n.txt", "create", "two\n"),
        ([append("a.txt"), write("a.txt", "whole\n")], "a.txt", "modify", "whole\n"),
        ([move("a.txt", "n.txt"), append("n.txt")], "n.txt", "move", lines() + "added\n"),
        ([append("a.txt"), move("a.txt", "n.txt")], "n.txt", "move", lines() + "added\n"),
        ([move("a.txt", "t.txt"), move("t.txt", "n.txt")], "n.txt", "move", lines()),
        ([delete("a.txt"), write("a.txt", "fresh\n")], "a.txt", "modify", "fresh\n"),
    ],
    ids=lambda value: "+".join(step.name for step in value) if isinstance(value, list) else "",
)
def test_changes_to_one_file_compose_into_one_proposal(project, session, model, steps, path, op, after):
    model.script(steps)
    change = session.send().answer()["change"]
    assert (change["path"], change["op"], change["after"]) == (path, op, after)
    assert statuses(session.finish()) == ["ok", "ok"]
    assert project.read(path) == after and project.exists("a.txt") == (op != "move")
    session.ask("/undo")
    assert {file.name: file.read_text() for file in project.root.iterdir()} == dict.fromkeys(NAMES, lines())


def test_anchors_from_one_read_serve_every_edit_of_the_reply(project, session, model):
    def edits(request):
        texts = {3: "one\ntwo", 20: "twenty"}
        return [
            call("edit_file", path="a.txt", edits=[{"from": request.anchor(line), "text": text}])
            for line, text in texts.items()
        ]

    model.script(read("a.txt"), edits)
    session.send().answer()
    session.finish()
    assert project.read("a.txt") == lines(l3="one\ntwo", l20="twenty")


def test_a_refused_proposal_refuses_each_of_its_calls(session, model, added):
    model.script([append("a.txt"), append("b.txt"), edit("a.txt", "line 3\n", "x\n")])
    asked = session.send().reviews(2)
    session.answer("deny", asked["a.txt"])
    session.answer("allow", asked["b.txt"])
    assert statuses(session.finish()) == ["refused", "ok", "refused"] and added() == [0, 1, 0]


def test_a_partly_kept_proposal_says_what_was_refused(project, session, model):
    model.script([edit("a.txt", "line 3\n", "THREE\n"), edit("a.txt", "line 20\n", "TWENTY\n")])
    session.send().answer(hunks=[1])
    session.finish()
    assert project.read("a.txt") == lines(l20="TWENTY")
    assert says("".join(model.last.results), "(refused|rejected).*THREE")


@pytest.mark.parametrize(
    "bad",
    [edit("a.txt", "absent", "x"), call("write_file", path="a.txt"), call("edit_file", "{"), delete("gone")],
    ids=["no match", "no content", "not json", "no file"],
)
def test_a_failing_call_does_not_spoil_the_others(project, editor, session, model, bad):
    model.script([append("a.txt"), bad, append("b.txt")])
    review_all(editor, session.send().reviews(2).values())
    assert statuses(session.finish()) == ["ok", "error", "ok"]
    assert project.read("a.txt") == project.read("b.txt") == lines() + "added\n"


@pytest.mark.parametrize("gone", [delete("a.txt"), move("a.txt", "n.txt")], ids=["deleted", "moved"])
def test_a_file_that_the_batch_took_away_cannot_be_edited(project, session, model, gone):
    model.script([gone, append("a.txt")])
    assert statuses(session.ask(answer="allow")) == ["ok", "error"]
    assert not project.exists("a.txt")


@pytest.mark.parametrize(
    "steps",
    [
        [write("n.txt", "one\n"), delete("n.txt")],
        [edit("a.txt", "line 3\n", "x\n"), edit("a.txt", "x\n", "line 3\n")],
    ],
    ids=["made and deleted", "edited back"],
)
def test_changes_that_cancel_out_leave_all_as_it_was(project, session, model, steps):
    model.script(steps)
    assert statuses(session.ask(answer="allow")) == ["ok", "ok"]
    assert {file.name: file.read_text() for file in project.root.iterdir()} == dict.fromkeys(NAMES, lines())


@pytest.mark.parametrize(
    "steps",
    [
        [move("a.txt", "n.txt"), write("a.txt", "fresh\n")],
        [move("a.txt", "n.txt"), move("b.txt", "a.txt")],
        [move("a.txt", "n.txt"), move("b.txt", "n.txt")],
        [move("a.txt", "n.txt"), move("n.txt", "a.txt")],
        [write("n.txt", "new\n"), move("n.txt", "a.txt")],
        [move("a.txt", "t.txt"), move("b.txt", "a.txt"), move("t.txt", "b.txt")],
    ],
    ids=["refilled", "chained", "one target", "back", "a new file", "swapped"],
)
@pytest.mark.parametrize("first", ["allow", "deny"])
def test_changes_that_hang_on_a_move_lose_no_file(project, session, model, steps, first):
    project.write("a.txt", "only in a\n")
    project.write("b.txt", "only in b\n")
    model.script(steps)
    session.send().answer(first)
    done = statuses(session.finish("allow" if first == "allow" else "deny"))
    texts = [file.read_text() for file in project.root.iterdir()]
    assert (texts.count("only in a\n"), texts.count("only in b\n")) == (1, 1)
    assert done[0] == {"allow": "ok", "deny": "refused"}[first]


def test_a_command_ends_the_batch_and_sees_it(project, session, model):
    model.script([append("a.txt"), append("b.txt"), shell("cat *.txt | grep -c added"), append("c.txt")])
    asked = session.send().reviews(2)
    session.answer("allow", asked["b.txt"])
    wait_for(lambda: "added" in project.read("b.txt"))
    assert len(session.turn.questions) == 2
    session.answer("allow", asked["a.txt"])
    assert session.answer()["kind"] == "command"
    assert session.answer()["change"]["path"] == "c.txt"
    assert statuses(session.finish()) == ["ok"] * 4 and says(model.last.results[2], r"\b2\b")


@pytest.mark.parametrize("decision", ["allow", "deny"])
def test_a_read_after_an_edit_shows_the_truth(session, model, decision):
    model.script([append("a.txt"), read("a.txt"), append("b.txt")])
    session.ask(answer=decision)
    assert ("added" in model.last.results[1]) == (decision == "allow")


def test_reject_all_keeps_what_was_accepted(project, editor, session, model):
    model.script([write("a.txt", lines(l3="THREE", l20="TWENTY")), append("b.txt")])
    asked = session.send().reviews(2)
    first = asked["a.txt"]
    editor.request(
        "agent/review", id=first["id"], revision=first["change"]["revision"], action="accept", line=2
    )
    review_all(editor, asked.values(), accept=False)
    assert statuses(session.finish()) == ["ok", "refused"]
    assert (project.read("a.txt"), project.read("b.txt")) == (lines(l3="THREE"), lines())


def test_accept_all_takes_only_the_named_and_skips_the_answered(editor, session, asked, added):
    session.answer("deny", asked["a.txt"])
    assert review_all(editor, [asked["a.txt"], asked["b.txt"], {"id": "unknown"}]) == {"left": []}
    wait_for(lambda: added() == [0, 1, 0])
    session.answer("deny", asked["c.txt"])
    assert statuses(session.finish()) == ["refused", "ok", "refused"]


def test_accept_all_leaves_a_change_with_a_warning_open(project, editor, session, model):
    model.script([append("a.txt"), write("b.txt", "line 1\n// ... rest of the code\n"), append("b.txt")])
    asked = session.send().reviews(2)
    assert review_all(editor, asked.values()) == {"left": [asked["b.txt"]["id"]]}
    assert review_all(editor, asked.values(), accept=False) == {"left": []}
    session.finish()
    assert "added" in project.read("a.txt") and project.read("b.txt") == lines()


def test_accept_all_answers_no_command(project, editor, session, model):
    model.script(shell("touch made"))
    question = session.send().question()
    review_all(editor, [question])
    session.answer("deny", question)
    assert statuses(session.finish()) == ["refused"] and not project.exists("made")


@pytest.mark.parametrize("place", [".git/config", "../outside/o.txt", ".env"])
def test_a_guarded_file_still_asks_among_edits_that_pass(project, session, model, added, place):
    session.request("configure", mode="edits")
    model.script([append("a.txt"), write(place, "x\n"), append("b.txt")])
    assert statuses(session.ask(answer="deny")) == ["ok", "refused", "ok"]
    assert added() == [1, 1, 0] and not project.exists(place)


def test_a_later_call_does_not_wash_away_an_earlier_warning(project, editor, session, model):
    session.request("configure", mode="off")
    buffer = editor.open("a.txt", "mine\n")
    model.script([write("a.txt", "theirs\n"), edit("a.txt", "theirs", "still theirs")])
    assert says(session.send().answer("deny")["detail"], "unsaved")
    session.finish("deny")
    assert buffer.text == "mine\n"


def test_a_conflict_in_one_file_reopens_that_one_alone(project, editor, session, asked, added):
    project.write("b.txt", lines() + "mine\n")
    review_all(editor, asked.values())
    again = session.question()
    assert again["change"]["path"] == "b.txt" and again["detail"]
    wait_for(lambda: added() == [1, 0, 1])
    session.answer("deny", again)
    assert statuses(session.finish()) == ["ok", "refused", "ok"]


def test_a_cancel_keeps_what_landed_and_withdraws_the_rest(editor, session, model, asked, added):
    session.answer("allow", asked["b.txt"])
    wait_for(lambda: added()[1])
    session.request("cancel")
    turn = session.finish()
    assert statuses(turn) == ["cancelled", "ok", "cancelled"] and len(turn.of("confirm_resolved")) == 3
    review_all(editor, asked.values())
    session.ask("Go on.")
    assert added() == [0, 1, 0] and len(model.last.results) == 3


@on_disk_stores
@pytest.mark.parametrize("answered", range(3))
@pytest.mark.parametrize("first", ["allow", "deny"])
def test_after_a_kill_the_unanswered_are_offered_again(
    project, editor, session, model, asked, added, answered, first
):
    session.answer(first, asked.pop(NAMES[answered]))
    session.wait("tool_result")
    editor.kill()
    resumed = project.editor().resume()
    again = resumed.reviews(2)
    assert {name: question["id"] for name, question in again.items()} == {
        name: question["id"] for name, question in asked.items()
    }
    assert sum(added()) == (first == "allow")
    review_all(resumed.editor, again.values())
    resumed.finish()
    expected = [int(at != answered or first == "allow") for at in range(3)]
    assert added() == expected
    assert statuses(transcript(project.editor())) == [["refused", "ok"][landed] for landed in expected]
    assert len(model.last.results) == 3


def test_after_a_kill_a_composed_proposal_comes_back_whole(project, editor, session, model):
    model.script([append("a.txt"), move("b.txt", "n.txt"), edit("a.txt", "line 3\n", "x\n"), append("n.txt")])
    asked = session.send().reviews(2)
    editor.kill()
    resumed = project.editor().resume()
    assert resumed.reviews(2) == asked
    review_all(resumed.editor, asked.values())
    resumed.finish()
    assert (project.read("a.txt"), project.read("n.txt")) == (lines(l3="x") + "added\n", lines() + "added\n")


def test_after_a_kill_a_laxer_mode_applies_nothing(project, editor, model, asked, added):
    editor.kill()
    project.run("Go on.", "--continue", "--mode", "off")
    assert added() == [0, 0, 0] and len(model.last.results) == 3


def test_after_a_kill_an_edit_that_passed_beside_a_question_is_not_repeated(
    project, editor, session, model, added
):
    session.request("configure", mode="edits")
    model.script([append("a.txt"), write("b.txt", "// ... rest of the code\n"), append("c.txt")])
    session.send().question()
    wait_for(lambda: added() == [1, 0, 1])
    editor.kill()
    resumed = project.editor().resume()
    resumed.answer("deny")
    resumed.finish()
    assert added() == [1, 0, 1] and project.read("b.txt") == lines()


@pytest.mark.parametrize("events", range(0, 12, 2))
def test_a_kill_while_the_batch_lands_repeats_nothing(project, editor, session, model, events):
    names = [f"{n}.txt" for n in range(8)]
    for name in names:
        project.write(name, lines())
    model.script([append(name) for name in names * 2])
    ids = [question["id"] for question in session.send().reviews(8).values()]
    seen = len(session.turn)
    editor.send({"id": "last", "method": "agent/reviewAll", "params": {"ids": ids, "accept": True}})
    editor.wait(lambda: len(session.turn) >= seen + events * 2, "the moment to kill")
    editor.kill()
    resumed = project.editor().resume()
    for _ in resumed.replay.questions:
        resumed.answer()
    if resumed.replay.questions:
        resumed.finish("allow")
    assert all(project.read(name).count("added") <= 2 for name in names)
    assert len(statuses(transcript(project.editor()))) == 16


def test_a_call_that_failed_on_a_refused_draft_does_not_make_that_draft_known(project, session, model):
    model.script(read("a.txt"), [edit("a.txt", "line 3\n", "THREE\n"), edit("a.txt", "THREE\nline 5", "x")])
    session.ask(answer="deny")
    model.script(write("a.txt", lines(l3="THREE", l20="TWENTY")))
    assert session.send("On second thought, do.").question()["change"]["after"] == lines(
        l3="THREE", l20="TWENTY"
    )
