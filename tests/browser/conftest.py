"""One Chromium for all the tests. Each has a server and a browser profile of its own."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from .served import Chat, Served

TIMEOUT_MS = 20_000


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH: run `make test-browser`, which installs it"
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            env={"HOME": str(tmp_path_factory.mktemp("chromium")), "PATH": os.environ["PATH"]},
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        yield browser
        browser.close()


@pytest.fixture
def proxy():
    return None


@pytest.fixture
def context(browser, project, proxy, tmp_path):
    """Fails the test if a page throws, or does something that its own security policy forbids."""
    context = browser.new_context(viewport={"width": 1000, "height": 800}, proxy=proxy)
    context.set_default_timeout(TIMEOUT_MS)
    faults = []
    context.on("weberror", lambda thrown: faults.append(thrown.error))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield context
    # Only a failed test's folder is kept.
    for index, page in enumerate(context.pages):
        page.screenshot(path=tmp_path / f"end-{index}.png")
    context.close()
    assert not faults


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture
def served(project):
    return Served(project)


@pytest.fixture
def chat(page, served):
    return Chat(page, served.link())
