"""agent/readSettings and agent/writeSettings, on files as people save them."""

import json
import os
import re

import pytest

from server.helpers import entry
from support import REPO, RpcError

from .samples import ABOUT, BARE, COMMENTED, EDITS, FLOW, NEW, STYLES, VALUE
from .settings import Settings


def comments(text):
    return {comment.strip() for comment in re.findall(r"# .*", text)}


@pytest.mark.parametrize("style", STYLES)
def test_every_edit_saves_and_keeps_the_comments(config, style):
    faults = {}
    for name, change in EDITS.items():
        wanted = config.load(STYLES[style])
        change(wanted)
        try:
            assert config.save() == wanted
            assert "problem" not in config.stored
        except RpcError as error:
            faults[name] = error.message[:40]
        if lost := comments(STYLES[style]) - comments(config.text) - ABOUT.get(name, set()):
            faults[name] = lost
    assert not faults, faults


def test_saving_without_a_change_changes_no_byte(config):
    for text in (*STYLES.values(), "", "# nothing yet"):
        config.load(text)
        config.save()
        assert config.text == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_changed_line_changes(config, mcp, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    text = f"# Café\n{BARE}"
    config.load(saved(text)).update(max_rounds=20, audit=False)
    config.save()
    assert config.path.read_bytes() == saved(text.replace(": 10\n", ": 20\naudit: false\n"))
    text = '// Café\n{\n\t"mcpServers": {\n\t\t"a": { "command": "one" }, /* mine */\n\t},\n}\n'
    mcp.load(saved(text))["mcpServers"]["a"]["command"] = "two"
    mcp.save()
    assert mcp.path.read_bytes() == saved(text.replace("one", "two"))


def test_a_new_model_does_not_inherit_the_comments_of_a_removed_one(config):
    config.load(COMMENTED)["models"].pop(0)
    config.value["models"].append(NEW)
    config.save()
    assert not comments(config.text) & {"# short", "# the bill", "# per million"}, config.text


def test_a_renamed_server_keeps_its_place_and_comments(mcp):
    text = '{"mcpServers": {\n  // mine\n  "a": {"command": "x" /* why */},\n  "b": {"command": "y"}\n}}\n'
    servers = mcp.load(text)["mcpServers"]
    mcp.value["mcpServers"] = {"z": servers["a"], "b": servers["b"]}
    mcp.save()
    assert mcp.text == text.replace('"a"', '"z"')


def test_comments_stay_with_their_model(config):
    config.load(COMMENTED)["models"].reverse()
    config.save()
    order = ["# for trains", "name: local", "# no key", "# for work", "name: work", "# the bill"]
    assert sorted(order, key=config.text.index) == order, config.text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n\n",
        "\ufeff",
        "# soon",
        "---\n",
        "{}",
        "{}\n",
        "models:\npermissions:\n",
        "models: []  # none\n",
    ],
)
def test_a_file_with_nothing_in_it_yet(config, text):
    config.load(text).update(VALUE)
    assert config.save() == VALUE
    assert comments(config.text) == comments(text)


def test_a_first_file_is_made_private(serve, project):
    project.env["AGENT_HOME"] = str(project.outside / "new/home")
    client = serve().client()
    for file, value in {"config": VALUE, "mcp": {"mcpServers": {"a": {"command": "a"}}}}.items():
        settings = Settings(client, project, file)
        settings.load().update(value)
        assert settings.save() == value
        assert os.stat(settings.stored["path"]).st_mode & 0o777 == 0o600


ANCHORED = """\
models:
  - &base
    name: work
    provider: anthropic
    price: &price {input: 3, output: 15}
  - <<: *base
    name: deep
  - name: other
    provider: openai
    price: *price
"""


def test_anchors_survive_a_change_elsewhere(config):
    assert config.load(ANCHORED)["models"][1]["provider"] == "anthropic"
    config.value["max_rounds"] = 5
    config.value["models"][1]["effort"] = "high"
    config.save()
    assert config.text == ANCHORED.replace("deep\n", "deep\n    effort: high\n") + "max_rounds: 5\n"


def test_a_change_to_a_shared_value_is_refused_whole(config):
    config.load(ANCHORED)["models"][0]["price"]["input"] = 4
    with pytest.raises(RpcError, match="by hand"):
        config.save()
    assert config.text == ANCHORED


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("permissions:\n  mode: off\n", {"permissions": {"mode": "off"}}),
        ("audit: no\nhooks: off\n", {"audit": False, "hooks": False}),
        ("workspace_id: 2024\n", {"workspace_id": "2024"}),
        (
            "models:\n  - name: 4.10\n    provider: ollama\n",
            {"models": [{"name": "4.10", "provider": "ollama"}]},
        ),
        (
            "permissions:\n  bash:\n    allow: [true, yes]\n",
            {"permissions": {"bash": {"allow": ["true", "yes"]}}},
        ),
        ("workspace_id: >-\n  one\n  two\n", {"workspace_id": "one two"}),
    ],
)
def test_a_file_that_loads_is_shown_as_margent_reads_it_and_can_be_saved(config, text, value):
    shown = config.load(text)
    assert "problem" not in config.stored
    assert shown == value
    shown["max_rounds"] = 5
    config.save()
    assert config.text == text + "max_rounds: 5\n"


