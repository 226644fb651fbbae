"""The keyboard, the theme, and what a project's page can and cannot do."""

import pytest

from support import call, wait_for


def test_shortcuts_work_from_inside_a_chat_and_drafts_stay(app):
    app.expect_input_focus()
    app.type("half a thought")
    # The menu's keys would overtake those that the page has yet to handle.
    app.expect_input("half a thought")
    for keys, tabs in [
        ("ctrl+Next", ["*alpha", "beta"]),
        ("ctrl+Prior", ["alpha", "*beta"]),
        ("ctrl+1", ["*alpha", "beta"]),
        ("ctrl+w", ["*beta"]),
    ]:
        app.press(keys)
        app.expect_tabs(*tabs)
        app.expect_input_focus()
    app.expect_input("half a thought")

    width = app.driver.run("return innerWidth")
    app.press("ctrl+equal")
    wait_for(lambda: app.driver.run("return innerWidth") < width)
    app.press("ctrl+0")
    wait_for(lambda: app.driver.run("return innerWidth") == width)


def test_copy_paste_and_undo_work_in_a_chat(app, model):
    model.script("```\nmake test\n```")
    app.say("How?")
    app.expect_chat("make test")
    app.click("button", "Copy code", in_chat=True)
    app.click("textarea", in_chat=True)
    for keys, text in [("ctrl+v", "make test"), ("ctrl+z", ""), ("ctrl+shift+z", "make test")]:
        app.press(keys)
        app.expect_input(text)


def test_the_tab_bar_works_without_a_mouse(app):
    app.expect_input_focus()
    app.press("ctrl+t")
    app.expect_tabs("alpha", "beta")
    app.press("shift+Tab", "shift+Tab", "Right", "Return")
    app.expect_tabs("alpha", "*beta")
    app.expect_input_focus()


def test_a_question_marks_its_tab_and_an_edit_lands_in_its_project(start, project, model, alpha, beta):
    project.mode("ask")
    app = start(alpha, beta)
    app.expect_tabs("alpha", "*beta")
    model.script(call("write_file", path="new.txt", content="hello\n"), "Written.")
    app.say("Write it.")
    app.expect_tabs("alpha", "*beta, needs your answer")
    app.click("[role=tab]", "alpha")
    app.expect_tabs("*alpha", "beta, needs your answer")
    app.click("[role=tab]", "beta")
    app.click("button.primary", "Accept", in_chat=True)
    app.expect_tabs("alpha", "*beta")
    assert (beta / "new.txt").read_text() == "hello\n"


def test_links_go_to_the_systems_browser_and_settings_stay_inside(start, project, model, alpha):
    opened = project.outside / "opened"
    project.write(project.outside / "bin/xdg-open", f'#!/bin/sh\necho "$1" >> {opened}').chmod(0o755)
    project.env["PATH"] = f"{project.outside}/bin:{project.env['PATH']}"
    app = start(alpha)
    app.expect_tabs("*alpha")
    link = f"{model.origin}/manual?a=1&b=$x"
    model.script(f"See [the manual]({link}).")
    app.say("Where?")
    app.expect_chat("the manual")
    app.click("a", "the manual", in_chat=True)
    wait_for(lambda: opened.exists() and opened.read_text())

    app.click("a", "Settings", in_chat=True)
    wait_for(lambda: app.in_chat("return location.pathname") == "/settings")
    assert opened.read_text() == f"{link}\n"
    assert not [path for path, _ in model.gets if "manual" in path]


def test_a_projects_page_has_no_way_to_the_apps_commands(app):
    probe = """
        const fails = (attempt) => { try { attempt(); return false; } catch { return true; } };
        return [
            typeof window.__TAURI_INTERNALS__,
            fails(() => top.__TAURI_INTERNALS__.invoke),
            window === top || fails(() => (top.location = location.href)),
        ];
    """
    app.expect_input_focus()
    assert app.driver.run(probe) == ["object", False, True]
    assert app.in_chat(probe) == ["undefined", True, True]
    app.expect_tabs("alpha", "*beta")


@pytest.mark.parametrize(("theme", "colour"), [("Adwaita", "255, 255, 255"), ("Adwaita:dark", "31, 31, 31")])
def test_the_bar_and_the_chat_follow_the_systems_theme(start, project, alpha, theme, colour):
    project.env["GTK_THEME"] = theme
    app = start(alpha)
    app.expect_input_focus()
    background = "return getComputedStyle(document.body).backgroundColor"
    assert app.driver.run(background) == app.in_chat(background) == f"rgb({colour})"
