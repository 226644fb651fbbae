"""What the editor's language servers say of a change, and the `diagnostics` tool."""

import pytest

from support import UNANSWERED, call, failure, wait_for

from .helpers import delete, edit, lines, move, says, statuses, write

NEVER = 10**9


@pytest.fixture
def editor(project):
    project.mode("edits")
    project.write("a.x", "def greet\none\ntwo\n")
    return project.editor(language=True)


@pytest.fixture
def hear(session, model):
    """Runs a turn with this one reply, and gives all that the model heard of its calls."""

    def hear(*calls, answer=None):
        model.script(list(calls))
        session.ask(answer=answer)
        return "\n".join(model.last.results[-len(calls) :])

    return hear


def test_the_tools_are_offered_only_where_the_editor_serves_them(project, session, model):
    session.ask()
    project.editor().session().ask()
    project.run()
    offered = [{"diagnostics", "navigate"} & set(request.tools) for request in model.requests]
    assert offered == [{"diagnostics", "navigate"}, set(), set()]


def test_an_editor_without_language_servers_is_never_asked(project, model):
    project.mode("edits")
    editor = project.editor()
    model.script(write("b.x", "error: new\n"), call("diagnostics"), call("navigate", action="symbols"))
    assert statuses(editor.session().ask()) == ["ok", "error", "error"]
    assert not {"agent/diagnostics", "agent/navigate"} & {sent.get("method") for sent in editor.received}


@pytest.mark.parametrize("opened", [False, True], ids=["closed", "open"])
def test_new_errors_and_warnings_come_back_in_the_same_result(editor, session, hear, opened):
    if opened:
        editor.open("a.x")
    heard = hear(edit("a.x", "one\ntwo\n", "error: first\nwarning: second\n"))
    assert says(heard, r"a\.x:2\b[^\n]*error[^\n]*<first>") and says(
        heard, r":3\b[^\n]*warning[^\n]*<second>"
    )
    assert session.turn.result["status"] == "ok"


def test_problems_that_were_there_are_not_new_even_when_they_move(project, hear):
    project.write("a.x", "one\nerror: old\n")
    project.write("b.x", "error: elsewhere\n")
    heard = hear(edit("a.x", "one\n", "one\nmore\nerror: new\n"))
    assert "<new>" in heard and not says(heard, "<old>|<elsewhere>")


@pytest.mark.parametrize(("near", "line"), [("line 3\n", 3), ("line 25\n", 25)])
def test_a_second_problem_with_the_same_words_is_new_and_placed_right(project, hear, near, line):
    project.write("a.x", lines(l15="error: same"))
    heard = hear(edit("a.x", near, "error: same\n"))
    assert heard.count("<same>") == 1 and f"a.x:{line}" in heard


def test_a_slow_first_report_is_not_blamed_on_the_edit(project, editor, hear):
    project.write("a.x", "one\nerror: old\n")
    editor.language.lag = 3
    heard = hear(edit("a.x", "one", "error: new"))
    assert "<new>" in heard and "<old>" not in heard


def test_what_the_user_broke_during_the_review_is_not_blamed_on_the_edit(project, editor, session, model):
    session.request("configure", mode="ask")
    model.script(edit("a.x", "one", "error: new"))
    question = session.send().question()
    wait_for(lambda: editor.language.polls)
    editor.open("b.x", "error: mine\n")
    session.answer("allow", question)
    session.finish()
    assert "<new>" in model.last.result and "<mine>" not in model.last.result


@pytest.mark.parametrize(
    "change", [edit("a.x", "def greet", "def hello"), delete("a.x")], ids=["edit", "delete"]
)
def test_breaking_another_file_is_reported(project, hear, change):
    project.write("sub/b.x", "\nuse greet\n")
    assert says(hear(change, answer="allow"), r"sub/b\.x:2\b[^\n]*<greet is undefined>")


def test_a_new_file_is_checked(hear):
    assert "<new>" in hear(write("b.x", "error: new\n"))


def test_a_moved_files_old_problems_are_not_new(project, hear):
    project.write("a.x", "error: old\n")
    assert "<old>" not in hear(move("a.x", "b.x"), answer="allow")
    assert project.exists("b.x")


