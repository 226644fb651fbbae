"""Where settings come from, what a mistake in them says, and `margent doctor`."""

import pytest

from support import http_error
from support.project import KEY

from .helpers import entry, every_wire, says, shell


@pytest.mark.parametrize(
    ("yaml", "line", "hint"),
    [
        ("audit: true\nmax_round: 3\n", 2, "max_rounds"),
        ("permissions:\n  mode: ask\n  bash:\n    alow: []\n", 4, "allow"),
        ("models:\n  - name: a\n    provider: openai\n    base_uri: x\n", 4, "base_url"),
        ("models:\n  - name: a\n    provider: antropic\n", 3, "anthropic"),
        ("\npermissions:\n  mode: sandbx\n", 3, "sandbox"),
        ("\n\nmax_rounds: many\n", 3, "max_rounds|number|integer"),
        ("audit: true\npermissions: [unclosed\n", "[23]", ""),
        ("audit: true\naudit: false\n", 2, "audit"),
    ],
    ids=["key", "nested key", "model key", "provider", "value", "type", "syntax", "duplicate"],
)
def test_a_mistake_names_the_file_the_line_and_the_nearest_valid_word(project, model, yaml, line, hint):
    path = project.write(project.agent_home / "config.yaml", yaml)
    message = project.run(code=2).stderr
    assert str(path) in message and says(message, rf"(yaml:|line ){line}\b") and says(message, hint)
    assert not model.requests


@pytest.mark.parametrize(
    ("variable", "value", "hint"),
    [
        ("AGENT_PROVIDER", "antropic", "anthropic"),
        ("AGENT_PERMISSIONS", "yolo", "sandbox"),
        ("AGENT_SESSION_STORE", "postgres", "sqlite3"),
        ("AGENT_CONTEXT_TOKENS", "lots", "number|integer"),
        ("AGENT_CONTEXT_TOKENS", "0", "0"),
        ("AGENT_COMPACT_THRESHOLD", "80", "1"),
        ("AGENT_AUDIT", "maybe", "off"),
        ("AGENT_BASE_URL", "not a url", "http"),
        ("AGENT_WORKSPACE", "no-such-folder", "no-such-folder"),
    ],
)
def test_a_bad_variable_is_named(project, variable, value, hint):
    project.env[variable] = value
    message = project.run(code=2).stderr
    assert variable in message and says(message, hint)


@pytest.mark.parametrize("yaml", ["", "# only a comment\n", "permissions:\n", "permissions: {mode: off}\n"])
def test_sparse_files_are_fine(project, yaml):
    project.write(project.agent_home / "config.yaml", yaml)
    assert project.turn().reason == "done"


def test_the_editor_hears_of_a_mistake_and_needs_no_restart_after_the_fix(project):
    project.write(project.agent_home / "config.yaml", "max_round: 3\n")
    editor = project.editor()
    assert "max_rounds" in str([c for c in editor.request("agent/info")["checks"] if c["level"] == "error"])
    session = editor.session()
    assert "max_rounds" in session.ask().errors
    project.configure()
    assert session.ask().reason == "done"


def test_the_environment_beats_the_file_and_a_flag_beats_both(project, model):
    def ran(*flags):
        model.script(shell("true"))
        return project.turn("Go.", *flags).result["status"] == "ok"

    project.configure(permissions={"mode": "off"})
    assert ran()
    project.mode("ask")
    assert not ran()
    assert ran("--mode", "off")


def test_agent_model_picks_among_the_configured_models(project, model, other):
    project.configure(models=[entry(model, "one"), entry(other, "two")])
    project.run()
    project.env["AGENT_MODEL"] = "two"
    project.run()
    assert (model.last.json["model"], other.last.json["model"]) == ("one", "two")


def test_without_agent_home_files_live_in_the_platforms_folders(project):
    del project.env["AGENT_HOME"]
    project.env |= {"XDG_CONFIG_HOME": str(project.home / "c"), "XDG_DATA_HOME": str(project.home / "d")}
    project.run()
    assert project.margent("config", "--path").stdout.strip() == str(project.home / "c/margent/config.yaml")
    assert list((project.home / "d/margent").rglob("sessions.db"))
    assert list(project.root.iterdir()) == []


@every_wire
def test_doctor_passes_a_working_set_up_without_showing_the_key(project, model):
    run = project.margent("doctor")
    assert run.code == 0 and "scripted" in run.stdout and KEY not in run.output
    assert model.requests or model.gets


@pytest.mark.parametrize(
    ("failure", "cause"),
    [(http_error(401, "invalid x-api-key"), "key"), (http_error(404, "The model does not exist"), "model")],
    ids=["key", "model"],
)
def test_doctor_finds_a_bad_key_or_model(project, model, failure, cause):
    model.fallback, model.listed = failure, ["another"]
    if cause == "key":
        model.pages["/v1/models"] = failure
    run = project.margent("doctor")
    assert run.code != 0 and says(run.output, cause)


def test_doctor_finds_a_missing_model(project):
    project.configure(models=[])
    run = project.margent("doctor")
    assert run.code != 0 and "config.yaml" in run.output


def test_doctor_finds_an_unreachable_store(project, closed_port):
    project.configure(session_store="redis", redis_url=f"redis://127.0.0.1:{closed_port}")
    run = project.margent("doctor")
    assert run.code != 0 and str(closed_port) in run.output


def test_adding_an_mcp_server_to_a_file_with_a_servers_key_leaves_it_loadable(project):
    project.write(project.agent_home / "mcp.json", '{"servers": {"old": {"command": "false"}}}')
    assert project.margent("mcp", "add", "new", "--", "false").code == 0
    listed = project.margent("mcp", "list").output
    assert "Not loaded" not in listed and "old" in listed and "new" in listed
