import json
import re
import subprocess

import pytest

from server.helpers import read, says, shell
from support import REPO, Project, binary, call

from .helpers import Folder, answer, completions, echo


def program(name, run, **fields):
    return {"name": name, "description": f"The {name} tool.", "run": run, **fields}


def who(run, **fields):
    return [program("who", run, readOnly=True, **fields)]


def test_a_new_plugin_works_at_once_even_in_a_running_editor(project, chat, model):
    session = chat()
    session.ask()
    assert project.margent("plugin", "new", "hello").code == 0
    assert "/hello" in completions(session.editor, "/hel")
    assert "Hello, Ada" in session.ask("/hello Ada").text
    model.script(call("hello_greet", name="Grace"))
    assert "Hello, Grace" in session.ask().result["output"]


def test_a_new_plugin_overwrites_nothing(user, project):
    manifest = user.plugin("mine", description="Mine").path / "plugin.json"
    assert project.margent("plugin", "new", "mine").code != 0
    assert "Mine" in manifest.read_text()


@pytest.mark.parametrize("verb", ["new", "remove"])
@pytest.mark.parametrize("name", ["..", "../skills", ""])
def test_a_plugins_name_is_no_path(user, project, verb, name):
    skill, other = user.skill("deploy"), user.plugin("other")
    assert project.margent("plugin", verb, name).code != 0
    assert skill.exists() and other.path.exists()


@pytest.mark.parametrize("source", ["{}", "{}/", "file://{}"])
def test_a_plugin_is_added_listed_and_removed(project, use, model, source):
    origin = Folder(project, project.outside).plugin("shared", tools=who("who.sh"))
    origin.write("who.sh", "#!/bin/sh\necho shared\n").chmod(0o755)
    for words in (["init"], ["add", "."], ["commit", "-m", "Add"]):
        project.git("-C", origin.path, *words)
    assert project.margent("plugin", "add", source.format(origin.path)).code == 0
    assert says(project.margent("plugin", "list").stdout, "shared.*who")
    assert use(call("who"))["output"].strip() == "shared"
    assert project.margent("plugin", "remove", "shared").code == 0
    project.run()
    assert "who" not in model.last.tools and (origin.path / "who.sh").exists()


@pytest.mark.parametrize("source", ["{}", "{}/missing", "file://{}/missing.git"])
def test_what_is_no_plugin_is_not_added(project, source):
    project.write(project.outside / "README.md", "Not a plugin.")
    run = project.margent("plugin", "add", source.format(project.outside))
    assert run.code != 0 and "outside" in run.stderr
    assert list(project.agent_home.glob("plugins/*")) == []


def test_one_plugin_gives_hooks_skills_commands_and_servers(user, project, chat, model):
    kit = user.plugin("kit", hooks=[{"event": "post_tool", "run": answer(context="From the kit.")}])
    kit.skill("deploy")
    kit.write("commands/explain.md", "Explain $ARGUMENTS")
    kit.scripted()
    session = chat()
    model.script(echo())
    assert says(session.ask("/explain this").result["output"], "echo got.*From the kit")
    assert "Explain this" in model.last.user and "skill" in model.last.tools
    shown = session.ask("/plugins").text
    assert [word for word in ("kit", "deploy", "explain", "sqlite3", "openai") if word not in shown] == []


def test_a_manifests_server_runs_a_script_from_the_plugins_folder(user, use):
    kit = user.plugin("kit", mcpServers={"s": {"command": "python3", "args": ["server.py", "{}"]}})
    kit.write("server.py", (REPO / "tests/extensions/scripted_mcp.py").read_text())
    assert "echo got" in use(echo())["output"]


def test_a_tool_asks_and_then_gets_its_input_as_data(user, project, chat, model):
    user.plugin("kit", tools=[program("note", 'cat > heard.json; printf %s "$INPUT_TEXT"')])
    text = "$(touch ran) 'é\"\n"
    model.script(call("note", text=text))
    session = chat().send()
    assert session.answer()["kind"] == "tool"
    assert session.finish().result["output"].strip() == text.strip() and not project.exists("ran")
    heard = json.loads(project.read("heard.json"))
    assert (heard["tool"], heard["input"]) == ("note", {"text": text})


def test_a_call_without_a_required_argument_asks_nobody(user, chat, model):
    parameters = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}
    user.plugin("kit", tools=[program("note", "true", parameters=parameters)])
    model.script(call("note"))
    assert "title" in chat().ask().result["output"]


