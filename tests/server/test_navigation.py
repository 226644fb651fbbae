"""The `navigate` tool: what it asks the editor, how it words each LSP result, and renames."""

import pytest

from support import UNANSWERED, call, failure, wait_for

from .helpers import edit, lines, read, says, statuses

SOURCE = "def greet\n  greeting = greet()\né😀 greet\n"
COLUMNS = {"utf-8": 7, "utf-16": 4, "utf-32": 3, None: 4}  # of `greet` in the last line


def span(line, start=0, end=0):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def navigate(action, **arguments):
    return call("navigate", action=action, **{"path": "a.x", "line": 1, "symbol": "greet"} | arguments)


def renamed(line, start):
    return {"range": span(line, start, start + len("greet")), "newText": "hello"}


RENAME = navigate("rename", new_name="hello")


@pytest.fixture
def editor(project):
    project.write("a.x", SOURCE)
    project.write("sub dir/b.x", "first\nuse greet\n")
    return project.editor(language=True)


@pytest.fixture
def uri(project):
    return lambda name: (project.root / name).as_uri()


@pytest.fixture
def look(editor, session, model):
    """Gives the tool's result for a call that the editor answers with `result`."""

    def look(step, result=None, answer=None):
        editor.language.answers.append(result)
        model.script(step)
        return session.ask(answer=answer).result

    return look


@pytest.mark.parametrize("action", ["definition", "references", "hover"])
def test_the_editor_is_asked_about_the_whole_word_on_that_line(editor, session, look, uri, action):
    session.request("configure", mode="plan")
    assert says(look(navigate(action, line=2))["output"], "no |nothing")
    [asked] = editor.language.navigations
    assert (asked["action"], asked["uri"], asked["line"]) == (action, uri("a.x"), 1)
    assert asked["prefix"] == "  greeting = "


def test_the_position_is_found_in_the_unsaved_buffer(editor, look):
    editor.open("a.x", "new\n😀 greet\n")
    look(navigate("hover", line=2))
    assert editor.language.navigations[0]["prefix"] == "😀 "


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (navigate("hover", symbol="absent"), "absent"),
        (navigate("hover", symbol="absent", line=99), "absent|99"),
        (navigate("hover", path="gone.x"), "gone.x"),
        (navigate("teleport"), "definition"),
        (navigate("rename"), "new_name"),
        (navigate("rename", new_name=""), "new_name"),
        (call("navigate", action="definition"), "path|symbol"),
    ],
    ids=["symbol", "line", "path", "action", "no name", "empty name", "bare"],
)
def test_a_bad_call_names_its_fault_and_asks_nobody(editor, look, step, cause):
    result = look(step)
    assert result["isError"] and says(result["output"], cause)
    assert not editor.language.navigations


@pytest.mark.parametrize("shape", ["location", "locations", "links"])
def test_every_shape_of_a_definition_gives_its_place_and_line(look, uri, shape):
    target = uri("sub dir/b.x")
    location = {"uri": target, "range": span(1, 4, 9)}
    link = {"targetUri": target, "targetRange": span(0), "targetSelectionRange": span(1, 4, 9)}
    result = look(
        navigate("definition"), {"location": location, "locations": [location], "links": [link]}[shape]
    )
    assert says(result["output"], r"(?<!/)sub dir/b\.x.*\b2\b.*use greet")


def test_references_show_unsaved_lines_and_survive_odd_places(editor, look, uri):
    editor.open("sub dir/b.x", "unsaved greet\n")
    places = [(uri("sub dir/b.x"), 0), (uri("a.x"), 99), (uri("gone.x"), 0), ("jdt://contents/A.class", 3)]
    result = look(navigate("references"), [{"uri": at, "range": span(line)} for at, line in places])
    assert result["status"] == "ok" and "unsaved greet" in result["output"]


def test_thousands_of_references_are_cut_short(project, look, uri):
    project.write("big.x", lines(5000))
    result = look(navigate("references"), [{"uri": uri("big.x"), "range": span(n)} for n in range(5000)])
    assert len(result["output"]) < 30_000 and says(result["output"], "more|left out|omitted")


@pytest.mark.parametrize("place", [".env", "link.x", "../outside/private.x"])
def test_lines_that_the_model_may_not_read_are_not_shown(project, look, place):
    project.write(".env", "greet=hunter2\n")
    (project.root / "link.x").symlink_to(project.write(project.outside / "private.x", "greet hunter2\n"))
    found = [{"uri": f"{project.root.as_uri()}/{place}", "range": span(0)}]
    assert "hunter2" not in look(navigate("references"), found)["output"]


@pytest.mark.parametrize("action", ["hover", "symbols"])
def test_navigating_in_a_secret_file_asks_first(project, editor, look, action):
    project.write(".env", "greet=hunter2\n")
    result = look(navigate(action, path=".env"), {"contents": "hunter2"}, answer="deny")
    assert result["status"] == "refused" and not editor.language.navigations


