import json
import re

import pytest
from playwright.sync_api import expect

from .served import Chat, pages

KEY = "sk-stored-0123456789abcdefghijklmn"
TOKEN = "tracker-token-0123456789abcdef"

CONFIG = f"""\
# My models.
models:
  - name: work # the one at the office
    provider: openai
    base_url: MODEL_URL
    api_key: {KEY}
  - name: local
    provider: ollama

permissions:
  # Be careful.
  mode: ask
  bash:
    allow:
      - cargo test # quick enough
"""

SERVERS = {
    "$comment": "Shared with another program.",
    "mcpServers": {
        "tracker": {"command": "tracker-mcp", "env": {"API_TOKEN": TOKEN}, "disabled": True, "theirs": [1]}
    },
}


class Settings:
    def __init__(self, page, project):
        self.page, self.frames = page, []
        self.config, self.mcp = project.agent_home / "config.yaml", project.agent_home / "mcp.json"
        self.state = page.locator(".save-bar").get_by_role("status")
        page.on("websocket", lambda socket: socket.on("framereceived", lambda data: self.frames.append(data)))

    def group(self, name):
        return self.page.get_by_role("group", name=name, exact=True)

    def card(self, name):
        self.group(name).locator("summary").first.click()
        return self.group(name)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def save(self):
        self.button("Save").click()
        expect(self.state).to_contain_text("Saved.")

    def reload(self):
        self.page.reload()
        expect(self.page.get_by_text("These settings are in")).to_be_visible()


@pytest.fixture
def project(project, model):
    project.configure(models=[])
    project.write(project.agent_home / "config.yaml", CONFIG.replace("MODEL_URL", model.url))
    project.write(project.agent_home / "mcp.json", json.dumps(SERVERS, indent=2))
    return project


@pytest.fixture
def settings(page, project):
    settings = Settings(page, project)
    printed = project.spawn("config", "--no-browser", *pages()).stdout.readline().decode()
    page.goto(re.search(r"http://\S+", printed)[0])
    expect(settings.group("tracker")).to_be_visible()
    return settings


def field(within, name):
    return within.get_by_label(name, exact=True)


def test_a_save_changes_only_what_was_edited(settings, page):
    before, servers = settings.config.read_text(), settings.mcp.read_text()
    field(page, "Mode").select_option('"edits"')
    expect(settings.state).to_have_text("Unsaved changes")
    field(page, "Mode").select_option('"ask"')
    expect(settings.state).to_be_empty()

    field(page, "Mode").select_option('"edits"')
    page.get_by_role("textbox", name="Allow 1").press("Enter")
    page.keyboard.type("git status\n")
    page.keyboard.press("Control+s")
    expect(settings.state).to_contain_text("Saved.")
    assert settings.config.read_text() == before.replace("mode: ask", "mode: edits") + "      - git status\n"
    assert settings.mcp.read_text() == servers


def test_unknown_keys_are_shown_and_kept(settings, page):
    before = settings.config.read_text() + "from_a_later_version: { a: 1 } # keep me\n"
    settings.config.write_text(before)
    settings.reload()
    page.get_by_text("Other settings", exact=True).click()
    expect(settings.group("from_a_later_version")).to_contain_text("It is kept.")
    field(page, "Mode").select_option('"plan"')
    field(settings.card("tracker"), "Command").fill("other-mcp")
    settings.save()
    assert settings.config.read_text() == before.replace("mode: ask", "mode: plan")
    tracker = SERVERS["mcpServers"]["tracker"] | {"command": "other-mcp"}
    assert json.loads(settings.mcp.read_text()) == SERVERS | {"mcpServers": {"tracker": tracker}}


def test_an_invalid_value_is_refused_at_its_field(settings, page):
    before = settings.config.read_text()
    provider = field(settings.card("local"), "Provider")
    provider.fill("nowhere")
    settings.card("local")
    settings.button("Save").click()
    expect(provider).to_be_focused()
    expect(provider).to_have_attribute("aria-invalid", "true")
    expect(provider).to_have_accessible_description(re.compile("nowhere"))
    provider.fill("ollama")
    expect(page.locator(".fault")).to_have_count(0)

    settings.group("local").get_by_text("More options").click()
    mistakes = {"Context tokens": "1.5", "Input": "3", "Body": "{oops"}
    for name, text in mistakes.items():
        field(settings.group("local"), name).fill(text)
    settings.button("Save").click()
    expect(page.locator("[aria-invalid=true]")).to_have_count(3)
    expect(field(settings.group("local"), "Output")).to_have_accessible_description(re.compile("required"))
    assert settings.config.read_text() == before


