"""Opening projects, getting them back, and the environment that they run in."""

import shutil
import subprocess

import pytest

from support import call, wait_for


def test_a_folder_is_picked_with_the_systems_dialog(start, alpha):
    app = start()
    app.expect_text("Open folder")
    app.press("Return")
    app.focused_window("Open a project")
    app.press("ctrl+l")
    app.type(str(alpha))
    # The dialog ignores Return until it has looked at the folder.
    wait_for(lambda: app.press("Return", "sleep", 0.3) or app.values("[role=tab]"))
    app.expect_tabs("*alpha")
    app.expect_input_focus()
    assert app.focused_window("alpha – Margent") == app.window


@pytest.mark.parametrize("killed", [False, True])
def test_the_next_start_has_the_same_tabs_and_session(app, start, model, alpha, killed):
    app.open(alpha)
    app.expect_tabs("*alpha", "beta")
    model.script("See you tomorrow.")
    app.say("Goodbye.")
    app.expect_chat("See you tomorrow.")
    app.expect_tabs("*alpha", "beta")
    if killed:
        app.process.kill()
        app.process.wait()
    else:
        app.quit()
    app = start()
    app.expect_tabs("*alpha", "beta")
    app.expect_chat("See you tomorrow.")
    app.expect_input_focus()


def test_a_folder_that_has_gone_is_named_and_can_be_forgotten(app, start, beta):
    app.quit()
    shutil.rmtree(beta)
    app = start()
    app.expect_tabs("alpha", "*beta, stopped")
    app.expect_text("The folder is no longer there.")
    app.click("button", "Close project")
    app.expect_tabs("*alpha")
    app.press("ctrl+t")
    app.click("#recent button", "beta")
    app.expect_text(f"Cannot open {beta}: No such file", "#notices")
    app.click("button", "Remove beta")
    wait_for(lambda: not app.values("#recent li"))


def test_bad_input_is_explained_and_opens_nothing(start, program, project):
    project.write(project.home / ".config/dev.margent.desktop/projects.json", "{")
    file = project.write("notes.txt", "")
    app = start(file, project.root / "missing")
    app.expect_tabs()
    restore, not_folder, missing = app.values("#notices p")
    assert "Cannot restore your projects" in restore
    assert f"{file}: it is not a folder" in not_folder
    assert "missing: No such file" in missing
    app.click("button", "Dismiss")
    wait_for(lambda: app.values("#notices p") == [not_folder, missing])

    refused = subprocess.run([program, "--frob"], env=project.env, capture_output=True, text=True, timeout=30)
    assert (refused.returncode, refused.stderr.splitlines()[0]) == (2, "There is no option --frob.")


def test_names_stay_text_and_tell_projects_apart(start, project):
    names = ["one/api", "two/api", "<img src=x> & é"]
    app = start(*(project.write(project.outside / name / "file", "").parent for name in names))
    app.expect_tabs("one/api", "two/api", "*<img src=x> & é")
    assert app.values("[role=tab]", "textContent") == names


def test_started_from_a_launcher_it_has_the_shells_path_and_keys(start, project, model, alpha, beta):
    project.write(project.home / "tools/greet", '#!/bin/sh\necho "$GREETING in $PWD"').chmod(0o755)
    key = project.env.pop("AGENT_API_KEY")
    profile = f"""
        echo Welcome back
        export PATH=~/tools:$PATH GREETING=$'two\\nlines=1' AGENT_WORKSPACE={beta}
        [[ $- == *i* ]] && export AGENT_API_KEY={key}
    """
    project.write(project.home / ".bash_profile", profile)
    project.env["SHELL"] = shutil.which("bash")
    app = start(alpha)
    app.expect_tabs("*alpha")
    model.script(call("run_command", command="greet"), "Greeted.")
    app.say("Greet.")
    app.expect_chat("Greeted.")
    assert f"two\nlines=1 in {alpha}" in model.last.result
    assert model.last.headers["Authorization"] == f"Bearer {key}"


def test_a_shell_that_fails_is_reported_and_projects_still_open(start, project, alpha):
    project.env["SHELL"] = shutil.which("false")
    app = start(alpha)
    app.expect_tabs("*alpha")
    app.expect_text("Projects run without your shell's PATH and keys", "#notices")
