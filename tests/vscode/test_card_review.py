"""The chat view in a host with no diff editor, where a change is reviewed inside its card."""

import contextlib
import subprocess

import pytest
from playwright.sync_api import expect

from support import REPO, RpcError, call

from .test_review import LINES, edit, with_hunks

HOST = """
import { Chat } from "@margent/chat/chat";
import "@margent/chat/chat.css";
const transport = {
  async request(method, params) {
    const { result, error } = await serverRequest(method, JSON.parse(JSON.stringify(params)));
    if (error) throw new Error(error);
    return result;
  },
  async onEvent(listener) {
    for (let seen = 0; ; await new Promise((resolve) => setTimeout(resolve, 30))) {
      for (const event of await serverEvents(seen)) seen++, listener(event);
    }
  },
  onReconnect() {},
};
const showActivity = ({ waiting, busy }) => (document.title = `${waiting} waiting, busy ${busy}`);
new Chat(document.body, transport, { state: {}, remember() {}, showActivity, setUpActions: [] });
"""


@contextlib.contextmanager
def plain_page(browser, project, folder):
    bundle = [REPO / "node_modules/.bin/esbuild", "--bundle", "--loader:.ttf=dataurl", "--log-level=error"]
    subprocess.run([*bundle, f"--outfile={folder}/chat.js"], input=HOST, text=True, cwd=REPO, check=True)
    editor = project.editor()

    def request(method, params):
        try:
            return {"result": editor.request(method, params)}
        except RpcError as error:
            return {"error": error.message}

    page = browser.new_page(viewport={"width": 700, "height": 800})
    page.expose_function("serverRequest", request)
    page.expose_function("serverEvents", lambda seen: editor.events[seen:])
    page.add_style_tag(path=folder / "chat.css")
    page.add_script_tag(path=folder / "chat.js")
    yield page
    page.close()


@pytest.fixture
def page(shared, model, tmp_path):
    with plain_page(shared.page.context.browser, shared.project, tmp_path) as page:
        yield page
        page.screenshot(path=tmp_path / "end.png")


def propose(page, model, reply):
    model.script(reply)
    page.get_by_role("textbox", name="Message Margent").fill("Change it")
    page.keyboard.press("Enter")
    expect(page.locator(".hunk").first).to_be_visible()


def finished(page):
    expect(page.locator(".reply")).to_have_text("Done.")
    expect(page.get_by_role("textbox", name="Message Margent")).to_be_focused()
    expect(page).to_have_title("0 waiting, busy false")
    expect(page.get_by_role("link")).to_have_count(0)


def test_keys_decide_comment_and_undo(page, model, project):
    project.write("keys.txt", LINES)
    propose(page, model, edit("keys.txt"))
    page.keyboard.press("Shift+Tab")
    # Faster than the server answers: accept the first, take that back, and reject the second.
    page.keyboard.type("yujn")
    expect(page.locator(".review")).to_contain_text("2 of 2 hunks, 1 rejected")
    page.keyboard.press("c")
    expect(page.get_by_role("textbox", name="Comment")).to_be_focused()
    page.keyboard.type("why not you?\n")
    expect(page.locator(".hunk .comment")).to_have_text("why not you?")
    assert project.read("keys.txt") == LINES
    page.keyboard.type("yy")
    finished(page)
    assert project.read("keys.txt") == with_hunks(0, 2)
    assert "why not you?" in model.last.result


def test_words_are_marked_and_quick_clicks_land_on_their_own_hunks(page, model, project):
    lines = ["größe 日本 = old_name + 1\n", *["\n"] * 8, "dropped\n", *["\n"] * 8, "last\n"]
    project.write("words.txt", "".join(lines))
    pairs = [("old_name", "renamed"), ("dropped\n", ""), ("last", "final")]
    propose(page, model, call("edit_file", path="words.txt", edits=[{"old": a, "text": b} for a, b in pairs]))
    expect(page.locator(".hunk").first.locator("mark")).to_have_text(["old_name", "renamed"])
    page.get_by_role("button", name="Accept hunk").evaluate_all(
        "(buttons) => [1, 1, 0].forEach((index) => buttons[index].click())"
    )
    expect(page.locator(".review")).to_contain_text("1 hunk, 2 accepted")
    page.get_by_role("button", name="Reject the rest").click()
    finished(page)
    assert project.read("words.txt") == "".join(lines).replace(*pairs[0]).replace(*pairs[1])


def test_a_batch_of_long_changes_is_walked_by_key(page, model, project):
    old = "".join(f"{'old' if n % 40 == 0 else 'same'} {n}\n" for n in range(20_000))
    project.write("long.txt", old)
    many = call("edit_file", path="long.txt", edits=[{"old": "old", "text": "new", "all": True}])
    project.write("here.txt", "next\n")
    propose(page, model, [many, call("move_file", **{"from": "here.txt", "to": "next.txt"})])
    expect(page.get_by_role("group", name="Changes", exact=True)).to_contain_text("2 files, 500 hunks left")
    expect(page).to_have_title("2 waiting, busy true")
    assert page.locator(".hunk").count() < 50
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("End")
    expect(page.get_by_text("+new 19960")).to_be_in_viewport()
    page.keyboard.press("n")
    page.keyboard.press("Shift+Y")
    expect(page.locator(".question")).to_contain_text("next.txt")
    page.keyboard.press("y")
    finished(page)
    assert project.read("long.txt") == old.replace("old", "new", 499)
    assert project.read("next.txt") == "next\n"
