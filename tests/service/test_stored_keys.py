"""A stored key neither comes back to the page nor gets lost in a save."""

import contextlib
import json
import re

import pytest

from support import RpcError

from .settings import Settings

LONG, SHORT = "sk-test-4f9a7c21b8e35d60a1f2", "hunter"
any_key = pytest.mark.parametrize("key", [LONG, SHORT])
MODEL = "models:\n  - name: a\n    provider: openai\n"
TWO = f"{MODEL}    api_key: {LONG}  # work\n  - name: b\n    provider: openai\n    api_key: '{SHORT}'\n"

IN_CONFIG = [
    MODEL + "    api_key: KEY\n",
    MODEL + "    api_key: >-\n      KEY\n",
    MODEL + "    api_key_command: echo KEY\n",
    MODEL + "    headers: {X-Gateway: KEY}\n",
    MODEL + "    body: {user_token: KEY}\n",
    MODEL + "    base_url: https://me:KEY@example.invalid/v1\n",
    MODEL + "    base_url: https://example.invalid/v1?k=KEY\n",
    MODEL + "    apiKey: KEY\n",
    MODEL + "    # api_key: KEY\n",
    "keys: [&mine KEY]\n" + MODEL + "    api_key: *mine\n",
    "redis_url: redis://:KEY@example.invalid\n",
    "OPENAI_API_KEY: KEY\n",
]
IN_MCP = [
    {"command": "a", "env": {"ANYTHING": "KEY"}},
    {"command": "a", "env": {"ANYTHING": "${UNSET:-KEY}"}},
    {"command": "a", "args": ["--api-key", "KEY"]},
    {"command": "a", "args": ["--token=KEY"]},
    {"command": "a", "args": ["-e", "PGPASSWORD=KEY"]},
    {"command": "a", "args": ["--header", "Authorization: Bearer KEY"]},
    {"command": "a", "args": ["postgresql://me:KEY@example.invalid/db"]},
    {"command": "a", "args": ["--db=postgresql://me:KEY@example.invalid/db"]},
    {"command": "a", "args": ["Server=db;User Id=me;Password=KEY"]},
    {"command": "a", "args": ["--config", '{"team": "a", "apiKey": "KEY"}']},
    {"command": "sh", "args": ["-c", "server --token KEY"]},
    {"url": "https://example.invalid/mcp?k=KEY"},
    {"url": "https://${HOST}:${PORT}/mcp?k=KEY"},
    {"url": "https://example.invalid/mcp", "headers": {"Authorization": "Bearer KEY"}},
    {"url": "https://example.invalid/mcp", "oauth": {"clientSecret": "KEY"}},
    {"url": "https://example.invalid/mcp", "bearer": "KEY"},
]
BROKEN = [
    MODEL + "    api_key: KEY\n   effort: high\n",
    MODEL + '    api_key: "KEY\n',
    MODEL + "    api_key:KEY\n",
    MODEL + "    api_key: KEY\n    api_key: KEY\n",
    MODEL + "    api_key: KEY\n    effort: extreme\n",
    MODEL + "    headers: Bearer KEY\n",
    "models:\n  - {name: a, provider: openai, api_key:KEY}\n",
    "OPENAI_API_KEY=KEY\n",
]
BROKEN_MCP = [
    '{"mcpServers": {"a": {"command": "a", "env": {"T": KEY}}}}',
    '{"mcpServers": {"a": {"command": "a", "env": "T=KEY"}}}',
    '{"mcpServers": {"a": {"command": "a", "env": {"T": "KEY" "U": ""}}}}',
    '{"mcpServers": {"a": {"command": "a", "env": {"T": "KEY}}}}',
]


def leaks(settings, texts, key, change):
    """The texts whose key is sent to the page. Each is read, changed and saved, and must keep its key."""
    found = []
    for text in texts:
        settings.client.received.clear()
        settings.load(re.sub(r"\bKEY", key, text))
        change()
        assert key in settings.text
        if key in settings.heard:
            found.append(text)
    return found


@any_key
def test_wherever_it_stands_in_the_configuration(config, key):
    def change():
        config.value["max_rounds"] = 5
        config.save()

    assert leaks(config, IN_CONFIG, key, change) == []


@any_key
def test_wherever_it_stands_in_an_mcp_entry(mcp, key):
    def change():
        mcp.value["mcpServers"] = {"renamed": mcp.value["mcpServers"]["a"] | {"timeout": 5}}
        mcp.save()

    assert leaks(mcp, [json.dumps({"mcpServers": {"a": entry}}) for entry in IN_MCP], key, change) == []


@any_key
@pytest.mark.parametrize("file", ["config", "mcp"])
def test_nor_in_what_is_said_about_a_broken_file(client, project, key, file):
    settings = Settings(client, project, file)

    def change():
        assert settings.stored["problem"]
        client.request("agent/info")
        settings.value = settings.value or {}
        with contextlib.suppress(RpcError):
            settings.save()

    assert leaks(settings, BROKEN if file == "config" else BROKEN_MCP, key, change) == []


