"""What every installation must do: take a prompt, keep part of an edit, and resume the session."""

from support import call

BEFORE = "".join(f"line {number:02}\n" for number in range(1, 21))
EDITS = [{"old": "line 02\n", "text": "wanted\n"}, {"old": "line 18\n", "text": "unwanted\n"}]
KEPT = BEFORE.replace("line 02", "wanted")
FIRST, SECOND = "Change two lines", "And now?"


def prepare(project):
    project.write("a.txt", BEFORE)
    project.model.script(call("edit_file", path="a.txt", edits=EDITS), "Changed.", "Resumed.")


def check(project):
    assert project.read("a.txt") == KEPT
    request = project.model.last
    assert FIRST in request.user and SECOND in request.user
    assert "of 2 hunks the user kept 1" in request.text


def through_the_protocol(project):
    prepare(project)
    editor = project.editor()
    session = editor.session().send(FIRST)
    session.answer("allow", hunks=[0])
    session.finish()
    editor.close()
    assert "Resumed." in project.run(SECOND, "--continue").stdout
    check(project)