@pytest.mark.parametrize(
    "contents",
    [
        "fn greet()",
        {"kind": "markdown", "value": "fn greet()"},
        {"language": "x", "value": "fn greet()"},
        ["Greets.", {"language": "x", "value": "fn greet()"}],
    ],
    ids=["string", "markup", "marked", "list"],
)
def test_every_shape_of_a_hover_gives_its_text(look, contents):
    output = look(navigate("hover"), {"contents": contents})["output"]
    assert "fn greet()" in output and "value" not in output


def test_a_files_symbols_come_nested_or_flat(look, uri):
    step = call("navigate", action="symbols", path="a.x")
    inner = {"name": "inner", "kind": 6, "range": span(2), "selectionRange": span(2)}
    outer = {"name": "Outer", "kind": 5, "range": span(0), "selectionRange": span(0), "children": [inner]}
    flat = {"name": "flat", "kind": 12, "location": {"uri": uri("a.x"), "range": span(1)}}
    rows = (look(step, [outer])["output"] + "\n" + look(step, [flat])["output"]).splitlines()
    for name, kind, line in [("Outer", "class", 1), ("inner", "method", 3), ("flat", "function", 2)]:
        [row] = [row for row in rows if name in row]
        assert says(row, kind) and says(row, rf"\b{line}\b")


def test_the_workspaces_symbols_are_found_by_name_but_not_in_secret_files(editor, look, uri):
    found = [
        {"name": "greet_b", "kind": 12, "location": {"uri": uri("sub dir/b.x"), "range": span(1)}},
        {"name": "greet_a", "kind": 99, "location": {"uri": uri("a.x")}},
        {"name": "hunter2", "kind": 15, "location": {"uri": uri("credentials.json"), "range": span(0)}},
    ]
    output = look(call("navigate", action="symbols", symbol="greet"), found)["output"]
    assert editor.language.navigations == [{"action": "symbols", "name": "greet"}]
    assert all(part in output for part in ["greet_a", "greet_b", "sub dir/b.x"]) and "hunter2" not in output


@pytest.mark.parametrize("step", [navigate("definition"), RENAME], ids=["definition", "rename"])
def test_the_editors_error_reaches_the_model(look, step):
    result = look(step, failure("no server can do that here"))
    assert result["isError"] and "no server can do that here" in result["output"]


@pytest.mark.parametrize("step", [navigate("definition"), RENAME], ids=["definition", "rename"])
def test_a_cancel_does_not_wait_for_the_language_server(editor, session, model, step):
    editor.language.answers.append(UNANSWERED)
    model.script(step)
    session.send()
    wait_for(lambda: editor.language.navigations)
    session.request("cancel")
    assert statuses(session.finish()) == ["cancelled"]


@pytest.mark.parametrize("encoding", COLUMNS)
@pytest.mark.parametrize("shape", ["changes", "documentChanges"])
def test_a_rename_lands_in_every_shape_and_encoding(project, editor, look, uri, shape, encoding):
    editor.language.encoding = encoding
    edits = [renamed(2, COLUMNS[encoding]), renamed(0, 4), renamed(1, 13)]
    document = {"textDocument": {"uri": uri("a.x"), "version": None}, "edits": edits}
    changes = {"changes": {uri("a.x"): edits}, "documentChanges": [document]}
    assert look(RENAME, {shape: changes[shape]}, answer="allow")["status"] == "ok"
    assert editor.language.navigations[0]["name"] == "hello"
    assert project.read("a.x") == "def hello\n  greeting = hello()\né😀 hello\n"


def test_a_rename_over_many_files_is_reviewed_together_and_undone(project, editor, session, model, uri):
    before = {f"f{n}.x": lines(l1="greet", l20="greet") for n in range(12)}
    for name, text in before.items():
        project.write(name, text)
    editor.language.answers.append(
        {"changes": {uri(name): [renamed(0, 0), renamed(19, 0)] for name in before}}
    )
    model.script(RENAME)
    asked = session.send().reviews(12)
    assert {name: project.read(name) for name in before} == before
    session.answer("deny", asked.pop("f3.x"), feedback="Not the vendored one.")
    session.answer("allow", asked.pop("f7.x"), hunks=[1])
    editor.request("agent/reviewAll", ids=[question["id"] for question in asked.values()], accept=True)
    assert len(statuses(session.finish())) == 1
    kept = {name: lines(l1="hello", l20="hello") for name in asked} | {"f7.x": lines(l1="greet", l20="hello")}
    assert {name: project.read(name) for name in before} == before | kept
    assert all(part in model.last.result for part in [*before, "Not the vendored one."])
    session.ask("/undo")
    assert {name: project.read(name) for name in before} == before


def test_a_rename_keeps_unsaved_work_line_endings_and_a_bom(project, editor, look, uri):
    buffer = editor.open("a.x")
    editor.type(buffer, "def", "mine\ndef")
    project.write("c.x", "\ufeffgreet\r\nmixed\ngreet\r\n")
    changes = {uri("a.x"): [renamed(1, 4)], uri("c.x"): [renamed(0, 0), renamed(2, 0)]}
    look(navigate("rename", line=2, new_name="hello"), {"changes": changes}, answer="allow")
    assert buffer.text.startswith("mine\ndef hello\n") and project.read("a.x") == SOURCE
    assert project.read("c.x") == "\ufeffhello\r\nmixed\nhello\r\n"


