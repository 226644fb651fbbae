"""A scratch workspace and home, and the real binary run in them with an environment built from nothing."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .editor import Editor, Turn

REPO = Path(__file__).resolve().parents[2]
KEY = "sk-scripted-0123456789abcdefghij"


def binary():
    """The server under test: `MARGENT_BIN`, else the debug build that `make test` makes."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = Path(os.environ.get("MARGENT_BIN") or cache / "margent-dev/target/debug/margent").absolute()
    assert path.is_file(), f"{path} does not exist: run `make test`, or set MARGENT_BIN"
    return path


def wait_for(condition, timeout=20, what=None):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what or condition}"
        time.sleep(0.01)
    return value


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


class Project:
    """`root` is the workspace, `home` is HOME, `agent_home` is AGENT_HOME and `outside` is none of them.

    `env` is the server's whole environment, and may be changed before each start.
    """

    def __init__(self, folder, model=None, wire="openai"):
        folder = Path(folder).resolve()
        self.root, self.home, self.outside = folder / "work", folder / "home", folder / "outside"
        self.agent_home = self.home / "margent"
        for path in (self.root, self.agent_home, self.outside):
            path.mkdir(parents=True)
        self.model, self.editors, self.processes, self.settings = model, [], [], {}
        self.env = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "AGENT_HOME": str(self.agent_home),
        }
        self.configure(network={"retry_delay_ms": 5})
        if model:
            self.env |= {"AGENT_PROVIDER": wire, "AGENT_BASE_URL": model.url, "AGENT_MODEL": "scripted"}
            self.env |= {"AGENT_API_KEY": KEY}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        try:
            for editor in self.editors:
                editor.close()
        finally:
            for process in self.processes:
                process.kill()
                process.wait()

    def write(self, name, content):
        """Writes text or bytes exactly, at a path in the workspace or an absolute one."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def exists(self, name):
        return os.path.lexists(self.root / name)

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *arguments]
        return subprocess.check_output(
            command, cwd=self.root, env=self.env, text=True, stderr=subprocess.PIPE
        )

    def configure(self, **settings):
        """Sets top-level keys of the user's config.yaml. `models` replaces the environment's model."""
        self.settings |= settings
        self.write(self.agent_home / "config.yaml", json.dumps(self.settings, indent=1))
        if "models" in settings:
            for name in ("AGENT_PROVIDER", "AGENT_BASE_URL", "AGENT_MODEL", "AGENT_API_KEY"):
                self.env.pop(name, None)

    def mode(self, mode):
        self.env["AGENT_PERMISSIONS"] = mode

    def spawn(self, *arguments, cwd=None, prefix=(), **options):
        """Starts `margent ARGUMENTS`, behind the words of `prefix` if there are any."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*prefix, binary(), *arguments]
        self.processes.append(
            subprocess.Popen(command, cwd=cwd or self.root, env=self.env, **pipes | options)
        )
        return self.processes[-1]

    def margent(self, *arguments, input=None, timeout=60, **options):
        """Runs `margent ARGUMENTS` to its end."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.spawn(*arguments, **options) as process:
            try:
                out, err = process.communicate(input and input.encode(), timeout)
            finally:
                process.kill()
        return Run(process.returncode, out.decode(), err.decode())

    def run(self, prompt="Go.", *flags, code=0, **options):
        """Runs `margent run`, which must exit with `code` unless that is None."""
        run = self.margent("run", *flags, prompt, **options)
        assert code in (None, run.code), f"exit {run.code}, not {code}:\n{run.output[-3000:]}"
        return run

    def turn(self, prompt="Go.", *flags, **options):
        """Runs `margent run --jsonl` and gives its events."""
        return Turn(map(json.loads, self.run(prompt, "--jsonl", *flags, **options).stdout.split("\n")[:-1]))

    def editor(self, *flags, **options):
        """Starts `margent lsp` with an `Editor` as its client. It ends with the project."""
        editor = Editor(self, *flags, **options)
        self.editors.append(editor)
        return editor
