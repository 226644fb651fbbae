import json
import shutil

from playwright.sync_api import expect

from support import call


def test_a_plugins_command_and_tool_and_a_sub_agent_show_in_the_chat(window, model, project):
    plugin = project.agent_home / "plugins" / "stamp"
    manifest = {
        "tools": [{"name": "stamp", "description": "Stamp", "run": "echo stamped $INPUT_TEXT"}],
        "commands": [{"name": "stampede", "description": "Runs a herd", "run": "echo thunder"}],
    }
    project.write(plugin / "plugin.json", json.dumps(manifest))
    try:
        window.input.press_sequentially("/stampe")
        expect(window.chat.get_by_role("option")).to_contain_text("Runs a herd")
        window.input.fill("")

        model.script(call("stamp", text="it"), call("agent_task", prompt="Look around"), "Found a cellar.")
        window.send("Go")
        expect(window.cards).to_contain_text("Use stamp?")
        window.cards.get_by_role("button").first.press("Enter")
        window.finished()
        expect(window.chat.locator(".tool").first).to_contain_text("stamp it")
        window.chat.locator(".tool").last.get_by_role("link").press("Enter")
        expect(window.editor("transcript.md")).to_contain_text("cellar")
    finally:
        shutil.rmtree(plugin)
