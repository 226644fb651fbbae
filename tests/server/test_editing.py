"""edit_file and write_file on files that no editor has open."""

import os

import pytest

from support import call, stop

from .helpers import edit, every_wire, lines, read, says, write


@pytest.fixture(autouse=True)
def edits_pass(project):
    project.mode("edits")


def anchored(first, last, text, before=lambda: None):
    """A reply that edits a.txt by the anchors that the model was shown, once `before` has run."""

    def reply(request):
        before()
        span = {"from": request.anchor(first)} | ({"to": request.anchor(last)} if last else {})
        return call("edit_file", path="a.txt", edits=[span | {"text": text}])

    return reply


@pytest.mark.parametrize(
    ("first", "last", "text", "expected"),
    [
        (2, None, "B", "a\nB\nc\n"),
        (2, None, "B\n", "a\nB\nc\n"),
        (1, 2, "x\ny\nz", "x\ny\nz\nc\n"),
        (2, 3, "", "a\n"),
        (3, None, "c\nd", "a\nb\nc\nd\n"),
    ],
)
def test_anchors_replace_whole_lines(project, use, first, last, text, expected):
    project.write("a.txt", "a\nb\nc\n")
    assert use(read("a.txt"), anchored(first, last, text))["status"] == "ok"
    assert project.read("a.txt") == expected


def test_an_edit_returns_anchors_that_work_without_another_read(project, use):
    project.write("a.txt", lines())
    use(read("a.txt"), anchored(3, None, "new\nnewer"), anchored("newer", None, "newest"))
    assert project.read("a.txt") == lines(l3="new\nnewest")


def test_old_anchors_survive_the_models_own_edit_above_them(project, use):
    project.write("a.txt", lines())
    use(read("a.txt"), anchored(2, None, "x\ny\nz"), anchored("line 25", None, "late"))
    assert project.read("a.txt") == lines(l2="x\ny\nz", l25="late")


def test_lines_that_merely_moved_are_followed(project, use):
    project.write("a.txt", lines())
    use(read("a.txt"), anchored(10, None, "ten", lambda: project.write("a.txt", "top\n" + lines())))
    assert project.read("a.txt") == "top\n" + lines(l10="ten")


def test_a_moved_brace_is_not_mistaken_for_its_twin(project, use):
    text = "fn a() {\n}\nfn b() {\n}\n"
    project.write("a.txt", text)
    use(read("a.txt"), anchored(4, None, "} // b", lambda: project.write("a.txt", "fn new() {\n}\n" + text)))
    assert project.read("a.txt") == "fn new() {\n}\nfn a() {\n}\nfn b() {\n} // b\n"


def test_a_change_inside_the_range_stops_the_edit_and_is_marked(project, use):
    project.write("a.txt", lines())
    result = use(read("a.txt"), anchored(9, 11, "gone", lambda: project.write("a.txt", lines(l10="mine"))))
    assert result["isError"] and says(result["output"], r">>> ?10#\w\w\|mine")
    assert project.read("a.txt") == lines(l10="mine")


def test_a_range_over_lines_the_model_never_saw_is_refused(project, use):
    project.write("a.txt", lines())
    assert use(read("a.txt", limit=2), read("a.txt", offset=29), anchored(1, 30, "gone"))["isError"]
    assert project.read("a.txt") == lines()


def test_anchors_work_after_a_restart(project, model):
    project.write("a.txt", lines())
    model.script(read("a.txt"), "Read.", anchored(5, 7, "short"))
    project.run()
    project.run("Go on.", "--continue")
    assert project.read("a.txt") == lines().replace("line 5\nline 6\nline 7\n", "short\n")


def test_a_new_modification_time_alone_is_no_change(project, use):
    path = project.write("a.txt", "a\n")
    assert use(read("a.txt"), anchored(1, None, "A", lambda: os.utime(path, (1, 1))))["status"] == "ok"


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([], "edit"),
        ([{"old": "", "text": "x"}], "empty"),
        ([{"old": "one"}], "text"),
        ([{"text": "x"}], "from|old"),
        ([{"old": "twin", "text": "x"}], r"\b2\b"),
        ([{"old": "one", "text": "x"}, {"old": "absent", "text": "y"}], "not|no "),
        ([{"old": "one\ntwo", "text": "x"}, {"old": "two", "text": "y"}], "overlap"),
        ([{"from": "banana", "text": "x"}], "anchor"),
        ([{"from": "0#aa", "text": "x"}], "0"),
        ([{"from": "99#aa", "text": "x"}], "99"),
    ],
)
def test_a_bad_edit_changes_nothing_and_says_why(project, use, edits, cause):
    project.write("a.txt", "one\ntwo\ntwin\ntwin\n")
    result = use(read("a.txt"), call("edit_file", path="a.txt", edits=edits))
    assert result["isError"] and says(result["output"], cause)
    assert project.read("a.txt") == "one\ntwo\ntwin\ntwin\n"


