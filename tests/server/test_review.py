"""Reviewing a proposed change, in one answer or step by step."""

import random

import pytest

from support import RpcError

from .helpers import edit, lines, read, says, write

PROPOSAL = {"l3": "THREE", "l15": "FIFTEEN", "l27": "LAST"}


class Review:
    """Takes steps as a client does, and checks that each step's edits lead to the texts it gives."""

    def __init__(self, session):
        self.session, self.question = session, session.question()
        self.change = self.question["change"]

    def step(self, action=None, **params):
        params = {"revision": self.change["revision"]} | params | ({"action": action} if action else {})
        state = self.session.editor.request("agent/review", id=self.question["id"], **params)
        for side, text in [
            ("before", self.change["before"]),
            ("after", params.get("draft", self.change["after"])),
        ]:
            rows = text.splitlines(keepends=True)
            for change in state[f"{side}Edits"]:
                rows[change["start"] : change["end"]] = [change["text"]]
            assert "".join(rows) == state["change"][side]
        self.change = state["change"]
        return state["done"]

    def answer(self, decision="allow", **params):
        self.session.answer(decision, self.question, **params)
        return self.session.finish().result


@pytest.fixture
def propose(project, session, model):
    def propose(before, after):
        project.write("a.txt", before)
        model.script(read("a.txt"), write("a.txt", after))
        return Review(session.send())

    return propose


@pytest.fixture
def review(propose):
    return propose(lines(), lines(**PROPOSAL))


def test_a_proposal_shows_both_texts_and_writes_nothing(project, review):
    change = review.change
    assert (review.question["kind"], change["path"], change["op"]) == ("edit", "a.txt", "modify")
    assert (change["before"], change["after"]) == (lines(), lines(**PROPOSAL))
    assert [(hunk["beforeStart"], hunk["afterLines"]) for hunk in change["hunks"]] == [
        (2, 1),
        (14, 1),
        (26, 1),
    ]
    assert project.read("a.txt") == lines()


def test_allow_takes_it_all(project, review):
    assert "+FIFTEEN" in review.answer()["diff"]
    assert project.read("a.txt") == lines(**PROPOSAL)


def test_deny_writes_nothing_and_the_model_hears_the_reason(project, model, review):
    review.step("accept", line=2)
    assert review.answer("deny", feedback="Use the helper instead.")["status"] == "refused"
    assert "Use the helper instead." in model.last.result
    assert project.read("a.txt") == lines()


def test_some_hunks_are_kept_and_the_model_hears_which(project, model, review):
    result = review.answer(hunks=[0, 2])
    assert project.read("a.txt") == lines(l3="THREE", l27="LAST")
    assert "FIFTEEN" not in result["diff"]
    assert says(model.last.result, "(refused|rejected).*FIFTEEN")


def test_no_hunks_is_a_refusal(project, review):
    assert review.answer(hunks=[])["status"] == "refused"
    assert project.read("a.txt") == lines()


def test_the_users_own_text_is_written_and_the_model_sees_it(project, model, review):
    review.answer(content=lines(l3="my way"))
    assert project.read("a.txt") == lines(l3="my way")
    assert "my way" in model.last.result


@pytest.mark.parametrize("bad", [{"hunks": [7]}, {"hunks": [-1]}, {"hunks": [0], "content": "x"}], ids=str)
def test_a_bad_answer_leaves_the_question_open(project, review, bad):
    with pytest.raises(RpcError):
        review.answer(**bad)
    review.answer(hunks=[1])
    assert project.read("a.txt") == lines(l15="FIFTEEN")


def test_the_first_answer_wins(project, session, review):
    review.answer("deny")
    session.answer("allow", review.question)
    assert session.turn.of("confirm_resolved") == [{"id": review.question["id"], "decision": "deny"}]
    assert project.read("a.txt") == lines()


def test_decided_hunks_leave_the_diff_and_the_last_one_finishes(project, session, review):
    assert not review.step("accept", line=2)
    assert not review.step("reject", line=14, comment="Fifteen is fine.")
    assert (review.change["before"], review.change["after"]) == (
        lines(l3="THREE"),
        lines(l3="THREE", l27="LAST"),
    )
    assert (review.change["accepted"], review.change["rejected"], len(review.change["hunks"])) == (1, 1, 1)
    assert project.read("a.txt") == lines()
    assert review.step("accept", line=26, side="before")
    assert "Fifteen is fine." in session.finish().result["output"]
    assert project.read("a.txt") == lines(l3="THREE", l27="LAST")


@pytest.mark.parametrize(
    ("first", "rest", "kept"),
    [
        ("accept", "reject_rest", ["l3"]),
        ("reject", "accept_rest", ["l15", "l27"]),
        ("reject", "reject_rest", []),
    ],
)
def test_deciding_the_rest_finishes(project, session, review, first, rest, kept):
    review.step(first, line=2)
    assert review.step(rest)
    session.finish()
    assert project.read("a.txt") == lines(**{line: PROPOSAL[line] for line in kept})


def test_part_of_a_hunk_can_be_accepted(project, session, propose):
    review = propose("a\nz\n", "a\n1\n2\n3\nz\n")
    review.step("accept", line=1, lastLine=2)
    review.step("reject_rest")
    session.finish()
    assert project.read("a.txt") == "a\n1\n2\nz\n"


def test_part_of_a_deletion_can_be_rejected(project, session, propose):
    review = propose("a\n1\n2\n3\nz\n", "a\nz\n")
    review.step("reject", side="before", line=2, lastLine=2)
    review.step("accept_rest")
    session.finish()
    assert project.read("a.txt") == "a\n2\nz\n"