def test_a_key_pasted_where_its_variable_belongs(config, client):
    config.load(f"{MODEL}    api_key_env: {LONG}\n")
    client.request("agent/info")
    assert LONG not in config.heard


def test_a_key_in_a_path(mcp):
    mcp.load(
        {"mcpServers": {"a": {"url": "https://example.invalid/s/7c9e6679-7425-40de-944b-e07fc1f90ae7/mcp"}}}
    )
    assert "e07fc1f90ae7" not in mcp.heard


def test_a_key_of_digits(config):
    text = f"{MODEL}    api_key: 00734519\n    headers: {{X-Pin: 918273}}\n"
    config.load(text)["max_rounds"] = 5
    with contextlib.suppress(RpcError):
        config.save()
    assert "734519" not in config.heard and "918273" not in config.heard
    assert config.text == text + "max_rounds: 5\n"


def test_what_is_no_secret_can_be_read(config, mcp):
    model = {"name": "claude-sonnet-4-5-20250929", "provider": "openai", "api_key_env": "MY_API_KEY"}
    model["base_url"] = "https://example.invalid/v1"
    rules = {"bash": {"allow": ["gh auth status", "npm run test:auth", "npm run auth:test"]}}
    value = {"models": [model], "permissions": rules | {"secret_files": ["secrets/*.key"]}}
    assert config.load(value) == value
    entry = {"command": "npx", "args": ["-y", "@scope/server@1.2.3"], "env": {"TOKEN": "${TOKEN}"}}
    assert mcp.load({"mcpServers": {"a": entry}}) == {"mcpServers": {"a": entry}}


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda models: models.reverse(), {"b": SHORT, "a": LONG}),
        (lambda models: models.pop(0), {"b": SHORT}),
        (lambda models: models[0].update(name="c"), {"c": LONG, "b": SHORT}),
        (lambda models: (models[0].update(name="b"), models[1].update(name="a")), {"b": LONG, "a": SHORT}),
        (lambda models: models.insert(0, models[1] | {"name": "c"}), {"c": SHORT, "a": LONG, "b": SHORT}),
        (lambda models: models[1].update(api_key="0123"), {"a": LONG, "b": "0123"}),
    ],
    ids=["swap", "remove", "rename", "swap names", "copy", "replace"],
)
def test_each_model_keeps_its_own_key(serve, project, model, change, kept):
    project.configure(models=[])
    client = serve().client()
    config = Settings(client, project, "config")
    change(config.load(TWO.replace("openai\n", f"openai\n    base_url: {model.url}\n"))["models"])
    assert [entry["name"] for entry in config.save()["models"]] == list(kept)
    config.save()
    for name, key in kept.items():
        session = client.session()
        session.request("configure", model=name)
        session.ask()
        assert model.last.headers["Authorization"] == f"Bearer {key}"
    assert LONG not in config.heard and SHORT not in config.heard


def test_a_key_that_is_taken_out_is_gone(config):
    del config.load(TWO)["models"][0]["api_key"]
    config.save()
    assert LONG not in config.text and SHORT in config.text


def test_a_new_key_is_not_sent_back_or_left_for_others_to_read(config):
    config.load(MODEL)["models"][0]["api_key"] = LONG
    config.path.chmod(0o644)
    assert config.save()["models"][0]["api_key"] == {"$hidden": "/models/0/api_key"}
    assert LONG in config.text and LONG not in config.heard
    assert config.path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("field", ["name", "provider", "effort", "context_tokens", "base_url"])
def test_a_key_moved_to_another_field_is_not_shown(config, field):
    for source in ("api_key", "X"):
        model = config.load(f"{MODEL}    api_key: {SHORT}\n    headers: {{X: {LONG}}}\n")["models"][0]
        model[field] = model.get(source) or model["headers"][source]
        with contextlib.suppress(RpcError):
            config.save()
    assert LONG not in config.heard and SHORT not in config.heard


def test_a_marker_that_points_at_nothing_saves_nothing(config):
    config.load(TWO)["models"][0]["api_key"] = {"$hidden": "/models/7/api_key"}
    with pytest.raises(RpcError, match=r"^models\[0\]\.api_key"):
        config.save()
    assert config.text == TWO


def test_taking_out_the_flag_before_a_secret_does_not_show_it(mcp):
    mcp.load({"mcpServers": {"a": {"command": "a", "args": ["--token", SHORT]}}})
    mcp.value["mcpServers"]["a"]["args"].pop(0)
    with pytest.raises(RpcError, match="type it again"):
        mcp.save()
    assert SHORT not in mcp.heard and SHORT in mcp.text
