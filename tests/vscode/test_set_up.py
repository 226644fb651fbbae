import contextlib
import json
import re
import sys

import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from support import Model, wait_for

# The real server, five seconds late and with another version number.
OTHER_VERSION = """#!{python}
import os, re, subprocess, sys, time
time.sleep(5)
server = subprocess.Popen([{binary!r}, *sys.argv[1:]], stdout=subprocess.PIPE)
while data := os.read(server.stdout.fileno(), 65536):
    sys.stdout.buffer.write(re.sub(rb'("version":")\\d', rb"\\g<1>9", data))
    sys.stdout.flush()
"""


@pytest.fixture
def without_a_model(window, project):
    models = project.settings["models"]
    project.configure(models=[])
    window.command("Margent: Restart Server")
    yield
    project.configure(models=models)


def set_up(window, url, key):
    window.choose("Any server with OpenAI's chat completions")
    window.answer("base URL", url)
    window.answer("model's name", f"model-{key or 'keyless'}")
    expect(window.page.locator(".quick-input-message")).to_contain_text("API key")
    expect(window.quick_input).to_have_value("")
    window.answer("API key", key)
    expect(window.setting("Model")).to_have_text(f"model-{key or 'keyless'}")


def test_first_run_keeps_a_key_for_its_own_endpoint(window, model, project, without_a_model):
    window.button("Set Up a Model").click()
    set_up(window, model.url, "secret")
    window.send("Hello")
    window.finished()
    assert model.last.headers["Authorization"] == "Bearer secret"

    with Model() as other:
        other.script("From elsewhere.")
        window.command("Margent: Set Up a Model")
        set_up(window, other.url, "")
        window.send("Hello again")
        window.finished("From elsewhere.")
        assert "secret" not in str(other.last.headers)

    window.command("Margent: Set Up a Model")
    window.choose("Forget This Set-Up")
    window.new_session()
    expect(window.button("Set Up a Model")).to_be_visible()


def test_the_demo_runs_in_a_sample_project(window, project, without_a_model):
    window.button("Try the Demo").click()
    expect(window.chat.locator(".banner")).to_contain_text("Demo")
    window.send("Show me")
    expect(window.review_tabs).to_contain_text("greeter.sh")
    expect(window.cards).to_contain_text("3 hunks")
    window.command("Margent: Accept File")
    window.chat.locator(".question.command").get_by_role("button").first.click()
    expect(window.chat.locator(".tool[data-status=ok]")).to_have_count(4)
    window.button("Leave the Demo").click()
    expect(window.button("Set Up a Model")).to_be_visible()
    wait_for(lambda: len(window.servers()) == 1)
    assert not project.exists("greeter.sh")


def test_a_missing_slow_or_mismatched_server(window, project):
    banner = window.chat.locator(".banner")
    other = project.outside / "other-margent"
    try:
        window.settings({"margent.serverPath": str(other)})
        expect(banner).to_contain_text(re.compile("other-margent.*no such file.*margent.serverPath"))
        window.send("Not lost")
        expect(window.input).to_have_value("Not lost")

        (binary,) = project.home.glob("extensions/*/server/margent")
        project.write(other, OTHER_VERSION.format(python=sys.executable, binary=str(binary))).chmod(0o755)
        window.button("Try Again").click()
        expect(banner).not_to_contain_text("no such file")
        window.input.press("Enter")
        window.input.fill("Typed while it starts")
        window.finished()
        expect(window.input).to_have_value("Typed while it starts")
        expect(banner).to_contain_text("The server is version 9")
    finally:
        window.settings({})
    expect(banner).to_be_empty()
    expect(window.transcript).to_contain_text("Not lost")


def test_trust_and_choice_questions(window, model, project):
    config = project.write(".margent/config.yaml", "permissions: {bash: {allow: [date]}}\n")
    try:
        window.send("/trust")
        expect(window.cards).to_contain_text("date")
        window.cards.get_by_role("button").first.click()
        expect(window.cards).to_have_count(0)
    finally:
        config.unlink()
    for prompt in ("Early", "Late"):
        model.script(f"{prompt} reply.")
        window.send(prompt)
        window.finished(f"{prompt} reply.")
    window.send("/rewind")
    window.cards.get_by_role("button", name="Late").click()
    expect(window.transcript).not_to_contain_text("Late reply.")
    expect(window.transcript).to_contain_text("Early reply.")


def test_each_folder_is_a_workspace_and_none_chooses_the_binary(window, model, project):
    planted = project.write(project.outside / "planted", f"#!/bin/sh\ntouch {project.outside}/ran\n")
    planted.chmod(0o755)
    settings = {"margent.serverPath": str(planted)}
    for name in ("north", "south"):
        project.write(project.outside / name / "AGENTS.md", f"This is {name}.")
        project.write(project.outside / name / ".vscode/settings.json", json.dumps(settings))
    folders = {"folders": [{"path": "north"}, {"path": "south"}], "settings": settings}
    before = set(window.servers())
    file = project.write(project.outside / "two.code-workspace", json.dumps(folders))

    def loaded():
        """In a browser, VS Code now and then opens a workspace file without its folders."""
        window.load(f"workspace={file}")
        with contextlib.suppress(PlaywrightTimeout):
            window.page.get_by_role("treeitem", name="south").wait_for(timeout=10_000)
            return True

    try:
        wait_for(loaded, 120, "the workspace's folders")
        window.command("Margent: Show Log")
        expect(window.status_bar).to_be_visible(timeout=120_000)
        assert set(window.servers()) <= before, "activation alone starts no server"

        window.open_chat()
        window.send("Where are we?")
        window.finished()
        assert "This is north." in model.last.text
        window.input.fill("for the north")
        window.command("Margent: Select Folder")
        window.choose("south")
        expect(window.chat.locator(".welcome")).to_be_visible()
        window.send("And now?")
        window.finished()
        assert "This is south." in model.last.text and "north" not in model.last.text
        window.command("Margent: Select Folder")
        window.choose("north")
        expect(window.transcript).to_contain_text("Where are we?")
        expect(window.input).to_have_value("for the north")
        assert not (project.outside / "ran").exists()
    finally:
        window.load()
        window.open_chat()
