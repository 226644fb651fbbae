import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import binary, wait_for

from .app import App

# With no service folders, so that the bus starts nothing.
BUS = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


@contextlib.contextmanager
def running(*command, env):
    with subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    """The variables of a desktop of the tests' own: a display, a window manager and a session bus."""
    home = tmp_path_factory.mktemp("screen")
    (home / "bus.conf").write_text(BUS)
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    with (
        running("Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1280x900x24", env=env) as display,
        running("dbus-daemon", f"--config-file={home}/bus.conf", "--print-address", env=env) as bus,
    ):
        found = {
            "DISPLAY": f":{display.stdout.readline().strip()}",
            "DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().strip(),
            "NO_AT_BRIDGE": "1",
            # Xvfb has no GPU, and emulating one costs five times the processor time.
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
        }
        with running("openbox", "--startup", f"touch {home}/ready", env=env | found):
            wait_for((home / "ready").exists, what="the window manager")
            yield found


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """The app with the server beside it, as in a package."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    built = Path(os.environ.get("MARGENT_DESKTOP_BIN") or cache / "margent-dev/desktop/debug/margent-desktop")
    assert built.is_file(), f"{built} does not exist: run `make test-desktop`"
    folder = tmp_path_factory.mktemp("bin")
    (folder / "margent").symlink_to(binary())
    yield Path(shutil.copy(built, folder))
    shutil.rmtree(folder)


@pytest.fixture
def start(program, project, screen):
    project.env |= screen
    project.mode("off")
    return lambda *arguments, program=program: App(program, project, *arguments)


def repository(project, name):
    folder = project.home / "code" / name
    (folder / "src").mkdir(parents=True)
    project.git("init", str(folder))
    return folder


@pytest.fixture
def alpha(project):
    return repository(project, "alpha")


@pytest.fixture
def beta(project):
    return repository(project, "beta")


@pytest.fixture
def app(start, alpha, beta):
    """With both projects open, and beta on show."""
    app = start(alpha, beta)
    app.expect_tabs("alpha", "*beta")
    return app
