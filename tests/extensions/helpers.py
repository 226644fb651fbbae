"""Shorthand for the tests of MCP, hooks, plugins, skills and sub-agents."""

import contextlib
import json
import os
import re
import shlex
import sys
import urllib.error
import urllib.request
from pathlib import Path

from support import Run, call

HERE = Path(__file__).parent
LOOPBACK = HERE / "peers/loopback.cjs"


def peer(name):
    """The script of one of the npm programs that `peers/package.json` pins."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    path = cache / "margent-dev/mcp/node_modules/.bin" / name
    assert path.exists(), f"{path} does not exist: run `make test-extensions`"
    return str(path)


def answer(**fields):
    """A shell command that prints this JSON."""
    return f"printf %s {shlex.quote(json.dumps(fields))}"


def tool(name, **fields):
    """A read-only tool as an MCP server lists it."""
    return {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}} | fields


def echo(server="s", /, **arguments):
    return call(f"mcp__{server}__echo", **arguments)


def definition(request, name):
    """A tool as the model was offered it."""
    tools = [entry.get("function", entry) for entry in request.json["tools"]]
    return next(entry for entry in tools if entry["name"] == name)


def completions(editor, text):
    return [item["text"].strip() for item in editor.request("agent/complete", text=text)["items"]]


def log_in(project, server):
    """Runs `margent mcp login`, and opens the page that it prints as the user would."""
    with project.spawn("mcp", "login", "--no-browser", server, text=True) as login:
        try:
            for line in login.stdout:
                if page := re.search(r"http://(localhost|127\.0\.0\.1):\S+", line):
                    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                    with contextlib.suppress(urllib.error.HTTPError):
                        browser.open(page[0], timeout=20).close()
                    break
            out, err = login.communicate(timeout=20)
        finally:
            login.kill()
    return Run(login.returncode, out, err)


class Folder:
    """A place that extensions load from: the user's, a workspace's `.margent`, or a plugin's."""

    def __init__(self, project, path, mcp_file=None):
        self.project, self.path, self.servers = project, path, {}
        self.mcp_file = mcp_file or path / "mcp.json"

    def write(self, name, content):
        return self.project.write(
            self.path / name, content if isinstance(content, str | bytes) else json.dumps(content)
        )

    def hook(self, event, run, name="guard", **fields):
        return self.write(f"hooks/{name}/hook.json", {"event": event, "run": run, **fields})

    def skill(self, name, description="Deploys things", body="Run the steps."):
        return self.write(
            f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
        )

    def plugin(self, name, **manifest):
        self.write(f"plugins/{name}/plugin.json", manifest)
        return Folder(self.project, self.path / "plugins" / name)

    def server(self, name, **entry):
        self.servers[name] = entry
        self.write(self.mcp_file, {"mcpServers": self.servers})

    def scripted(self, name="s", entry=None, **settings):
        """Configures the scripted MCP server on stdio."""
        log = ServerLog(self.project.outside / f"{name}.log")
        arguments = ["-IS", str(HERE / "scripted_mcp.py"), json.dumps(settings | {"log": str(log.path)})]
        self.server(name, command=sys.executable, args=arguments, **entry or {})
        return log


class ServerLog:
    """What a scripted server on stdio has seen."""

    def __init__(self, path):
        self.path = path

    @property
    def entries(self):
        return [json.loads(line) for line in self.path.read_text().splitlines()] if self.path.exists() else []

    @property
    def pids(self):
        return [entry["pid"] for entry in self.entries if "pid" in entry]

    def of(self, method):
        return [entry for entry in self.entries if entry.get("method") == method]
