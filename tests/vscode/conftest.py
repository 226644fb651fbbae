"""One VS Code window for all the tests. Each starts in a new session with no editor open."""

import pytest
from playwright.sync_api import expect

from support import Model, Project

from .window import open_window


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    with Model() as model, Project(tmp_path_factory.mktemp("vscode"), model) as project:
        names = ("scripted", "spare")
        project.configure(models=[{"name": n, "provider": "openai", "base_url": model.url} for n in names])
        # On a busy machine a language server can outlast the usual wait.
        project.configure(diagnostics_wait_ms=20_000)
        with open_window(project) as window:
            window.open_chat()
            yield window


@pytest.fixture
def project(shared):
    return shared.project


@pytest.fixture
def model(project):
    project.model.reset()
    yield project.model
    assert not project.model.faults, "a vendor would have refused a request"


@pytest.fixture
def window(shared, model, tmp_path):
    shared.new_session()
    yield shared
    # Only a failed test's folder is kept.
    shared.page.screenshot(path=tmp_path / "end.png")
    errors = shared.page.locator(".notification-toast:has(.codicon-error)").all_inner_texts()
    tidy(shared)
    assert not errors


def tidy(window):
    window.page.keyboard.press("Escape")
    if window.page.locator(".notification-toast").count():
        window.command("Notifications: Clear All Notifications")
    if not window.input.is_visible():
        window.open_chat()
    if window.button("Stop").is_visible():
        window.command("Margent: Cancel")
    expect(window.review_tabs).to_have_count(0)
    if window.page.locator(".tab.dirty").count():
        window.command("File: Save All Files")
        expect(window.page.locator(".tab.dirty")).to_have_count(0)
    if window.page.locator(".tab").count():
        window.command("View: Close All Editors")
    window.input.fill("")
