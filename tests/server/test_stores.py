"""One contract for the four stores, and `margent sessions`."""

import json
import shutil

import pytest

from support import Hold, Project, RpcError, call, think

from .helpers import edit, lasting_stores, read, says, shell, transcript

every_store = pytest.mark.parametrize("store", ["sqlite3", "json", "memory", "redis"])


def titles(editor, **params):
    return [info["title"] for info in editor.sessions(**params)]


def drawn(turn):
    results = [(result["summary"], result["status"], result.get("diff")) for result in turn.results]
    return turn.prompts, turn.reasoning, turn.text, results


@every_store
def test_a_replay_draws_like_the_live_turn(project, editor, session, model):
    project.write("a.txt", "one\n")
    model.script([think("Hm."), "中\u2028\0😀", read("a.txt")], edit("a.txt", "one", "two"), shell("false"))
    live = session.ask("Change\nit.", answer="allow")
    replay = editor.resume().replay
    assert drawn(replay) == drawn(live)
    assert replay.questions == [] and {event["seq"] for event in replay} == {0}


@every_store
def test_sessions_are_listed_by_their_latest_use_and_searched(editor, model):
    model.script("Crunchy.", "Quite JUICY, 100%.")
    apples, pears = editor.session(), editor.session()
    apples.ask("Äpfel")
    pears.ask("Pears")
    apples.ask("More.")
    assert titles(editor) == ["Äpfel", "Pears"]
    assert titles(editor, limit=1) == titles(editor, query="äPFEL") == ["Äpfel"]
    assert titles(editor, query="juicy") == titles(editor, query="%") == ["Pears"]
    assert titles(editor, query="text") == []
    assert editor.resume().id == apples.id


@every_store
def test_a_session_is_found_by_a_unique_prefix_and_can_be_deleted(editor, session):
    session.ask("one")
    editor.session().ask("two")
    assert editor.resume(session.id[:-2]).id == session.id
    session.request("deleteSession")
    assert titles(editor) == ["two"]
    with pytest.raises(RpcError):
        editor.resume(session.id)


@every_store
def test_a_long_transcript_comes_in_pages_without_gaps(project, editor, session, model):
    project.configure(max_rounds=500)
    model.script(*[[f"{n} ", read(f"{n}.txt"), read(f"{n}.md")] for n in range(150)])
    live = session.send().finish(timeout=120)
    page = editor.resume().replay
    assert 0 < len(page.results) < 300 and page.text.endswith("Done.")
    assert drawn(transcript(editor))[:3] == drawn(live)[:3]
    assert sorted(drawn(transcript(editor))[3]) == sorted(drawn(live)[3])


@lasting_stores
def test_a_session_outlives_its_server_in_its_own_workspace_only(project, model):
    project.run("Remember the walrus.")
    project.run("What was it?", "--continue")
    assert "walrus" in model.last.user
    assert "walrus" not in project.margent("sessions", cwd=project.outside).stdout


def test_a_title_is_one_short_plain_line(editor, session):
    session.ask("\n Fix\x1b[2J the\tbuild " + "é" * 500 + "\nsecond line")
    (title,) = titles(editor)
    assert title.startswith("Fix") and title.isprintable() and len(title) < 130


def test_resuming_during_a_turn_gives_what_it_has_shown_so_far(editor, session, model):
    model.script(["So far", hold := Hold(), ", and the rest."])
    session.send().wait("text_delta")
    joined = editor.resume(session.id)
    assert joined.replay.text == "So far" and "activity" in joined.opened["status"]
    with pytest.raises(RpcError):
        session.request("deleteSession")
    hold.release()
    later = [event for event in session.finish() if event["seq"] > joined.opened["seq"]]
    deltas = [event for event in joined.replay + later if event["type"] == "text_delta"]
    assert "".join(event["data"]["text"] for event in deltas) == "So far, and the rest."
    assert len({event["itemId"] for event in deltas}) == 1


@pytest.mark.parametrize("store", ["memory"])
def test_memory_leaves_no_trace(project):
    project.run("Remember the walrus.")
    assert not any(b"walrus" in path.read_bytes() for path in project.home.rglob("*") if path.is_file())


