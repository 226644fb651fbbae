"""Shorthand for the server's tests."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from support import WIRES, Turn, call, wait_for

every_wire = pytest.mark.parametrize("wire", WIRES)
on_disk_stores = pytest.mark.parametrize("store", ["sqlite3", "json"])
lasting_stores = pytest.mark.parametrize("store", ["sqlite3", "json", "redis"])
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

PNG_BASE64 = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
# A command that stays until it is killed, and leaves the id of its child for `child_of`.
LINGER = "sleep 60 & echo $! > pid.tmp; mv pid.tmp pid; wait"


def read(path, **options):
    return call("read_file", path=str(path), **options)


def write(path, content):
    return call("write_file", path=str(path), content=content)


def edit(path, old, new, **options):
    return call("edit_file", path=str(path), edits=[{"old": old, "text": new, **options}])


def delete(path):
    return call("delete_file", path=str(path))


def move(source, target):
    return call("move_file", **{"from": str(source), "to": str(target)})


def grep(pattern, **options):
    return call("grep", pattern=pattern, **options)


def shell(command, **options):
    return call("run_command", command=command, **options)


def lines(count=30, **changed):
    """`line 1` to `line COUNT`; `l3="x"` puts x in place of the third."""
    return "".join(changed.get(f"l{n}", f"line {n}") + "\n" for n in range(1, count + 1))


def says(text, pattern):
    return re.search(pattern, text, re.IGNORECASE | re.DOTALL)


def statuses(turn):
    """Each call's status in the order of the calls, checking that each has exactly one result."""
    ids = [use["id"] for use in turn.of("tool_use_end")]
    assert sorted(result["id"] for result in turn.results) == sorted(ids)
    return [result["status"] for result in sorted(turn.results, key=lambda result: ids.index(result["id"]))]


def entry(server, name="main", provider="openai", **settings):
    """One of the configuration's `models`, served by a scripted model."""
    fields = {"name": name, "provider": provider, "base_url": server.url, "api_key": "key", **settings}
    return {key: value for key, value in fields.items() if value is not None}


def option(question, pattern):
    """The arguments that pick the question's first answer with such a label."""
    matching = [answer for answer in question["options"] if says(answer["label"], pattern)]
    assert matching, f"no answer like {pattern!r} among {question['options']}"
    return {"question": question} | {
        key: matching[0][key] for key in ("decision", "option") if key in matching[0]
    }


def transcript(editor, id=None):
    """A whole stored session, page by page."""
    session = editor.resume(id)
    page, events = session.opened, session.opened["events"]
    while "before" in page:
        page = session.request("history", before=page["before"])
        events = page["events"] + events
    return Turn(events)


def tree(project):
    """Each file's bytes and mode, and each link's target."""
    paths = [*project.root.rglob("*"), *project.outside.rglob("*")]
    return {
        path: os.readlink(path) if path.is_symlink() else (path.read_bytes(), path.stat().st_mode)
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def child_of(project):
    wait_for(lambda: project.exists("pid"), what="the command to start")
    return int(project.read("pid"))


def assert_ends(pid):
    def ended():
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
        except (FileNotFoundError, ProcessLookupError):
            return True

    wait_for(ended, 10, f"process {pid} to end")


def stored_files(project):
    """All that Margent itself wrote."""
    return [path for path in project.agent_home.rglob("*") if path.is_file() and path.name != "config.yaml"]


def audit(project):
    return [json.loads(line) for line in project.read(project.agent_home / "audit.jsonl").splitlines()]
