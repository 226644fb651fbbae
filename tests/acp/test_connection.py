"""The handshake, bad input, and how the process ends."""

import pytest

from server.helpers import LINGER, assert_ends, child_of, linux_only, shell
from support import Hold, RpcError

from .client import words

INVALID_PARAMS, NOT_FOUND, UNKNOWN_METHOD, UNPARSED = -32602, -32002, -32601, -32700


def refusal(client, method, **params):
    with pytest.raises(RpcError) as raised:
        client.request(method, **params)
    return raised.value


def test_the_handshake_offers_version_one_even_to_a_newer_client(client):
    assert client.info["agentInfo"]["name"] == "margent"
    assert client.info["agentCapabilities"]["loadSession"]
    assert client.info["protocolVersion"] == 1
    assert client.request("initialize", protocolVersion=2)["protocolVersion"] == 1


def test_bad_requests_name_their_cause_and_the_session_goes_on(project, client, session):
    ours, root = {"sessionId": session.id}, {"cwd": str(project.root), "mcpServers": []}
    sound = {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}
    junk = {"type": "image", "mimeType": "image/png", "data": "not base64"}
    wrong = []
    for method, params, cause in [
        ("session/new", {}, "cwd"),
        ("session/new", root | {"cwd": "relative"}, "absolute"),
        ("session/new", root | {"cwd": str(project.outside / "missing")}, "missing"),
        ("session/new", root | {"cwd": str(project.write("a.txt", ""))}, "a.txt"),
        ("session/load", root | {"sessionId": "nobody"}, "nobody"),
        ("session/list", {"cursor": "junk"}, "cursor"),
        ("session/prompt", {"sessionId": "nobody", "prompt": [words("Go.")]}, "nobody"),
        ("session/prompt", ours, "prompt"),
        ("session/prompt", ours | {"prompt": []}, "empty"),
        ("session/prompt", ours | {"prompt": [sound]}, "images"),
        ("session/prompt", ours | {"prompt": [junk]}, "image"),
        ("session/set_mode", ours | {"modeId": "reckless"}, "reckless"),
        ("session/set_mode", ours, "string"),
        ("session/set_config_option", ours | {"configId": "colour", "value": "red"}, "colour"),
        ("session/set_config_option", ours | {"configId": "effort", "value": "heroic"}, "heroic"),
    ]:
        try:
            said = f"accepted: {client.request(method, **params)}"
        except RpcError as error:
            said = None if cause in error.message else error.message
        if said:
            wrong.append((method, params, said[:200]))
    assert not wrong
    assert session.ask().text == "Done."


def test_errors_have_the_protocols_codes(project, client):
    assert refusal(client, "_other/method").code == UNKNOWN_METHOD
    assert refusal(client, "session/new", cwd=7).code == INVALID_PARAMS
    assert refusal(client, "session/new", cwd="relative", mcpServers=[]).code == INVALID_PARAMS
    missing = refusal(client, "session/load", sessionId="nobody", cwd=str(project.root), mcpServers=[])
    assert missing.code == NOT_FOUND


def test_stray_notifications_are_ignored(client, session):
    client.notify("_other/news")
    client.notify("session/cancel", sessionId="nobody")
    client.notify("session/cancel")
    assert session.ask().text == "Done."


@pytest.mark.parametrize("line", [b"junk", b'{"jsonrpc":"2.0","method":"x","params":["\\ud800"]}'], ids=repr)
def test_a_bad_line_gets_an_error_and_the_connection_goes_on(client, session, line):
    client.notify("bridge/bytes", hex=(line + b"\n").hex())
    assert client.wait(lambda: client.got("bridge/error"), "an error")[0]["code"] == UNPARSED
    assert session.ask().text == "Done."


def test_broken_settings_are_named_and_can_be_mended(project, client):
    project.write(project.agent_home / "config.yaml", "max_rounds: [\n")
    with pytest.raises(RpcError, match=r"config\.yaml"):
        client.session().ask()
    project.configure()
    assert client.session().ask().text == "Done."


def test_closing_input_at_once_ends_the_process(project):
    run = project.margent("acp")
    assert (run.code, run.output) == (0, "")


def test_closing_input_during_a_reply_keeps_what_was_said(model, connect, client, session):
    model.script(["Half", Hold()])
    session.send("Tell me.").wait("agent_message_chunk")
    assert client.close() == 0
    replay = connect().load(session.id).replay
    assert replay.prompts == ["Tell me."] and "Half" in replay.text


@linux_only
@pytest.mark.parametrize("signal", [None, "SIGTERM", "SIGKILL"])
def test_a_running_command_ends_with_the_process(project, model, client, session, signal):
    model.script(shell(LINGER))
    session.send().answer()
    pid = child_of(project)
    client.kill(signal) if signal else client.close()
    assert_ends(pid)