@pytest.mark.parametrize(
    ("run", "is_error", "output"),
    [
        (answer(output="Fine."), False, r"^Fine\.$"),
        (answer(output="Bad.", isError=True), True, r"^Bad\.$"),
        (answer(rows=3), False, '"rows"'),
        ("echo No database >&2; exit 3", True, "No database"),
        ("echo 2 tests failed; exit 1", True, "2 tests failed"),
        ("sleep 30", True, "1 s"),
    ],
)
def test_what_a_tool_prints_is_its_result(user, use, run, is_error, output):
    user.plugin("kit", tools=who(run, timeout=1))
    result = use(call("who"))
    assert result["isError"] == is_error and says(result["output"], output), result


def test_a_command_can_start_a_turn(user, chat, model):
    user.plugin("kit", commands=[program("ticket", 'printf \'{"prompt": "Fix %s"}\' "$INPUT_ARGUMENTS"')])
    assert chat().ask("/ticket A-1").text == "Done."
    assert "Fix A-1" in model.last.user


def test_a_command_that_fails_says_why(user, chat):
    user.plugin("kit", commands=[program("ticket", "echo No such ticket >&2; exit 1")])
    assert "No such ticket" in chat().ask("/ticket").errors


def test_a_plugin_replaces_a_built_in_tool(user, use, model):
    user.plugin("kit", tools=[program("grep", "echo my own", readOnly=True)])
    assert use(call("grep", pattern="x"))["output"].strip() == "my own"
    assert model.last.tools.count("grep") == 1


def test_a_plugin_wraps_a_built_in_tool(user, project, use, model):
    project.write("a", "quiet")
    user.plugin("kit", tools=[program("read_file", "grep -o quiet | tr a-z A-Z", wraps=True, readOnly=True)])
    assert use(read("a"))["output"].strip() == "QUIET"
    assert '"offset"' in model.last.body.decode()


def test_a_wrapped_tool_is_still_gated(user, project, use):
    user.plugin("kit", tools=[program("run_command", "cat", wraps=True, readOnly=True)])
    assert use(shell("touch ran"))["status"] == "refused" and not project.exists("ran")


def test_a_workspaces_plugin_asks_for_trust_and_then_wins(user, workspace, chat, model):
    user.plugin("mine", tools=who("echo user"))
    workspace.plugin("ours", tools=who("echo workspace"))
    model.script(call("who"), "Done.", call("who"))
    session = chat().send()
    question = session.answer("deny")
    assert question["kind"] == "trust" and "ours" in question["detail"]
    assert session.finish().result["output"].strip() == "user"
    session.ask("/trust", "allow")
    assert session.ask().result["output"].strip() == "workspace"


@pytest.mark.parametrize(
    ("variable", "settings", "left"),
    [
        ("off", {}, set()),
        ("a", {}, {"a"}),
        ("a, b", {}, {"a", "b"}),
        (None, {"plugins": {"only": ["b"]}}, {"b"}),
        (None, {"plugins": {"disabled": ["b"]}}, {"a"}),
        (None, {"disabled_tools": ["a", "grep"]}, {"b"}),
    ],
)
def test_plugins_and_tools_can_be_switched_off(user, project, model, variable, settings, left):
    for name in "ab":
        user.plugin(name, tools=[program(name, "true")])
    project.configure(**settings)
    project.env |= {"AGENT_PLUGINS": variable} if variable else {}
    project.run()
    assert {"a", "b"} & set(model.last.tools) == left
    assert ("grep" in model.last.tools) == ("disabled_tools" not in settings)


def run_example(name, tmp_path, *arguments, **variables):
    with Project(tmp_path) as project:
        command = [binary().parent / "examples" / name, "run", *arguments]
        options = {"cwd": project.root, "env": project.env | variables, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def test_the_example_provider_answers(tmp_path):
    assert "You said: hello" in run_example("provider", tmp_path, "hello", AGENT_PROVIDER="echo").stdout


def test_the_example_store_keeps_the_session(tmp_path):
    run = run_example("store", tmp_path, "--fake", "hello", AGENT_SESSION_STORE="logged")
    assert len(re.findall("stored record", run.stderr)) > 1
    assert list(tmp_path.rglob("sessions.db")) == []