def test_part_of_a_hunk_at_the_end_of_a_file_without_a_newline(project, session, propose):
    review = propose("a\nb", "a\nb\nc\nd")
    review.step("reject", line=3, lastLine=3)
    review.step("accept_rest")
    session.finish()
    assert project.read("a.txt").splitlines() == ["a", "b", "c"]


def test_a_step_can_be_taken_back(review):
    review.step("reject", line=2)
    review.step("undo")
    assert (review.change["after"], review.change["rejected"]) == (lines(**PROPOSAL), 0)


def test_a_comment_decides_nothing_and_reaches_the_model(model, review):
    review.step("comment", line=14, comment="Why capitals?")
    assert len(review.change["hunks"]) == 3
    review.answer()
    assert "Why capitals?" in model.last.result


def test_an_edited_draft_needs_a_deliberate_finish(project, session, review):
    assert not review.step("accept", draft=lines(l3="my way"), line=2)
    assert review.change["hunks"] == [] and project.read("a.txt") == lines()
    assert review.step("accept_rest")
    assert "my way" in session.finish().result["output"]
    assert project.read("a.txt") == lines(l3="my way")


def test_a_stale_or_misplaced_step_is_refused(review):
    stale = review.change["revision"]
    review.step("accept", line=2)
    with pytest.raises(RpcError) as refusal:
        review.step("accept", line=14, revision=stale)
    assert refusal.value.code == -32801
    with pytest.raises(RpcError):
        review.step("accept", line=9000)
    review.step(revision=0)
    assert len(review.change["hunks"]) == 2


def test_resuming_gives_the_review_as_it_stands(editor, review):
    review.step("accept", line=2)
    assert editor.resume().replay.questions[0]["change"] == review.change


def test_a_new_file_is_reviewed_and_a_refusal_leaves_no_folder(project, session, model):
    model.script(write("new/a.txt", "hello\n"))
    review = Review(session.send())
    assert (review.change["op"], review.change["before"]) == ("create", "")
    review.step("reject_rest")
    session.finish()
    assert not project.exists("new")


def test_each_file_of_a_reply_is_a_question_of_its_own(project, session, model):
    model.script([write("a.txt", "a"), write("b.txt", "b")])
    session.send()
    answers = {"a.txt": "deny", "b.txt": "allow"}
    for _ in answers:
        question = session.question()
        session.answer(answers[question["change"]["path"]], question)
    session.finish()
    assert (project.exists("a.txt"), project.exists("b.txt")) == (False, True)


def test_two_reviewed_edits_of_one_file_both_land(project, session, model):
    project.write("a.txt", "one\ntwo\n")
    model.script([edit("a.txt", "one", "ONE"), edit("a.txt", "two", "TWO")])
    session.ask(answer="allow")
    assert project.read("a.txt") == "ONE\nTWO\n"


def test_a_review_of_a_crlf_file_is_in_lf(project, propose):
    review = propose("a\r\nb\r\n", "A\nb\n")
    assert review.change["before"] == "a\nb\n"
    review.answer(content="A\nmine\nb\n")
    assert project.read("a.txt") == "A\r\nmine\r\nb\r\n"


def test_a_change_on_disk_during_the_review_is_merged(project, review):
    project.write("a.txt", lines(l9="mine"))
    review.answer()
    assert project.read("a.txt") == lines(l9="mine", **PROPOSAL)


def test_a_conflict_opens_the_review_again_with_the_draft(project, session, review):
    project.write("a.txt", lines(l3="mine"))
    session.answer("allow", review.question, content=lines(l3="THREE", l20="drafted"))
    again = Review(session)
    assert says(again.question["detail"], "changed|conflict")
    assert again.change["before"] == project.read("a.txt") == lines(l3="mine")
    assert "drafted" in again.change["after"]
    again.answer(hunks=[1])
    assert project.read("a.txt") == lines(l3="mine", l20="drafted")


def test_a_file_created_during_the_review_is_not_overwritten(project, session, model):
    model.script(write("a.txt", "theirs\n"))
    question = session.send().question()
    project.write("a.txt", "mine\n")
    session.answer("allow", question)
    session.finish("deny")
    assert project.read("a.txt") == "mine\n"


def test_a_file_deleted_during_the_review_is_not_silently_restored(project, session, review):
    (project.root / "a.txt").unlink()
    session.answer("allow", review.question)
    assert session.finish("deny").result["isError"]
    assert not project.exists("a.txt")


@pytest.mark.parametrize("action", ["accept", "reject"])
def test_deciding_line_by_line_in_any_order_ends_at_one_of_the_two_texts(project, session, propose, action):
    dice = random.Random(action)

    def sample(own):
        rows = [own, *dice.choices(["a", "b", "}", "", own], k=dice.randrange(7))]
        return "\n".join(dice.sample(rows, len(rows))) + dice.choice(["\n", ""])

    for _ in range(15):
        before, after = sample("old"), sample("new")
        review, done = propose(before, after), False
        while not done:
            hunk = dice.choice(review.change["hunks"])
            side = dice.choice([side for side in ("before", "after") if hunk[f"{side}Lines"]])
            line = hunk[f"{side}Start"] + dice.randrange(hunk[f"{side}Lines"])
            done = review.step(action, side=side, line=line, lastLine=line)
        session.finish()
        assert project.read("a.txt") == (after if action == "accept" else before)
