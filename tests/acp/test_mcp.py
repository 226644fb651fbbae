"""MCP servers that the client passes."""

import contextlib
import json
import sys

from extensions.helpers import HERE, ServerLog, echo
from extensions.scripted_http import HttpServer
from server.helpers import assert_ends, linux_only, says


def scripted(project, name="s", **env):
    settings = json.dumps({"log": str(project.outside / f"{name}.log")})
    variables = [{"name": key, "value": value} for key, value in env.items()]
    arguments = ["-IS", str(HERE / "scripted_mcp.py"), settings]
    return {"name": name, "command": sys.executable, "args": arguments, "env": variables}


@linux_only
def test_a_stdio_server_gets_its_variables_as_given_and_ends_with_us(project, model, client):
    session = client.session(servers=[scripted(project, GREETING="${HOME} stays")])
    model.script(echo(env="GREETING"))
    assert session.ask().statuses == ["completed"] and "${HOME} stays" in model.last.result
    client.session(servers=[scripted(project, GREETING="${HOME} stays")]).ask()
    [pid] = ServerLog(project.outside / "s.log").pids
    client.close()
    assert_ends(pid)


def test_an_http_server_gets_its_headers(model, client):
    with contextlib.closing(HttpServer(token="granted")) as server:
        headers = [{"name": "Authorization", "value": "Bearer granted"}]
        session = client.session(
            servers=[{"type": "http", "name": "s", "url": server.url, "headers": headers}]
        )
        model.script(echo(word="hello"))
        assert session.ask().statuses == ["completed"] and server.ran[0]["arguments"] == {"word": "hello"}


def test_a_server_can_come_with_a_load(project, model, client, session):
    session.ask()
    model.script(echo(word="hello"))
    assert client.load(session.id, servers=[scripted(project)]).ask().statuses == ["completed"]


def test_a_name_with_spaces_still_gives_tools(project, model, client):
    client.session(servers=[scripted(project, "My IDE (tools)")]).ask()
    assert [name for name in model.last.tools if name.endswith("__echo")]


def test_a_server_that_the_client_has_dropped_is_not_offered_to_a_new_session(project, model, client):
    client.session(servers=[scripted(project)]).ask()
    client.session().ask()
    assert "mcp__s__echo" not in model.last.tools


def test_a_server_that_cannot_start_does_not_stop_the_session(project, client):
    missing = scripted(project, "broken") | {"command": str(project.outside / "missing")}
    unusable = {"type": "http", "name": "odd", "url": "not an address", "headers": []}
    session = client.session(servers=[missing, unusable])
    assert "Done." in session.ask().text
    assert says(session.ask("/mcp").text, "broken.*missing")
