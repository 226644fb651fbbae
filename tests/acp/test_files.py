"""The client's own reads and writes."""

import pytest

from server.helpers import delete, edit, grep, lines, move, read, says, shell, write
from support import UNANSWERED, RpcError

from .client import diffs

BOM = b"\xef\xbb\xbf"
FORMS = {
    "crlf": "one\r\ncafé\r\n".encode(),
    "mixed": "one\r\ncafé\nend".encode(),
    "bom": BOM + "one\ncafé\n".encode(),
    "latin-1": "one\ncafé crème, déjà vu\n".encode("latin-1"),
}


def refuse(*_):
    return RpcError({"code": -32603, "message": "the buffer is locked"})


@pytest.fixture
def path(project):
    return project.write("a.txt", lines())


def test_the_model_reads_and_edits_unsaved_work(project, model, client, session, path):
    client.saves = False
    client.show(path, lines(l1="unsaved"))
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    assert diffs(session.send().answer()["toolCall"])[0][1] == lines(l1="unsaved")
    session.finish()
    assert "unsaved" in model.last.results[0] and says(model.last.result, "not saved|unsaved")
    assert (client.buffer(path), project.read(path)) == (lines(l1="unsaved", l20="twenty"), lines())
    assert {request["sessionId"] for request in client.got("fs/read_text_file")} == {session.id}


def test_a_search_sees_unsaved_work_in_a_file_that_was_read(model, client, session, path):
    client.show(path, "needle one\n")
    model.script(read("a.txt"))
    session.ask()
    client.show(path, "needle two\n")
    model.script(grep("needle"))
    session.ask()
    assert "needle two" in model.last.result


def test_a_new_file_in_a_new_folder_is_written_by_the_client(project, model, client, session):
    model.script(write("deep/er/a.txt", "new\n"))
    session.ask(choice="allow_once")
    assert project.read("deep/er/a.txt") == client.got("fs/write_text_file")[0]["content"] == "new\n"


def test_a_buffer_that_was_never_saved_can_be_read(model, client, session):
    client.show("new.txt", "only here\n")
    model.script(read("new.txt"))
    session.ask()
    assert "only here" in model.last.result


@pytest.mark.parametrize(("reads", "writes"), [(False, False), (True, False), (False, True)])
def test_a_client_is_asked_only_for_what_it_offers(project, model, connect, path, reads, writes):
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    assert connect(reads=reads, writes=writes).session().ask(choice="allow_once").stop == "end_turn"
    assert project.read(path) == lines(l20="twenty")


def test_unsaved_work_is_not_written_under_by_a_client_that_only_reads(project, model, connect, path):
    client = connect(writes=False)
    client.show(path, lines(l1="unsaved"))
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    assert client.session().ask(choice="allow_once").statuses == ["completed", "failed"]
    assert project.read(path) == lines() and "save" in model.last.result


def test_a_client_that_cannot_be_read_is_not_made_to_overwrite_its_buffer(model, connect, path):
    client = connect(reads=False)
    client.show(path, lines(l1="unsaved"))
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    client.session().ask(choice="allow_once")
    assert "unsaved" in client.buffer(path)


def test_a_failed_read_falls_back_to_the_disk_and_spares_the_buffer(model, client, session, path):
    client.on_read = refuse
    client.show(path, lines(l1="unsaved"))
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    session.ask(choice="allow_once")
    assert "line 1\n" in model.last.results[0] and "unsaved" in client.buffer(path)


def test_a_failed_write_is_reported_and_not_made_behind_the_client(project, model, client, session, path):
    client.on_write = refuse
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    assert session.ask(choice="allow_once").statuses == ["completed", "failed"]
    assert project.read(path) == lines() and "the buffer is locked" in model.last.result


def test_a_read_that_is_never_answered_can_be_cancelled(model, client, session, path):
    client.on_read = lambda path: UNANSWERED
    model.script(read("a.txt"))
    session.send()
    client.wait(lambda: client.got("fs/read_text_file"), "the read")
    assert session.cancel().finish().stop == "cancelled"


def test_the_model_hears_what_a_formatter_did(project, model, client, session, path):
    client.formatter = lambda text: text.replace("twenty", "TWENTY")
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    session.ask(choice="allow_once")
    assert "TWENTY" in model.last.result and project.read(path) == lines(l20="TWENTY")


@pytest.mark.parametrize("form", FORMS)
def test_an_edit_and_its_undo_keep_every_other_byte(project, model, session, form):
    path = project.write("a.txt", FORMS[form])
    model.script(read("a.txt"), edit("a.txt", "one", "uno"))
    session.ask(choice="allow_once")
    assert "café" in model.last.results[0] and path.read_bytes() == FORMS[form].replace(b"one", b"uno")
    session.ask("/undo")
    assert path.read_bytes() == FORMS[form]


@pytest.mark.parametrize("form", ["crlf", "mixed"])
def test_an_editor_that_hides_line_endings_does_not_change_them(project, model, client, session, form):
    """Emacs and Zed show CRLF as LF, and put it back when they save."""
    path = project.write("a.txt", FORMS[form])
    client.on_read = lambda path: {"content": path.read_text()}
    client.on_write = lambda path, content: client.put(path, content.replace("\n", "\r\n"))
    model.script(read("a.txt"), edit("a.txt", "one", "uno"))
    session.ask(choice="allow_once")
    assert path.read_bytes() == FORMS[form].replace(b"one", b"uno")