def test_a_stored_key_never_reaches_the_browser_and_moves_with_its_model(settings, page):
    expect(field(settings.card("work"), "API key")).to_contain_text("Stored")
    expect(settings.card("tracker")).to_contain_text("Stored")
    settings.button("Move work down").click()
    expect(settings.button("Move work down")).to_be_focused()
    settings.save()
    text = settings.config.read_text()
    assert text.index("name: local") < text.index("name: work # the one at the office") < text.index(KEY)
    assert any("$hidden" in frame for frame in settings.frames)
    values = page.locator("input, textarea").evaluate_all("(all) => all.map((each) => each.value)")
    for seen in [*settings.frames, page.content(), *values]:
        assert KEY[-12:] not in seen and TOKEN[-12:] not in seen


def test_a_key_is_replaced_and_removed(settings, page, model, served, context):
    new = "sk-new-0123456789abcdefghijklmnop"
    settings.card("work")
    settings.button("Replace API key").click()
    expect(page.locator(":focus")).to_have_attribute("type", "password")
    page.keyboard.type(new)
    settings.save()
    expect(field(settings.group("work"), "API key")).to_contain_text("Stored")
    assert not any(new in frame for frame in settings.frames)
    chat = Chat(context.new_page(), served.link())
    chat.send("Hello")
    chat.finished("Done.")
    assert model.last.headers["authorization"] == f"Bearer {new}"

    settings.button("Remove API key").click()
    settings.save()
    assert "api_key" not in settings.config.read_text()
    expect(field(settings.group("work"), "API key")).to_have_attribute("type", "password")


def test_a_first_model_is_added_by_keyboard_from_the_chat(page, project, served, model):
    (project.agent_home / "config.yaml").unlink()
    Chat(page, served.link()).button("Set up a model").click()
    settings, keys = Settings(page, project), page.keyboard
    field(page, "Provider of the model to add").focus()
    keys.type("Ollama")
    keys.press("Tab")
    keys.press("Enter")
    expect(field(page, "Base URL")).to_have_attribute("placeholder", re.compile("11434"))
    keys.type("mine")
    for _ in "name", "provider", "model":
        keys.press("Tab")
    keys.type(model.url)
    keys.press("Control+s")
    expect(settings.state).to_contain_text("Saved.")
    expect(field(page, "Base URL")).to_be_focused()
    assert re.findall(r"(\w+):\s", settings.config.read_text()) == ["models", "name", "provider", "base_url"]

    page.get_by_role("link", name="Chat").click()
    expect(page.get_by_role("button", name="Model: mine")).to_be_visible()


def test_servers_are_added_and_removed(settings, page):
    settings.button("Add a server").click()
    page.keyboard.type("tracker")
    settings.button("Save").click()
    expect(page.locator(":focus")).to_have_accessible_description("Another entry has this name.")
    page.locator(":focus").fill("my.files")
    settings.button("Save").click()
    files = settings.group("my.files")
    expect(files.locator(".fault")).to_contain_text("command")

    field(files, "Command").fill("files-mcp")
    files.get_by_role("button", name="Add to Args").click()
    page.keyboard.type("--root\n${workspaceFolder}")
    settings.button("Remove tracker").click()
    settings.save()
    added = {"my.files": {"command": "files-mcp", "args": ["--root", "${workspaceFolder}"]}}
    assert json.loads(settings.mcp.read_text())["mcpServers"] == added


def test_unsaved_changes_are_guarded(settings, page):
    field(page, "Mode").select_option('"plan"')
    page.get_by_role("link", name="Chat").click()
    settings.button("Keep editing").click()
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    assert "mode: ask" in settings.config.read_text()

    page.get_by_role("link", name="Chat").click()
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Mode: Plan")).to_be_visible()


def test_a_file_that_changed_meanwhile_is_not_overwritten(settings, page):
    field(page, "Mode").select_option('"off"')
    theirs = settings.config.read_text().replace("name: local", "name: theirs")
    settings.config.write_text(theirs)
    settings.button("Save").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed")
    assert settings.config.read_text() == theirs
    page.get_by_role("alert").get_by_role("button").click()
    expect(settings.group("theirs")).to_be_visible()


def test_a_file_that_cannot_be_parsed_gets_no_form(settings, page):
    settings.config.write_text(f"models: [\n  api_key: {KEY}\n: }}")
    settings.reload()
    expect(page.locator("main .notice")).to_contain_text(["in an editor"])
    expect(page.get_by_role("heading", level=2)).to_have_text(["MCP servers"])
    assert not any(KEY[-12:] in frame for frame in settings.frames)


def test_every_control_has_a_name(settings, page):
    page.locator("details").evaluate_all("(all) => all.forEach((each) => (each.open = true))")
    controls = re.findall(
        r"- '?(?:textbox|combobox|spinbutton|button)\b(.?.?)", page.locator("body").aria_snapshot()
    )
    assert len(controls) > 50
    assert set(controls) == {' "'}
