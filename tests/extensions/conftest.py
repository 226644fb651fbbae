import contextlib

import pytest

from .helpers import Folder
from .scripted_http import HttpServer


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Not named after the test, whose words would then turn up in every message that has a path."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def user(project):
    return Folder(project, project.agent_home)


@pytest.fixture
def workspace(project):
    return Folder(project, project.root / ".margent", project.root / ".mcp.json")


@pytest.fixture
def chat(project):
    """Starts a server as an editor does, and opens a session."""
    return lambda: project.editor().session()


@pytest.fixture
def remote(user):
    """Starts the scripted MCP server over HTTP, configured as `s`."""
    with contextlib.ExitStack() as stack:

        def start(entry=None, **settings):
            server = stack.enter_context(contextlib.closing(HttpServer(**settings)))
            user.server("s", url=server.url, **entry or {})
            return server

        yield start