def test_a_batch_is_judged_once_as_a_whole(project, hear):
    project.write("b.x", "use greet\n")
    heard = hear(edit("a.x", "greet", "hello"), edit("b.x", "use greet", "use hello\nerror: new"))
    assert heard.count("<new>") == 1 and "undefined" not in heard


def test_a_batch_whose_last_answer_is_a_refusal_is_still_checked(project, session, model):
    project.write("b.x", "use greet\n")
    session.request("configure", mode="ask")
    model.script([edit("a.x", "greet", "hello"), edit("b.x", "greet", "hello")])
    asked = session.send().reviews(2)
    session.answer("allow", asked["a.x"])
    wait_for(lambda: "hello" in project.read("a.x"))
    session.answer("deny", asked["b.x"])
    session.finish()
    assert "<greet is undefined>" in "".join(model.last.results)


def test_only_what_was_kept_is_checked(project, session, model):
    project.write("a.x", lines())
    session.request("configure", mode="ask")
    model.script(write("a.x", lines(l3="error: kept", l20="error: refused")))
    session.send().answer(hunks=[0])
    session.finish()
    assert "<kept>" in model.last.result and "<refused>" not in model.last.result


def test_a_flood_of_problems_is_cut_short_with_errors_first(project, hear):
    project.write("b.x", "use greet\n")
    flood = "".join(f"warning: number {n} {'x' * 2000 * (n < 20)}\n" for n in range(500))
    heard = hear(write("a.x", flood))
    assert "<greet is undefined>" in heard and heard.count("<number") < 100 and says(heard, r"\d+ more")


def test_nothing_is_told_of_secret_files(project, editor, session, model):
    project.write(".aws/keys.x", "use greet\nerror: hunter2\n")
    project.write("b.x", "use greet\n")
    model.script(edit("a.x", "greet", "hello"), call("diagnostics"), call("diagnostics", path=".aws/keys.x"))
    session.ask("Go on, and see @diagnostics", answer="deny")
    assert all("b.x:1" in result for result in model.last.results[:2])
    assert "hunter2" not in model.last.text and "keys.x:1" not in model.last.text


def test_nothing_is_told_of_a_file_that_links_outside_the_workspace(project, hear):
    (project.root / "link.x").symlink_to(project.write(project.outside / "private.x", "error: hunter2\n"))
    project.write("b.x", "error: here\n")
    heard = hear(call("diagnostics"))
    assert "<here>" in heard and "hunter2" not in heard


def test_there_is_no_waiting_where_nothing_is_served(project, model):
    project.configure(diagnostics_wait_ms=600_000)
    project.mode("edits")
    editor = project.editor(language=True)
    model.script(write("notes.txt", "one\n"), edit("notes.txt", "one", "two"))
    assert statuses(editor.session().ask()) == ["ok", "ok"]
    assert len(editor.language.polls) <= 6


def test_the_wait_ends_at_the_report_and_a_refusal_has_none(project, model):
    project.configure(diagnostics_wait_ms=600_000)
    project.write("a.x", "one\n")
    session = project.editor(language=True).session()
    for answer, status in [("deny", "refused"), ("allow", "ok")]:
        model.script(edit("a.x", "one", "two"))
        assert statuses(session.ask(answer=answer)) == [status]


@pytest.mark.parametrize(
    "trouble",
    [{"lag": NEVER}, {"trouble": UNANSWERED}, {"trouble": failure("broken")}, {"trouble": {"served": 1}}],
    ids=["silent", "hanging", "failing", "nonsense"],
)
def test_trouble_in_the_editor_neither_stops_nor_fails_an_edit(project, model, trouble):
    project.configure(diagnostics_wait_ms=100)
    project.mode("edits")
    project.write("a.x", "one\n")
    editor = project.editor(language=True)
    vars(editor.language).update(trouble)
    model.script(edit("a.x", "one", "error: new"), call("diagnostics", path="a.x"))
    assert statuses(editor.session().ask())[0] == "ok"
    assert project.read("a.x") == "error: new\n"
    assert not says("".join(model.last.results), r"no (new )?(errors|problems)(?![^\n]*(yet|not))")


