"""Installing from a git URL, on a PATH without Node.js. Each test makes a release build."""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import main_job
import pytest

from nvim.neovim import Neovim
from support import REPO, wait_for

BUILD_SECONDS = 3000
CARGO_HOME = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
NAME = "margent-under-test"

pytestmark = pytest.mark.timeout(BUILD_SECONDS + 300)


@pytest.fixture
def url(project):
    """A repository of what git would track here, uncommitted changes included."""
    repository = project.outside / NAME
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=REPO, text=True).split("\0"):
        if (REPO / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPO / name, repository / name)
    for command in (["init"], ["add", "."], ["commit", "-m", "Margent"]):
        project.git("-C", repository, *command)
    return repository.as_uri()


@pytest.fixture(autouse=True)
def rust_without_node(project):
    """Cargo keeps its real home, since crates at another path would all be compiled again."""
    programs = project.outside / "bin"
    programs.mkdir()
    for folder in filter(os.path.isdir, os.get_exec_path()):
        for program in Path(folder).absolute().iterdir():
            if program.name not in ("node", "nodejs", "npm", "npx", "margent"):
                with contextlib.suppress(FileExistsError):
                    (programs / program.name).symlink_to(program)
    project.env |= {
        "PATH": str(programs),
        "CARGO_HOME": str(CARGO_HOME),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup"),
    }
    certificates = ("CARGO_HTTP_CAINFO", "SSL_CERT_DIR", "SSL_CERT_FILE")
    project.env |= {name: os.environ[name] for name in certificates if name in os.environ}
    yield
    for clone in CARGO_HOME.glob(f"git/*/{NAME}-*"):
        shutil.rmtree(clone)


def warm(target):
    """Starts a target folder with the dependencies that are compiled in CARGO_TARGET_DIR.

    They are copied: a build in that folder would pass there for the checkout's own, but have no pages.
    """
    source = os.environ.get("CARGO_TARGET_DIR")
    if source and Path(source, "release").is_dir():
        ours = shutil.ignore_patterns("margent*", "libmargent*")
        shutil.copytree(Path(source, "release"), target / "release", ignore=ours)


def test_cargo_install(url, project, monkeypatch):
    target, root = project.outside / "target", project.home / ".local"
    warm(target)
    env = project.env | {"CARGO_TARGET_DIR": str(target), "CARGO_INSTALL_ROOT": str(root)}
    command = ["cargo", "install", "--locked", "--git", url, "margent"]
    subprocess.run(command, cwd=project.home, env=env, check=True, timeout=BUILD_SECONDS)

    monkeypatch.setenv("MARGENT_BIN", str(root / "bin/margent"))
    main_job.through_the_protocol(project)


def test_the_neovim_plugin(url, project):
    @contextlib.contextmanager
    def neovim():
        with contextlib.closing(Neovim(project, "+set cmdheight=20", installed=False)) as nvim:
            nvim.lua("vim.pack.add({ ... }, { confirm = false, load = true })", url)
            yield nvim

    def has_built():
        time.sleep(0.5)  # Leaves the processor to the compiler.
        messages = nvim.messages()
        assert "the build failed" not in messages, messages
        return "The server is built" in messages

    main_job.prepare(project)
    with neovim() as nvim:
        plugin = Path(nvim.lua("return vim.pack.get()[1].path"))
        warm(plugin / "target")
        nvim.command("Margent build")
        wait_for(has_built, BUILD_SECONDS, "the build")
        nvim.ask(main_job.FIRST)
        nvim.answer("gagr")
        nvim.finishes("Changed.")
        assert project.git("-C", plugin, "status", "--porcelain") == "", "an update would stop at these"
        (server,) = nvim.servers()
    wait_for(lambda: not project.exists(f"/proc/{server}/exe"), what="the server to exit")

    with neovim() as nvim:
        nvim.command("Margent resume")
        nvim.says("Changed.")
        nvim.ask(main_job.SECOND)
        nvim.finishes("Resumed.")
    main_job.check(project)