def test_unsaved_work_in_a_file_with_a_bom_is_edited_in_its_buffer(project, model, client, session):
    path = project.write("a.txt", BOM + lines().encode())
    client.show(path, "\ufeff" + lines(l1="unsaved"))
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    session.ask(choice="allow_once")
    assert client.buffer(path) == "\ufeff" + lines(l1="unsaved", l20="twenty")


@pytest.mark.parametrize("seen", [True, False], ids=["read before", "not read before"])
def test_a_buffer_that_lags_behind_a_command_does_not_undo_it(project, model, client, session, path, seen):
    client.show(path, lines())
    model.script(*[read("a.txt")] * seen, shell("echo appended >> a.txt"), read("a.txt"))
    model.script(edit("a.txt", "line 20", "twenty"))
    session.ask(choice="allow_once")
    assert project.read(path).endswith("appended\n")
    assert not seen or "twenty" in project.read(path)


def test_a_buffer_that_lags_behind_an_edit_on_disk_does_not_undo_it(project, model, connect, path):
    client = connect(writes=False)
    client.show(path, lines())
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"), edit("a.txt", "line 10", "ten"))
    client.session().ask(choice="allow_once")
    assert project.read(path) == lines(l10="ten", l20="twenty")


def test_a_buffer_that_was_saved_and_then_lags_does_not_undo_a_command(project, model, client, session, path):
    client.show(path, lines(l1="typed"))
    model.script(read("a.txt"))
    session.ask()
    project.write(path, client.buffer(path))
    model.script(shell("echo appended >> a.txt"), read("a.txt"), edit("a.txt", "line 20", "twenty"))
    session.ask(choice="allow_once")
    assert project.read(path) == lines(l1="typed", l20="twenty") + "appended\n"


def test_typing_during_a_review_stays(model, client, session, path):
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    question = session.send().question()
    client.show(path, lines(l19="typed"))
    session.answer("allow_once", question)
    session.finish()
    assert client.buffer(path) == lines(l19="typed", l20="twenty")


def test_typing_on_the_same_line_asks_again(model, client, session, path):
    model.script(read("a.txt"), edit("a.txt", "line 20", "twenty"))
    question = session.send().question()
    client.show(path, lines(l20="typed"))
    session.answer("allow_once", question)
    assert diffs(session.answer("reject_once")["toolCall"])[0][1] == lines(l20="typed")
    assert session.finish().statuses == ["completed", "failed"]
    assert client.buffer(path) == lines(l20="typed")


def test_undo_and_redo_go_through_the_buffer_and_keep_later_typing(project, model, client, session, path):
    model.script(read("a.txt"), [edit("a.txt", "line 20", "twenty"), write("new.txt", "new\n")])
    session.ask(choice="allow_once")
    client.show(path, lines(l1="typed", l20="twenty"))
    session.ask("/undo")
    assert client.buffer(path) == lines(l1="typed") and not project.exists("new.txt")
    session.ask("/redo")
    assert client.buffer(path) == lines(l1="typed", l20="twenty") and project.read("new.txt") == "new\n"


@pytest.mark.parametrize("change", [delete("a.txt"), move("a.txt", "b.txt")], ids=["delete", "move"])
def test_a_file_with_unsaved_work_stays_where_it_is(project, model, client, session, path, change):
    client.show(path, "unsaved\n")
    model.script(change)
    assert session.ask(choice="allow_once").statuses == ["failed"] and project.exists(path)


def test_a_file_that_the_editor_still_shows_stays_deleted(project, model, client, session, path):
    client.show(path, lines())
    model.script(read("a.txt"), delete("a.txt"), read("a.txt"))
    assert session.ask(choice="allow_once").statuses == ["completed", "completed", "failed"]
    session.ask("/undo")
    assert project.read(path) == lines()


def test_a_moved_file_is_on_disk_even_if_the_editor_does_not_save(project, model, client, session, path):
    client.saves = False
    model.script(move("a.txt", "b.txt"))
    session.ask(choice="allow_once")
    assert project.read("b.txt") == lines() and not project.exists(path)


def test_a_command_over_unsaved_work_offers_no_save_that_cannot_happen(model, client, session, path):
    client.show(path, "unsaved\n")
    model.script(read("a.txt"), shell("cat a.txt"))
    question = session.send().answer()
    assert "a.txt" in str(question["toolCall"]["content"])
    assert not [option for option in question["options"] if says(option["name"], "save")]
    session.finish()
    assert says(model.last.result, "unsaved")


def test_unsaved_work_is_found_in_a_workspace_opened_through_a_link(project, model, client, path):
    (link := project.outside / "link").symlink_to(project.root)
    client.show(link / "a.txt", "unsaved\n")
    model.script(read("a.txt"))
    [call] = client.session(link).ask().calls
    assert "unsaved" in model.last.result and call["locations"][0]["path"] == str(link / "a.txt")
