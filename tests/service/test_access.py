"""Only the holder of the token gets in, and never from another site's page."""

import pytest

from server.helpers import shell

from .client import UPGRADE


@pytest.fixture
def refuses(service, project, model):
    """Checks that every route gives `status`, and that none of them acted."""
    model.script(shell("touch ran"))
    stream = service.stream()
    question = stream.question()
    routes = [
        *(("GET", path, None, {}) for path in ("/", "/settings", "/status", "/sessions", "/nothing")),
        *(("GET", path, None, UPGRADE) for path in ("/", "/ws")),
        ("POST", "/agent", {"message": "Go."}, {}),
        ("POST", f"/confirm/{question['id']}", {"decision": "y"}, {}),
        ("POST", f"/cancel/{stream.id}", None, {}),
        ("OPTIONS", "/agent", None, {"Access-Control-Request-Method": "POST"}),
    ]

    def refuses(status, headers, query=""):
        for method, path, body, own in routes:
            answer = service.http(method, path + query, body, own | headers)
            assert answer.status == status, (method, path + query, headers)
            assert answer.error and service.token not in f"{answer.body} {answer.headers}"
            assert "access-control" not in str(answer.headers).lower()

    yield refuses
    assert service.get("/status")["running"] == [stream.id]
    assert len(model.requests) == 1 and not project.exists("ran")


def test_every_route_needs_the_token(service, refuses):
    token = service.token
    refuses(401, {"Authorization": None})
    refuses(401, {"Authorization": None, "Cookie": f"token={token}"})
    for wrong in ("", "wrong", token[:-1], token + "0"):
        refuses(401, {"Authorization": f"Bearer {wrong}"})
        refuses(401, {"Authorization": None}, f"?token={wrong}")
        refuses(401, {"Authorization": None}, f"?ticket={wrong}")
    refuses(401, {"Authorization": f"Basic {token}"})


def test_a_foreign_origin_is_refused_even_with_the_token(service, refuses):
    ours = f"127.0.0.1:{service.port}"
    for origin in (
        "https://example.invalid",
        "null",
        "",
        "http://127.0.0.1",
        f"http://127.0.0.1:{service.port + 1}",
        f"https://{ours}",
        f"http://{ours}.example.invalid",
        f"http://localhost.example.invalid:{service.port}",
    ):
        refuses(403, {"Origin": origin})


def test_a_foreign_host_is_refused_even_with_the_token(service, refuses):
    for host in (f"example.invalid:{service.port}", "127.0.0.1", f"localhost:{service.port + 1}", ""):
        refuses(403, {"Host": host})


def test_a_request_without_a_host_is_refused(service):
    connection = service.connect()
    connection.sendall(f"GET /status?token={service.token} HTTP/1.0\r\n\r\n".encode())
    assert connection.recv(100).split()[1] == b"403"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_its_own_pages_get_in(service, host):
    own = {"Host": f"{host}:{service.port}", "Origin": f"http://{host}:{service.port}"}
    by_link, query = own | {"Authorization": None}, f"?session=a&token={service.token}"
    assert service.http("GET", "/status", headers=own).status == 200
    assert service.http("GET", f"/{query}", headers=by_link).body == b"<p>chat"
    assert service.http("GET", f"/settings{query}", headers=by_link).body == b"<p>settings"
    assert service.send("GET", f"/ws{query}", headers=by_link | UPGRADE).status == 101


def test_a_page_is_neither_cached_nor_named_to_other_sites(service):
    headers = service.http("GET", "/").headers
    assert (headers["Cache-Control"], headers["Referrer-Policy"]) == ("no-store", "no-referrer")


def test_each_start_has_a_token_of_its_own(serve):
    first, second = serve(), serve()
    assert len(first.token) >= 32
    assert second.http("GET", "/status", headers={"Authorization": f"Bearer {first.token}"}).status == 401


def test_commands_are_not_given_the_token(service, model):
    model.script(shell("env"))
    stream = service.stream()
    service.confirm(stream.question(), "y")
    assert "PATH=" in stream.finish().result["output"]
    assert service.token not in model.last.result
