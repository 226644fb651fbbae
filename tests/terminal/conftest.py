import contextlib

import pytest

pytest.register_assert_rewrite("terminal.chat")

from .chat import Chat  # noqa: E402


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Not named after the test, whose words would then be on the screen."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def start(project):
    """Starts `margent ARGUMENTS` in a terminal, and waits for `until` to show."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, until="─\n›", **options):
            chat = stack.enter_context(contextlib.closing(Chat(project, *arguments, **options)))
            chat.see(until)
            return chat

        yield start


@pytest.fixture
def chat(start):
    return start()