def test_a_cancel_during_the_wait_for_a_first_report_writes_nothing(project, model):
    project.configure(diagnostics_wait_ms=600_000)
    project.mode("edits")
    project.write("a.x", lines())
    editor = project.editor(language=True)
    editor.language.lag = NEVER
    model.script(edit("a.x", "line 3\n", "three\n"))
    session = editor.session().send()
    editor.wait(lambda: editor.language.polls, "a request for diagnostics")
    session.request("cancel")
    assert session.finish().reason == "cancelled"
    assert project.read("a.x") == lines()


def test_a_cancel_during_the_wait_still_says_that_the_edit_landed(project, model):
    project.configure(diagnostics_wait_ms=600_000)
    project.mode("edits")
    project.write("a.x", "one\n")
    editor = project.editor(language=True)
    editor.language.check()
    editor.language.lag = NEVER
    model.script(edit("a.x", "one", "two"))
    session = editor.session().send()
    wait_for(lambda: project.read("a.x") == "two\n")
    session.request("cancel")
    turn = session.finish()
    assert (turn.reason, statuses(turn)) == ("cancelled", ["ok"])


@pytest.mark.parametrize("step", [edit("a.x", "one", "two"), call("diagnostics")], ids=["edit", "tool"])
def test_a_cancel_does_not_wait_for_an_editor_that_hangs(project, model, step):
    project.configure(diagnostics_wait_ms=600_000)
    project.mode("edits")
    project.write("a.x", "one\n")
    editor = project.editor(language=True)
    editor.language.trouble = UNANSWERED
    model.script(step)
    session = editor.session().send()
    wait_for(lambda: editor.language.polls)
    session.request("cancel")
    turn = session.finish()
    assert turn.reason == "cancelled"
    assert (statuses(turn) == ["ok"]) == (project.read("a.x") == "two\n")


def test_the_tool_reads_one_file_or_all_unasked_in_plan_mode(project, editor, session, hear):
    session.request("configure", mode="plan")
    project.write("b.x", "\nerror: in b\n")
    editor.open("a.x", "warning: unsaved\n")
    one, everything = hear(call("diagnostics", path="b.x")), hear(call("diagnostics"))
    assert says(one, r"b\.x:2\b[^\n]*<in b>") and "<unsaved>" not in one
    assert "<in b>" in everything and "<unsaved>" in everything


def test_the_tool_reads_a_folder(project, hear):
    project.write("sub/b.x", "error: inside\n")
    project.write("c.x", "error: beside\n")
    heard = hear(call("diagnostics", path="sub"))
    assert "<inside>" in heard and "<beside>" not in heard


def test_the_tool_waits_for_a_first_report(project, editor, hear):
    project.write("b.x", "error: slow\n")
    editor.language.lag = 3
    assert "<slow>" in hear(call("diagnostics", path="b.x"))


def test_the_tool_does_not_call_an_unchecked_file_clean(project, hear):
    project.write("notes.txt", "")
    assert says(hear(call("diagnostics", path="notes.txt")), "language server")
    assert says(hear(call("diagnostics", path="gone.x")), "not exist|no such|not found|language server")


def test_a_mention_attaches_the_diagnostics(project, session, model):
    project.write("b.x", "error: in b\n")
    turn = session.ask("Fix @diagnostics.")
    assert says(model.last.user, r"b\.x:1\b[^\n]*<in b>")
    assert says(str(turn.of("user_message")[0]["attachments"]), "diagnostics")


def test_a_mention_without_language_servers_says_so(project, model):
    run = project.run("Fix @diagnostics", code=None)
    assert says(run.stderr + "".join(request.user for request in model.requests), "language server|editor")


def test_a_new_problem_is_told_from_a_like_one_that_it_pushed_down(project, hear):
    project.write("a.x", lines(l15="error: same"))
    heard = hear(edit("a.x", "line 3\n", "error: same\nline 3\n"))
    assert heard.count("<same>") == 1 and "a.x:3:" in heard
