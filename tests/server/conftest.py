import socket

import pytest

from support import Model, redis_server


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Not named after the test, whose words would then turn up in every message that has a path."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def editor(project):
    return project.editor()


@pytest.fixture
def session(editor):
    return editor.session()


@pytest.fixture
def other():
    """A second scripted server."""
    with Model() as model:
        yield model
    assert not model.faults, "a vendor would have refused a request"


@pytest.fixture
def closed_port():
    """A port that is ours and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def redis_url(tmp_path):
    with redis_server(tmp_path / "redis") as url:
        yield url


@pytest.fixture
def store():
    return "sqlite3"


@pytest.fixture
def project(project, store, request):
    """Parametrize a test by `store` to change where its sessions are kept."""
    project.configure(session_store=store)
    if store == "redis":
        project.env["AGENT_REDIS_URL"] = request.getfixturevalue("redis_url")
    return project
