import contextlib

import pytest

from .neovim import Neovim


@pytest.fixture
def start(project):
    """Starts a Neovim in the project. It ends with the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(
            contextlib.closing(Neovim(project, *args, **options))
        )


@pytest.fixture
def nvim(start):
    return start()


@pytest.fixture
def program(project):
    """Puts a shell script on the PATH of the next Neovim."""
    folder = project.outside / "bin"
    project.env["PATH"] = f"{folder}:{project.env['PATH']}"

    def write(name, script):
        path = project.write(folder / name, f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)

    return write