def test_a_rename_may_replace_a_whole_file_with_crlf_text(project, look, uri):
    project.write("a.x", "def greet\r\nmore\r\n")
    whole = {"range": {"start": span(0)["start"], "end": span(3)["end"]}, "newText": "def hello\r\nmore\r\n"}
    look(RENAME, {"changes": {uri("a.x"): [whole]}}, answer="allow")
    assert project.read("a.x") == "def hello\r\nmore\r\n"


def test_a_rename_that_moves_its_file_is_done_whole_or_not_at_all(project, look, uri):
    document = {"textDocument": {"uri": uri("a.x"), "version": 1}, "edits": [renamed(0, 4)]}
    moved = {"kind": "rename", "oldUri": uri("a.x"), "newUri": uri("hello.x")}
    if look(RENAME, {"documentChanges": [document, moved]}, answer="allow")["isError"]:
        assert project.read("a.x") == SOURCE and not project.exists("hello.x")
    else:
        assert project.read("hello.x").startswith("def hello\n") and not project.exists("a.x")


@pytest.mark.parametrize(
    "edits",
    [[renamed(0, 4), renamed(0, 6)], [{"range": span(0, 9, 4), "newText": "x"}], [{"range": 1}], []],
    ids=["overlapping", "backwards", "nonsense", "none"],
)
def test_a_rename_with_bad_edits_changes_nothing(project, look, uri, edits):
    result = look(RENAME, {"changes": {uri("a.x"): edits}})
    assert "bug in Margent" not in result["output"] and project.read("a.x") == SOURCE


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("mine, all mine\ndef", renamed(0, 4)),
        ("mine def", renamed(0, 4)),
        (
            "mine def",
            {"range": span(0) | {"end": span(3)["end"]}, "newText": SOURCE.replace("greet", "hello")},
        ),
    ],
    ids=["above", "on the line", "whole file"],
)
def test_typing_while_the_language_server_works_is_not_lost(editor, session, look, uri, typed, answer):
    buffer, navigate_now = editor.open("a.x"), editor.language.navigate

    def after_a_keystroke(params):
        editor.type(buffer, "def", typed)
        return navigate_now(params)

    session.request("configure", mode="edits")
    editor.language.navigate = after_a_keystroke
    look(RENAME, {"changes": {uri("a.x"): [answer]}}, answer="deny")
    assert buffer.text.startswith((f"{typed} greet\n", f"{typed} hello\n"))


def test_a_rename_from_an_old_view_of_a_file_does_not_land_beside_the_name(project, session, look, uri):
    session.request("configure", mode="edits")
    project.write("c.x", "now use greet\n")
    look(RENAME, {"changes": {uri("c.x"): [renamed(0, 4)]}}, answer="deny")
    assert project.read("c.x") == "now use greet\n"


def test_an_edit_that_a_server_gives_twice_lands_once(project, look, uri):
    longer = renamed(0, 4) | {"newText": "hello_there"}
    look(RENAME, {"changes": {uri("a.x"): [longer, longer]}}, answer="allow")
    assert project.read("a.x") in (SOURCE, SOURCE.replace("greet", "hello_there", 1))


def test_what_a_rename_breaks_is_in_its_result_and_its_summary(project, look, uri):
    project.write("c.x", "greet\n")
    result = look(
        RENAME, {"changes": {uri("a.x"): [renamed(0, 4)], uri("c.x"): [renamed(0, 0)]}}, answer="allow"
    )
    assert "<greet is undefined>" in result["output"] and "1 error" in result["summary"]


def test_a_rename_is_refused_in_plan_mode(project, session, look, uri):
    session.request("configure", mode="plan")
    assert look(RENAME, {"changes": {uri("a.x"): [renamed(0, 4)]}})["status"] == "refused"
    assert project.read("a.x") == SOURCE


@pytest.mark.parametrize("place", [".env", ".git/config", "../outside/c.x"])
def test_each_file_of_a_rename_passes_the_gate(project, session, model, look, uri, place):
    session.request("configure", mode="edits")
    path = project.write(place, "greet hunter2\n").resolve()
    look(RENAME, {"changes": {uri("a.x"): [renamed(0, 4)], path.as_uri(): [renamed(0, 0)]}}, answer="deny")
    assert project.read(place) == "greet hunter2\n" and "hunter2" not in model.last.text


def test_a_rename_after_an_edit_in_one_reply_sees_that_edit(project, editor, session, model, uri):
    editor.language.answers.append({"changes": {uri("a.x"): [renamed(1, 4)]}})
    model.script([edit("a.x", "def", "new\ndef"), navigate("rename", line=2, new_name="hello"), read("a.x")])
    assert statuses(session.ask(answer="allow")) == ["ok"] * 3
    assert project.read("a.x").startswith("new\ndef hello\n") and "def hello" in model.last.result
