"""Secret files, provider keys, and the audit log."""

import json

import pytest

from support import call, http_error, text
from support.project import KEY

from .helpers import audit, edit, entry, grep, on_disk_stores, read, says, shell, stored_files, write


@pytest.mark.parametrize("path", [".env", "api/.env.local", "id_rsa", "certs/server.key", "vault.custom"])
def test_a_secret_file_is_not_read_unasked_nor_searched(project, editor, session, model, path):
    project.configure(permissions={"secret_files": ["*.custom"]})
    session.request("configure", mode="off")
    (project.root / "innocent.txt").symlink_to(project.write(path, "hush-hush\n"))
    editor.open(path, "hush-hush, unsaved\n")
    searches = [grep("hush"), grep("hush", path=path), grep("hush", glob=path)]
    model.script(
        read(path),
        read("innocent.txt"),
        read("missing/../innocent.txt"),
        edit(path, "hush-hosh", "x"),
        searches,
    )
    assert session.ask(answer="deny").results[0]["status"] == "refused"
    assert "hush-hush" not in model.last.text


def test_a_link_with_a_secret_files_name_is_secret(project, model, use):
    project.write("conf/dev", "PASSWORD=hunter2\n")
    (project.root / ".env").symlink_to("conf/dev")
    for step in [
        call("edit_file", path=".env", edits=[{"from": "1#aa", "text": "x"}]),
        grep(".", path=".env"),
    ]:
        assert "hunter2" not in use(step)["output"]
    project.run("See @.env")
    assert "hunter2" not in model.last.body.decode()


def test_a_secret_file_is_read_once_allowed(project, session, model):
    project.write(".env", "DEBUG=1\n")
    model.script(read(".env"))
    assert "DEBUG=1" in session.ask(answer="allow").result["output"]


@pytest.mark.parametrize("command", ["cat .env", "cat < .env", "cat .e*"])
def test_an_allowed_command_still_asks_before_it_names_a_secret_file(project, use, command):
    project.configure(permissions={"bash": {"allow": ["cat"]}})
    project.write(".env", "hush-hush\n")
    assert use(shell(command))["status"] == "refused"


def test_a_mention_attaches_no_secret_file_and_says_so(project, model):
    project.write(".env", "hush-hush\n")
    assert ".env" in project.turn("See @.env").notices
    assert "hush-hush" not in model.last.text


def test_an_example_dotenv_is_no_secret(project, use):
    project.write(".env.example", "DEBUG=\n")
    assert use(read(".env.example"))["status"] == "ok"


def test_commands_get_the_environment_without_provider_keys(project, model, use):
    project.configure(models=[entry(model, api_key=None, api_key_env="MY_TOKEN")])
    project.env |= {"MY_TOKEN": "key-one", "ANTHROPIC_API_KEY": "key-two", "EDITOR_THEME": "dark"}
    project.mode("off")
    output = use(shell("env"))["output"]
    assert "EDITOR_THEME=dark" in output
    assert not says(output, "MY_TOKEN|ANTHROPIC_API_KEY")


@on_disk_stores
def test_the_key_is_masked_in_results_events_logs_and_stored_data(project, editor, session, model):
    project.write("a.txt", f"token = {KEY}\nold\n")
    session.request("configure", mode="off")
    slowly = "head -c 20 a.txt; sleep 0.2; tail -c +21 a.txt"
    model.script([read("a.txt"), grep("token"), shell(slowly), edit("a.txt", "old", "new")])
    turn = session.ask()
    editor.close()
    assert project.read("a.txt") == f"token = {KEY}\nnew\n"
    assert KEY not in model.last.text + json.dumps(turn) + editor.log.read_text()
    assert KEY not in "".join(turn.joined("tool_output", "text"))
    assert [path for path in stored_files(project) if KEY.encode() in path.read_bytes()] == []


@on_disk_stores
def test_a_key_that_the_user_or_model_wrote_is_not_stored(project, session, model):
    model.script([text(f"Your key is {KEY}", size=5), shell(f"echo {KEY}")])
    session.ask(f"Is {KEY} my key?", answer="allow")
    assert [path for path in stored_files(project) if KEY.encode() in path.read_bytes()] == []


def test_a_key_echoed_in_an_error_is_masked(project, model):
    model.script(http_error(401, f"Incorrect API key provided: {KEY}"))
    assert KEY not in project.run(code=None).output


def test_a_short_key_is_not_masked(project, use):
    project.env["AGENT_API_KEY"] = "ollama"
    project.write("a.txt", "we use ollama here\n")
    assert "we use ollama here" in use(read("a.txt"))["output"]


def test_a_write_that_would_put_the_mask_in_a_file_is_refused(project, use):
    project.mode("edits")
    project.write("a.txt", f"token = {KEY}\n")
    result = use(read("a.txt"), lambda request: write("a.txt", request.result.split("|")[1] + "\nmore\n"))
    assert result["isError"] and says(result["output"], "mask|hidden|redact")
    assert project.read("a.txt") == f"token = {KEY}\n"


def test_undo_restores_a_file_that_holds_the_key(project, model):
    project.mode("edits")
    project.write("a.txt", f"token = {KEY}\nold\n")
    model.script(edit("a.txt", "old", "new"))
    project.run()
    project.editor().resume().ask("/undo")
    assert project.read("a.txt") == f"token = {KEY}\nold\n"


def test_undo_does_not_turn_the_masks_words_into_the_key(project, use):
    project.mode("edits")
    project.write("key.txt", f"{KEY}\n")
    mask = use(read("key.txt"))["output"].split("|", 1)[1].strip()
    project.write("notes.md", f"one\n{mask}\ntwo\n")
    use(write("notes.md", "one\ntwo\n"))
    assert "notes.md" in project.run("/undo", "--continue").output
    assert KEY not in project.read("notes.md")


@on_disk_stores
def test_stored_data_is_readable_by_its_owner_only(project, session, model):
    project.write(".env", "AGENT_AUDIT=on\n")
    project.margent("trust")
    model.script(write("a.txt", "x"))
    session.ask(answer="allow")
    assert len(stored_files(project)) >= 3
    assert [path for path in stored_files(project) if path.stat().st_mode & 0o077] == []


def test_calls_decisions_and_results_are_audited_from_every_front_end(project, session, model):
    model.script(shell("echo from-the-editor"), "Done.", shell("echo headless"))
    session.ask(answer="allow")
    project.run()
    log = json.dumps(audit(project))
    assert says(log, "from-the-editor.*allow.*headless.*(deny|denied|refused)")
    assert session.id in log


def test_a_call_is_audited_before_it_runs(project, use):
    project.mode("off")
    assert "self-portrait" in use(shell('cat "$HOME/margent/audit.jsonl" # self-portrait'))["output"]


def test_the_audit_log_rotates(project, use):
    log = project.write(project.agent_home / "audit.jsonl", b'{"old":"%s"}\n' % (b"x" * 1000) * 70_000)
    use(read("a.txt"))
    assert log.stat().st_size < 100_000
    assert len(list(project.agent_home.glob("audit*"))) >= 2


def test_the_audit_can_be_turned_off(project, use):
    project.env["AGENT_AUDIT"] = "off"
    use(read("a.txt"))
    assert not project.exists(project.agent_home / "audit.jsonl")
