"""The manual's examples, taken from the pages as a reader would."""

import re
import subprocess

from server.helpers import write
from support import REPO, binary, call


def blocks(page, section):
    """Each code block of the section, after the file that the text before it names, if any."""
    text = (REPO / "docs" / page).read_text().split(f"\n## {section}\n")[1].split("\n## ")[0]
    return re.findall(r"(?:`(\S+)`:\n\n)?```\w*\n(.*?)```", text, re.DOTALL)


def test_the_first_plugin_works_as_told(project, use):
    env, printed = project.env | {"PATH": f"{binary().parent}:{project.env['PATH']}"}, []
    for name, code in blocks("plugins.md", "Your first plugin"):
        if name:
            project.write(name, code)
            continue
        options = {"cwd": project.root, "env": env, "stdin": subprocess.DEVNULL}
        printed.append(subprocess.check_output(["sh", "-ec", code], text=True, **options))
    first, second = (text.strip().splitlines()[-1] for text in printed)
    assert (first, second) == ("Hello, Ada, from the notes plugin!", "- Tests need Redis")
    assert use(call("note_add", text="Asked"))["status"] == "refused"
    project.mode("off")
    assert "Noted." in use(call("note_add", text="Use tabs"))["output"]
    assert project.read("NOTES.md") == "- Tests need Redis\n- Use tabs\n"


def test_the_example_hook_guards_lock_files(user, project, model):
    for name, code in blocks("extending.md", "Hooks"):
        user.write(name, code)
    project.mode("edits")
    model.script(write("Cargo.lock", "x"), write("Cargo.toml", "x"))
    assert [result["status"] for result in project.turn().results] == ["refused", "ok"]
