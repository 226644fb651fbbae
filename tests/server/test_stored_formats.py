"""Sessions that earlier builds stored still open. tests/fixtures/record.py made them."""

import contextlib
import re
import shutil
import sqlite3

import pytest

from support import REPO, redis_server

from .helpers import on_disk_stores, says, transcript

FIXTURES = REPO / "tests/fixtures"
RECORDINGS = ["format-1"]


@pytest.fixture(params=["sqlite3", "json", "redis", "export"])
def restored(request, project, recording):
    """The project, with the recorded session in its store."""
    source = FIXTURES / recording / request.param
    project.configure(workspace_id="fixture")
    with contextlib.ExitStack() as stack:
        if request.param == "export":
            assert project.margent("sessions", "import", source.with_suffix(".jsonl")).code == 0
        else:
            folder = shutil.copytree(source, project.agent_home / "sessions")
            project.configure(session_store=request.param)
            if request.param == "redis":
                project.configure(redis_url=stack.enter_context(redis_server(folder)))
        yield project


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("wire", ["anthropic"])
def test_a_recorded_session_lists_draws_continues_and_undoes(restored, model):
    restored.write("a.txt", "new\n")
    restored.write("c.txt", "moved\n")
    editor = restored.editor()
    assert [info["title"] for info in editor.sessions(query="walrus")] == ["Remember the walrus."]
    stored = transcript(editor)
    assert stored.prompts == ["Remember the walrus.", "Run it.", "Change it."]
    assert stored.reasoning == "Simple." and "+new" in stored.result["diff"]
    assert not says(stored.notices, "damaged|skipped|unreadable")
    session = editor.resume()
    assert session.status["tasks"] == [{"text": "Feed it", "status": "active"}]
    session.ask("Go on.")
    assert (
        says(model.last.text, r"has a walrus.*\bran\b.*Changed.*Go on")
        and "false start" not in model.last.text
    )
    session.ask("/undo")
    session.ask("/undo")
    assert restored.read("a.txt") == "old\n"
    assert restored.read("b.txt") == "moved\n" and not restored.exists("c.txt")


@on_disk_stores
def test_a_newer_format_is_refused_and_left_alone(project, store):
    id = project.turn()[0]["sessionId"]
    if store == "json":
        (path,) = project.agent_home.glob(f"sessions/*/{id}.jsonl")
        path.write_text(re.sub(r'"(format|version)":\d+', r'"\1":999', path.read_text(), count=1))
    else:
        path = project.agent_home / "sessions/sessions.db"
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    run = project.run("Go on.", "--session", id, code=None)
    assert run.code != 0 and says(run.stderr, "999.*upgrade")
    assert path.read_bytes() == before