@pytest.mark.parametrize("text", [BARE, FLOW, STYLES["json"]], ids=["block", "flow", "json"])
def test_text_stays_text(config, text):
    words = [
        "off",
        "no",
        "null",
        "~",
        "1e3",
        "010",
        "*",
        "&a",
        "!a",
        "a: b",
        "a #b",
        "- a",
        "[a], {b}",
        "@a",
        "%a",
    ]
    words += ["'", '"\\', " a ", "a\nb", "a\n", "a\tb", "é🙂", "C:\\a", "|", "<<", "a,b", "a:", "\x1b[0m"]
    words += ["y", "N", "1_000"]
    faults = []
    for word in words:
        wanted = config.load(text)
        wanted["workspace_id"] = word
        wanted["permissions"]["bash"]["allow"].append(word)
        wanted["models"][0]["body"] = {word: 1}
        try:
            assert config.save() == wanted and "problem" not in config.stored
        except RpcError:
            faults.append(word)
    assert not faults, faults


def test_unknown_keys_are_kept_but_none_is_added(config):
    text = "future: {a: [1, 2]}  # newer\n" + BARE.replace("ollama\n", "ollama\n  colour: blue\n")
    config.load(text)["max_rounds"] = 20
    config.save()
    assert config.text == text.replace(": 10", ": 20")
    config.value["max_round"] = 3
    with pytest.raises(RpcError, match="max_round"):
        config.save()


def test_an_mcp_file_shared_with_other_programs(mcp):
    text = '{\n  "inputs": [], // theirs\n  "mcpServers": {\n'
    text += '    "a": {"command": "a", "autoApprove": ["x"]}\n  }\n}\n'
    mcp.load(text)["mcpServers"]["b"] = {"command": "b", "args": ["--quiet"]}
    mcp.save()
    assert "// theirs" in mcp.text and '"a": {"command": "a", "autoApprove": ["x"]}' in mcp.text
    del mcp.value["mcpServers"]["b"]
    mcp.save()
    assert mcp.text == text


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"max_rounds": "many"}, "max_rounds"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"permissions": {"mode": "yolo"}}, "permissions.mode"),
        ({"permissions": {"secret_files": ["{a"]}}, "permissions.secret_files"),
        ({"compaction": {"threshold": 7}}, "compaction.threshold"),
        ({"session_store": "paper"}, "session_store"),
        ({"session_store": "redis", "redis_url": "nonsense"}, "redis_url"),
        ({"models": [{"name": "a", "provider": "ollama", "headers": {"a b": "c"}}]}, "models[0].headers"),
        ({"models": [{"name": "a", "provider": "nobody"}]}, "models[0].provider"),
        ({"models": [{"name": " ", "provider": "ollama"}]}, "models[0].name"),
        ({"models": [{"name": "a", "provider": "ollama"}] * 2}, "models[1].name"),
        ({"models": [{"name": "a", "provider": "ollama", "base_url": "localhost:1"}]}, "models[0].base_url"),
        ({"mcpServers": {"a": {}}}, "mcpServers.a"),
        ({"mcpServers": {"a": {"command": "a", "args": "-v"}}}, "mcpServers.a"),
        ({"mcpServers": {"a": {"url": "example.invalid/mcp"}}}, "mcpServers.a"),
        ({"mcpServers": {"a": {"command": ""}}}, "mcpServers.a"),
        ({"mcpServers": []}, "mcpServers"),
    ],
)
def test_a_bad_value_is_refused_by_its_field(config, mcp, change, field):
    settings = mcp if "mcpServers" in change else config
    settings.load("{}\n").update(change)
    with pytest.raises(RpcError, match=f"^{re.escape(field)}"):
        settings.save()
    assert settings.text == "{}\n"


@pytest.mark.parametrize(
    "text", ["models: [\n", "a: 1\na: 2\n", "models:\n\t- a\n", "- a\n", "a: 1\n---\nb: 2\n"]
)
def test_a_broken_file_is_explained_and_left_alone(config, text):
    config.load(text)
    assert "config.yaml" in config.stored["problem"] and "value" not in config.stored
    config.value = VALUE
    with pytest.raises(RpcError):
        config.save()
    assert config.text == text


def test_a_wrong_value_can_be_put_right(config):
    config.load("max_rounds: many  # oops\n")["max_rounds"] = 5
    assert "max_rounds" in config.stored["problem"]
    config.save()
    assert config.text == "max_rounds: 5  # oops\n" and "problem" not in config.stored


def test_a_file_changed_meanwhile_is_not_overwritten(config, project):
    config.load(BARE)["max_rounds"] = 5
    project.write(config.path, BARE + "# by hand\n")
    with pytest.raises(RpcError) as stale:
        config.save()
    assert stale.value.code == -32801 and config.text == BARE + "# by hand\n"


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_into_dotfiles_stays_a_link(config, project, link):
    real = project.write(project.outside / "dotfiles/margent.yaml", BARE)
    real.chmod(0o640)
    config.path.unlink()
    link(real, config.path)
    config.load()["max_rounds"] = 5
    config.save()
    assert config.path.samefile(real) and real.read_text() == BARE.replace(": 10", ": 5")
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_read_only_file_is_left_alone(config):
    config.load(BARE)["max_rounds"] = 5
    config.path.chmod(0o444)
    with pytest.raises(RpcError, match=r"config\.yaml"):
        config.save()
    assert config.text == BARE


def test_the_schema_is_the_published_one(config):
    config.load()
    published = json.loads((REPO / "docs/config.schema.json").read_text())
    assert config.stored["schema"]["properties"].keys() == published["properties"].keys()


def test_a_saved_model_serves_the_next_turn(serve, project, model):
    project.configure(models=[])
    client = serve().client()
    session, config = client.session(), Settings(client, project, "config")
    config.load()["models"] = [entry(model, name="fresh")]
    config.save()
    assert session.ask().text == "Done." and model.last.json["model"] == "fresh"
