"""The agent and VS Code's own language servers."""

import json
import re

import pytest
from playwright.sync_api import expect

from support import call, wait_for

AREA = """export function area(width: number, height: number): number {
  return width * height;
}
export const stale: string = 1;
"""
MAIN = """import { area } from "./area";
const größe = ["🙂", area(2, 3)];
export default größe;
"""
UNOPENED = """import { area } from "./area";
export const square = (side: number): number => area(side, side);
"""


@pytest.fixture
def app(window, project, request):
    """A project of this test's own, with `main.ts` open and its server running."""
    app = request.node.name[5:25]
    project.write(f"{app}/tsconfig.json", json.dumps({"compilerOptions": {"strict": True, "lib": ["es5"]}}))
    for name, text in (("area", AREA), ("main", MAIN), ("square", UNOPENED)):
        project.write(f"{app}/{name}.ts", text)
    window.open_file(f"{app}/main.ts")
    # Asked at once, so the answer must wait for the project to load.
    assert "area.ts:1" in ask(window, navigate("definition", f"{app}/main.ts", 2, "area"))
    return app


def navigate(action, path, line, symbol, **more):
    return call("navigate", action=action, path=path, line=line, symbol=symbol, **more)


def replace(path, old, text):
    return call("edit_file", path=path, edits=[{"old": old, "text": text}])


def ask(window, reply, then=None):
    """One turn. Gives what the model heard of its calls."""
    model = window.project.model
    end = f"Done {len(model.requests)}."
    model.script(reply, end)
    window.send("Go")
    if then:
        then()
    window.finished(end)
    return "\n".join(model.last.results[-len(reply) if isinstance(reply, list) else -1 :])


def accept(window):
    return lambda: window.cards.get_by_role("button", name="Accept file").click()


def test_the_agent_hears_what_it_broke_in_a_file_with_no_tab(window, project, app):
    broken = replace(f"{app}/area.ts", "width: number, height: number", "width: number")
    result = ask(window, broken, accept(window))
    assert f"{app}/area.ts:2: error: Cannot find name 'height'" in result
    assert f"{app}/main.ts:2: error: Expected 1 arguments" in result
    assert "not assignable" not in result, "that error was there before"
    expect(window.page.locator(".tab")).to_have_text(["main.ts"])
    assert "Cannot find name 'height'" in ask(window, call("diagnostics"))

    mended = replace(f"{app}/area.ts", "width: number", "width: number, height: number")
    assert "error" not in ask(window, mended, accept(window))
    assert project.read(f"{app}/area.ts") == AREA
    assert "area.ts:4: error" in ask(window, call("diagnostics", path=f"{app}/area.ts"))


def test_a_hidden_file_is_not_formatted_until_the_user_opens_it(window, project, app):
    path = f"{app}/square.ts"
    window.settings({"editor.formatOnSave": True, "editor.lineNumbers": "off"})
    try:
        expect(window.editor("main.ts").locator(".line-numbers")).to_have_count(0)
        ask(window, replace(path, "side, side", "side,side"), accept(window))
        assert "side,side" in project.read(path)
        editor = window.open_file(path)
        window.put_cursor(editor, "export const")
        window.page.keyboard.type(" // unsaved")
        expect(window.page.locator(".tab.dirty")).to_have_count(1)
        assert "// unsaved" in ask(window, call("read_file", path=path))
    finally:
        window.settings({})


def test_a_rename_is_reviewed_across_files(window, project, app):
    def review():
        expect(window.changes).to_contain_text("3 files, 3 hunks left")
        assert project.read(f"{app}/area.ts") == AREA
        window.button("Accept 3 files").click()

    result = ask(window, navigate("rename", f"{app}/area.ts", 1, "area", new_name="surface"), review)
    assert "error" not in result
    expect(window.chat.locator(".tool .file")).to_have_text(
        [f"{app}/{n}.ts" for n in ("area", "main", "square")]
    )
    for name, text in (("area", AREA), ("main", MAIN), ("square", UNOPENED)):
        assert project.read(f"{app}/{name}.ts") == re.sub(r"(?<!/)area", "surface", text)


def test_references_hover_and_symbols(window, project, app):
    found = ask(window, navigate("references", f"{app}/area.ts", 1, "area"))
    assert all(place in found for place in ("area.ts:1", "main.ts:2", "square.ts:2"))
    assert "height: number" in ask(window, navigate("hover", f"{app}/main.ts", 2, "area"))
    outline = ask(window, call("navigate", action="symbols", path=f"{app}/area.ts"))
    assert re.search(r"function area", outline, re.IGNORECASE)
    assert f"{app}/square.ts:2" in ask(window, call("navigate", action="symbols", symbol="square"))

    project.write("plain.nolanguage", "word\n")
    assert "No language server" in ask(window, navigate("hover", "plain.nolanguage", 1, "word"))
    assert "No language server" in ask(window, call("diagnostics", path="plain.nolanguage"))


def test_deleting_a_file_breaks_its_importer_until_undone(window, project, app):
    result = ask(window, call("delete_file", path=f"{app}/area.ts"), window.lenses("Delete the File").click)
    assert f"{app}/main.ts:1: error: Cannot find module" in result
    window.command("Margent: Undo Turn")
    wait_for(lambda: project.exists(f"{app}/area.ts"))
    expect(window.chat.locator(".tool")).to_have_count(1)
    assert "area.ts:4: error" in ask(window, call("diagnostics", path=f"{app}/area.ts"))


def test_a_server_that_reports_only_on_tabs(window, project):
    project.write("shown.json", '{"a": 1,}\n')
    project.write("unshown.json", '{"a": 1}\n')
    expect(window.open_file("shown.json").locator(".squiggly-error")).to_have_count(1)
    result = ask(window, replace("shown.json", "1", "one"), accept(window))
    assert "shown.json:1: error: Value expected" in result
    assert "No language server" in ask(window, call("diagnostics", path="unshown.json"))


def test_a_server_that_reports_on_any_loaded_file(window, project):
    """VS Code's linter for extension authors is one."""
    manifest = {"name": "x", "publisher": "x", "version": "1.0.0", "engines": {"vscode": "*"}}
    for folder in ("seen", "unseen"):
        project.write(f"{folder}/package.json", json.dumps(manifest))
        project.write(f"{folder}/README.md", "![old](old.png)\n\nText\n")
    project.write("unseen/notes.md", "Text\n")
    expect(window.open_file("seen/README.md").locator(".squiggly-warning")).to_have_count(1)
    wait_for(lambda: "README.md:1: warning" in ask(window, call("diagnostics", path="unseen/README.md")))

    result = ask(window, replace("unseen/README.md", "Text", "![new](ftp://host/new.png)"), accept(window))
    assert "unseen/README.md:3: warning" in result
    assert "README.md:1" not in result
    assert "No language server" in ask(window, call("diagnostics", path="unseen/notes.md"))


def test_a_problem_offers_a_fix(window, model, project, app):
    editor = window.open_file(f"{app}/area.ts")
    expect(editor.locator(".squiggly-error")).to_have_count(1)
    window.put_cursor(editor, "stale")
    window.page.keyboard.press("Shift+Home")
    model.script('```\nexport const stale: string = "1";\n```')
    window.page.keyboard.press("Control+.")
    expect(window.page.locator(".action-widget .focused")).to_have_text("Fix with Margent")
    window.page.keyboard.press("Enter")
    window.lenses("Accept").click()
    wait_for(lambda: project.read(f"{app}/area.ts") == AREA.replace("= 1", '= "1"'))
    assert "Fix this: Type 'number' is not assignable to type 'string'." in model.last.user
