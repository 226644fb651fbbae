"""Sandbox mode, with the real bubblewrap."""

import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from .helpers import linux_only, says, shell

pytestmark = linux_only


@pytest.fixture
def tmp_path():
    """Not in /tmp, which the sandbox replaces: these files must be there to be protected."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture(autouse=True)
def sandboxed(project):
    project.mode("sandbox")


def python(code):
    return shell(f'{os.path.realpath(sys.executable)} -c "{code}"')


def test_a_command_writes_in_the_workspace_and_a_temporary_folder(project, use):
    assert use(shell('t=$(mktemp) && echo hi > "$t" && cp "$t" made'))["status"] == "ok"
    assert project.read("made") == "hi\n"


@pytest.mark.parametrize(
    "path", ["../outside/a", "../home/a", "link/a", ".git/config", ".margent/config.yaml"]
)
def test_other_files_cannot_be_changed(project, use, path):
    project.git("init")
    (project.root / "link").symlink_to(project.outside)
    project.write(path, "# mine\n")
    project.write("script.sh", f"touch started; echo theirs > {path}; rm -f {path}")
    use(shell("sh script.sh"))
    assert project.exists("started") and project.read(path) == "# mine\n"


def test_git_cannot_be_moved_aside_but_can_be_read(project, use):
    project.git("init")
    assert use(shell("mv .git gone; git status"))["status"] == "ok"
    assert not project.exists("gone")


def test_a_command_cannot_give_the_workspace_a_configuration(project, use):
    project.write("script.sh", "touch started; mkdir -p .margent; echo 'audit: false' > .margent/config.yaml")
    use(shell("sh script.sh"))
    assert project.exists("started") and not project.exists(".margent/config.yaml")


def test_the_sandbox_leaves_nothing_in_the_workspace(project, use):
    use(shell("true"))
    assert list(project.root.iterdir()) == []


def test_secret_files_and_stored_data_are_hidden(project, use):
    project.env["HOME"] = str(project.root / "home")
    project.write(".gitignore", ".env\n")
    for path in [".env", "deploy/id_rsa", "home/.ssh/id_ed25519"]:
        project.write(path, "hush-hush\n")
    project.write(
        "script.sh", "cat .env deploy/id_rsa ~/.ssh/id_ed25519 ../home/margent/config.yaml; echo end"
    )
    output = use(shell("sh script.sh"))["output"]
    assert "end" in output and "hush-hush" not in output and "retry_delay_ms" not in output


def test_there_is_no_network(use, other):
    result = use(python(f"import urllib.request as r; print(6 * 7); r.urlopen('{other.url}/models')"))
    assert "42" in result["output"] and result["isError"]
    assert other.gets == []


@pytest.mark.parametrize("folder", ["root", "home"])
def test_the_editors_socket_is_hidden(project, use, folder):
    path = project.env["NVIM"] = str(getattr(project, folder) / "nvim.sock")
    with socket.socket(socket.AF_UNIX) as editor:
        editor.bind(path)
        editor.listen()
        result = use(python(f"import socket as s; print(6 * 7); s.socket(s.AF_UNIX).connect('{path}')"))
    assert "42" in result["output"] and result["isError"]


def test_a_command_that_needs_more_asks_to_run_unconfined(project, session, model):
    command = f"touch {project.outside}/made"
    model.script(shell(command), shell(command, unconfined=True))
    question = session.send().question()
    assert says(str(question), "unconfined|outside the sandbox")
    assert not project.exists(project.outside / "made")
    session.answer("allow", question)
    session.finish("allow")
    assert project.exists(project.outside / "made")


def test_deny_still_wins(project, use):
    project.configure(permissions={"bash": {"deny": ["touch"]}})
    assert use(shell("touch made"))["status"] == "refused"


@pytest.mark.parametrize(
    "bwrap", [None, "#!/bin/sh\necho 'no namespaces' >&2\nexit 1\n"], ids=["missing", "broken"]
)
def test_without_confinement_it_asks_and_says_why(project, model, bwrap):
    for name in ("sh", "bash", "touch"):
        (project.outside / name).symlink_to(shutil.which(name))
    if bwrap:
        project.write(project.outside / "bwrap", bwrap).chmod(0o755)
    project.env["PATH"] = str(project.outside)
    model.script(shell("touch made"))
    turn = project.editor().session().ask(answer="deny")
    assert says(str(turn.questions[0]), "bubblewrap|bwrap")
    assert not project.exists("made")