def test_a_near_miss_is_refused_and_shows_the_nearest_lines(project, use):
    project.write("a.rs", text := lines() + "fn total() {\n    let sum = 1;\n}\n")
    result = use(edit("a.rs", "fn total() {\n    guess();\n}", "x"))
    assert result["isError"] and says(result["output"], r"32#\w\w\|    let sum = 1;")
    assert project.read("a.rs") == text


def test_a_backwards_range_is_refused(project, use):
    project.write("a.txt", lines())
    assert use(read("a.txt"), anchored(9, 3, "x"))["isError"]
    assert project.read("a.txt") == lines()


def test_the_edits_of_one_call_match_the_same_text(project, use):
    project.write("a.txt", "cat dog\n")
    use(
        call(
            "edit_file", path="a.txt", edits=[{"old": "cat", "text": "dog"}, {"old": "dog", "text": "$0\\1"}]
        )
    )
    assert project.read("a.txt") == "dog $0\\1\n"


def test_all_replaces_every_match(project, use):
    project.write("a.txt", "x x\nx\n")
    use(edit("a.txt", "x", "xx", all=True))
    assert project.read("a.txt") == "xx xx\nxx\n"


def test_calls_in_one_reply_see_the_writes_before_them(project, use):
    calls = [
        write("a.txt", "one\n"),
        edit("a.txt", "one", "two"),
        edit("a.txt", "two", "three"),
        read("a.txt"),
    ]
    assert "three" in use(calls)["output"]
    assert project.read("a.txt") == "three\n"


def test_write_file_creates_parents_and_shows_its_diff(project, use):
    assert "+hello" in use(write("new/deep/a.txt", "hello\n"))["diff"]
    assert project.read("new/deep/a.txt") == "hello\n"


def test_write_file_can_create_an_empty_file(project, use):
    use(write("__init__.py", ""))
    assert project.read("__init__.py") == ""


def test_write_file_without_content_is_an_error(project, use):
    project.write("a.txt", "keep\n")
    assert use(call("write_file", path="a.txt"))["isError"]
    assert project.read("a.txt") == "keep\n"


def test_an_overwrite_keeps_what_the_user_changed_since_the_read(project, use):
    def overwrite(_):
        project.write("a.txt", lines(l25="mine"))
        return write("a.txt", lines(l2="theirs"))

    project.write("a.txt", lines())
    use(read("a.txt"), overwrite)
    assert project.read("a.txt") == lines(l2="theirs", l25="mine")


def test_an_overwrite_that_conflicts_with_the_user_writes_nothing(project, use):
    def overwrite(_):
        project.write("a.txt", lines(l2="mine"))
        return write("a.txt", lines(l2="theirs"))

    project.write("a.txt", lines())
    result = use(read("a.txt"), overwrite)
    assert result["isError"] and says(result["output"], "changed|conflict")
    assert project.read("a.txt") == lines(l2="mine")


@every_wire
@pytest.mark.parametrize("ending", [[stop("length")], []], ids=["length", "stop"])
def test_a_call_that_was_cut_off_is_never_repaired(project, model, ending):
    project.write("a.txt", "keep\n")
    model.script([call("write_file", '{"path":"a.txt","content":"hal'), *ending])
    project.run()
    assert project.read("a.txt") == "keep\n"
    assert says(model.last.result, "cut off|cut short|truncated")


def test_a_placeholder_that_guts_a_file_asks_even_when_edits_pass(project, session, model):
    project.write("a.py", lines(200))
    model.script(read("a.py"), write("a.py", "line 1\n# ... keep existing code ...\nline 200\n"))
    assert "198" in session.send().answer("deny")["summary"]
    session.finish()
    assert project.read("a.py") == lines(200)


def test_an_honest_shrink_passes(project, use):
    project.write("a.py", lines(200))
    assert use(read("a.py"), write("a.py", lines(3)))["status"] == "ok"


def test_an_edit_that_changes_nothing_asks_nobody(project, session, model):
    session.request("configure", mode="ask")
    project.write("a.txt", "one\n")
    model.script(edit("a.txt", "one", "one"))
    assert says(session.ask().result["output"], "nothing|no change|same|already|unchanged")


@pytest.mark.parametrize("path", ["folder", "a.txt/under-a-file", "blob.bin"])
def test_a_write_that_cannot_work_is_an_error(project, use, path):
    project.write("folder/x", "")
    project.write("a.txt", "keep\n")
    project.write("blob.bin", bytes(range(256)))
    assert use(write(path, "x"))["isError"]
