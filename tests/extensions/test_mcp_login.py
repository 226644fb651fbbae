"""What becomes of an OAuth login afterwards. The conformance suite covers the flow itself."""

import pytest

from server.helpers import stored_files

from .helpers import echo, log_in


@pytest.fixture
def server(remote):
    return remote(token="not issued yet")


def holding(project, token):
    return [path for path in stored_files(project) if token.encode() in path.read_bytes()]


def test_a_running_editor_says_how_to_log_in_and_then_connects(server, project, chat, model):
    session = chat()
    assert "margent mcp login s" in session.ask().notices
    assert log_in(project, "s").code == 0
    assert "1 tool" in session.ask("/mcp").text
    model.script(echo())
    assert "echo got" in session.ask().result["output"]


def test_the_token_is_kept_in_one_private_file_until_the_server_is_removed(server, project, use):
    log_in(project, "s")
    use(echo())
    [kept] = holding(project, server.token)
    assert kept.stat().st_mode & 0o077 == 0
    project.margent("mcp", "remove", "s")
    assert holding(project, server.token) == []


def test_an_expired_token_is_refreshed_and_the_new_one_kept(server, project, use):
    server.lifetime = 0
    log_in(project, "s")
    server.lifetime = 3600
    assert "echo got" in use(echo())["output"]
    assert "echo got" in use(echo())["output"]
    assert server.grants == ["authorization_code", "refresh_token"]


def test_a_token_goes_only_to_the_url_that_it_was_issued_for(server, remote, project, use):
    log_in(project, "s")
    other = remote()
    assert "echo got" in use(echo())["output"]
    assert {headers["Authorization"] for headers, _ in other.posts} == {None}


@pytest.mark.parametrize(
    ("verdict", "cause"),
    [({"error": "access_denied"}, "access_denied"), ({"code": "granted", "state": "another"}, "state")],
)
def test_a_refused_or_mismatched_login_fails_and_says_why(server, project, verdict, cause):
    server.verdict = verdict
    run = log_in(project, "s")
    assert run.code != 0 and cause in run.stderr and not server.grants


def test_a_token_that_is_refused_in_mid_session_is_refreshed(server, project, chat, model):
    log_in(project, "s")
    session = chat()
    session.ask()
    server.token = "revoked"
    model.script(echo())
    assert "echo got" in session.ask().result["output"]