@pytest.mark.parametrize("store", ["json"])
def test_json_is_one_file_a_session_in_a_folder_a_workspace(project):
    project.env["AGENT_SESSION_DIR"] = str(project.outside)
    id = project.turn("Remember the walrus.")[0]["sessionId"]
    (path,) = project.outside.glob(f"*/{id}.jsonl")
    assert "walrus" in str([json.loads(line) for line in path.read_text().splitlines()])


@pytest.mark.parametrize("store", ["redis"])
def test_redis_carries_a_session_to_another_machine(project, model, tmp_path, redis_url):
    project.configure(workspace_id="shop")
    model.script(call("list_dir"))
    project.run("Remember the walrus.")
    with Project(tmp_path / "laptop", model) as laptop:
        laptop.configure(workspace_id="shop", session_store="redis", redis_url=redis_url)
        laptop.run("What was it?", "--continue")
        assert model.last.extends(model.requests[-2])
        assert str(laptop.root) in model.last.text


def test_an_unreachable_redis_is_an_error_that_hides_the_password(project, model, closed_port):
    project.env |= {
        "AGENT_SESSION_STORE": "redis",
        "AGENT_REDIS_URL": f"redis://:hush@127.0.0.1:{closed_port}",
    }
    run = project.run(code=None)
    assert run.code in (1, 2) and says(run.stderr, f"redis.*{closed_port}") and "hush" not in run.stderr
    assert not model.requests and not project.exists(project.agent_home / "sessions/sessions.db")


def test_a_damaged_database_is_named_and_left_alone(project):
    database = project.write(project.agent_home / "sessions/sessions.db", "not a database " * 100)
    run = project.run(code=None)
    assert run.code in (1, 2) and "sessions.db" in run.stderr
    assert database.read_text() == "not a database " * 100


@lasting_stores
def test_the_command_line_lists_searches_and_deletes(project):
    id = project.turn("Remember the walrus.")[0]["sessionId"]
    project.run("Something else.")
    assert says(project.margent("sessions").stdout, "Something else.*walrus")
    found = project.margent("sessions", "list", "--search", "WALRUS").stdout
    assert id[:6] in found and "Something else" not in found
    assert project.margent("sessions", "delete", id).code == 0
    assert "walrus" not in project.margent("sessions").stdout
    assert project.margent("sessions", "delete", id).code != 0


def test_a_session_exports_as_markdown(project, model):
    model.script(read("notes.txt"), "It is **gone**.")
    id = project.turn("Where are my notes?")[0]["sessionId"]
    exported = project.margent("sessions", "export", id, "--format", "markdown").stdout
    assert says(exported, r"Where are my notes\?.*notes\.txt.*It is \*\*gone\*\*\.")


@lasting_stores
def test_an_export_imports_into_another_store_and_continues(project, model, tmp_path):
    model.script([think("Hm."), call("list_dir")])
    with Project(tmp_path / "old", model) as old:
        id = old.turn("Remember the walrus.")[0]["sessionId"]
        file = project.write(
            "session.jsonl", old.margent("sessions", "export", id, "--format", "jsonl").stdout
        )
    shutil.rmtree(tmp_path / "old")
    assert project.margent("sessions", "import", file).code == 0
    project.margent("sessions", "import", file)
    project.run("What was it?", "--continue")
    assert model.last.user.count("walrus") == 1 and len(model.last.results) == 1


def test_an_imported_session_brings_no_permissions(project, session, model, tmp_path):
    model.script(shell("touch made"))
    session.ask(answer="always")
    session.ask("/mode off")
    exported = project.margent("sessions", "export", session.id, "--format", "jsonl").stdout
    with Project(tmp_path / "colleague", model) as colleague:
        colleague.margent("sessions", "import", colleague.write("session.jsonl", exported))
        model.script(shell("touch made"))
        assert colleague.turn("Go on.", "--continue").result["status"] == "refused"


@pytest.mark.parametrize("content", ["", "not json\n", '{"some":"object"}\n'])
def test_a_bad_import_is_refused_and_stores_nothing(project, content):
    run = project.margent("sessions", "import", project.write("bad.jsonl", content))
    assert run.code != 0 and "bad.jsonl" in run.stderr
    assert project.editor().sessions() == []
