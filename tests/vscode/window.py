"""Real VS Code (code-server, in Chromium) with the packaged extension, driven as a user would."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Locator, Page, expect, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

from support import REPO, Project, wait_for

TIMEOUT_MS = 30_000
START_MS = 120_000

SETTINGS: dict[str, object] = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.tips.enabled": False,
    "chat.disableAIFeatures": True,
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "editor.quickSuggestions": {"other": "off"},
    # Desktop VS Code's default; in a browser it is on.
    "files.autoSave": "off",
}


def program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not on PATH: run `make test`, which installs it"
    return path


def vsix() -> Path:
    path = Path(os.environ.get("MARGENT_VSIX") or REPO / "vscode-ext/margent.vsix").absolute()
    assert path.is_file(), f"{path} does not exist: run `make vsix`, or set MARGENT_VSIX"
    return path


def shown(text: str) -> re.Pattern[str]:
    """Matches text in an editor, which draws spaces as no-break ones."""
    return re.compile(r"\s+".join(map(re.escape, text.split())))


class Window:
    def __init__(self, page: Page, project: Project, origin: str, pid: int) -> None:
        self.page, self.project, self.origin, self.pid = page, project, origin, pid
        self.chat = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.input = self.chat.get_by_role("textbox", name="Message Margent")
        self.transcript = self.chat.get_by_role("log")
        self.cards = self.chat.locator(".question")
        self.quick_input = page.locator(".quick-input-widget input[type=text], .quick-input-widget .input")
        self.status_bar = page.locator("[id='margent.margent.margent.status']")
        self.changes_bar = page.locator("[id='margent.margent.margent.changes']")
        self.changes = self.chat.get_by_role("group", name="Changes", exact=True)
        self.toasts = page.locator(".notification-toast")
        self.proposal = page.locator(".monaco-diff-editor .editor.modified")
        self.review_tabs = page.locator(".tab", has_text=re.compile(r"\((Proposal|New File|Deletion|Move)\)"))

    def load(self, query: str = "") -> None:
        self.page.goto(f"{self.origin}/?{query or f'folder={self.project.root}'}", timeout=START_MS)
        self.page.locator(".activitybar").get_by_role("tab", name="Margent").wait_for(timeout=START_MS)

    def open_chat(self) -> None:
        self.command("Margent: Open Chat")
        expect(self.setting("Mode")).to_be_visible(timeout=START_MS)

    def command(self, title: str) -> None:
        self.go_to(f">{title}", title)

    def go_to(self, query: str, label: str, beside: str = "") -> None:
        def chosen() -> bool:
            """A window that is still loading lacks some commands, and closes the box by moving the focus."""
            with contextlib.suppress(PlaywrightTimeout):
                self.page.locator(".command-center-center").click(timeout=3000)
                self.quick_input.fill(query, timeout=3000)
                self.row(label, beside).click(timeout=5000)
                return True
            self.page.keyboard.press("Escape")
            return False

        wait_for(chosen, 60, label)

    def row(self, label: str, beside: str = "") -> Locator:
        name = self.page.locator(".label-name", has_text=re.compile(rf"^\s*{re.escape(label)}$"))
        return self.page.locator(".quick-input-list .monaco-list-row", has=name, has_text=beside).first

    def choose(self, label: str) -> None:
        self.row(label).click()

    def answer(self, prompt: str, text: str) -> None:
        """Fills in the input box that asks `prompt`."""
        expect(self.page.locator(".quick-input-message")).to_contain_text(prompt)
        self.quick_input.fill(text)
        self.quick_input.press("Enter")

    def settings(self, values: dict[str, object]) -> None:
        """Lays these over the usual settings."""
        write_settings(self.project, values)

    def button(self, name: str) -> Locator:
        return self.chat.get_by_role("button", name=name, exact=True)

    def setting(self, name: str) -> Locator:
        return self.chat.get_by_role("button", name=f"{name}: ")

    def send(self, text: str) -> None:
        self.input.click()
        self.input.fill(text)
        self.input.press("Enter")

    def finished(self, reply: str = "Done.") -> None:
        expect(self.chat.locator(".reply").last).to_contain_text(reply)
        expect(self.button("Stop")).to_be_hidden()

    def new_session(self) -> None:
        self.page.locator(".sidebar").get_by_role("button", name="New Session").click()
        expect(self.chat.locator(".welcome")).to_be_visible()

    def open_file(self, name: str) -> Locator:
        # Until the search has run, the list shows recent files, which may share the name.
        self.go_to(str(self.project.root / name), Path(name).name, Path(name).parent.name)
        expect(self.editor(name).locator(".view-line").first).to_be_visible()
        return self.editor(name)

    def editor(self, name: str) -> Locator:
        return self.page.locator(f".editor-instance > .monaco-editor[data-uri$='/{name}']")

    def tab(self, name: str) -> Locator:
        return self.page.get_by_role("tab", name=re.compile(rf"^{re.escape(name)}(,|$)"))

    def line(self, editor: Locator, text: str) -> Locator:
        return editor.locator(".lines-content > .view-lines > .view-line", has_text=shown(text))

    def put_cursor(self, editor: Locator, text: str) -> None:
        """At the end of the line that holds `text`."""
        self.line(editor, text).click(position={"x": 4, "y": 8})
        self.page.keyboard.press("End")

    def lenses(self, title: str) -> Locator:
        return self.proposal.locator(".codelens-decoration a", has_text=re.compile(rf"^\s*{title}$"))

    def servers(self) -> list[int]:
        """The Margent servers that this VS Code has started."""
        return [pid for pid, name in descendants(self.pid) if name == "margent"]


def descendants(pid: int) -> Iterator[tuple[int, str]]:
    table = subprocess.check_output(["ps", "-eo", "pid=,ppid=,comm="], text=True)
    rows = [line.split(None, 2) for line in table.splitlines()]
    parents = [pid]
    while parents:
        parent = parents.pop()
        for child, _, name in (row for row in rows if int(row[1]) == parent):
            parents.append(int(child))
            yield int(child), Path(name).name


def write_settings(project: Project, values: dict[str, object]) -> None:
    """Writes the remote settings, which code-server watches, unlike the user's."""
    project.write(project.home / "data/Machine/settings.json", json.dumps(values))


@contextlib.contextmanager
def code_server(project: Project) -> Iterator[tuple[str, int]]:
    command = [program("code-server"), "--user-data-dir", str(project.home / "data")]
    command += ["--extensions-dir", str(project.home / "extensions")]
    env = project.env | {"EXTENSIONS_GALLERY": "{}", "TMPDIR": str(project.outside)}
    # It runs the first `node` on PATH, and needs the recent one that is installed beside it.
    env["PATH"] = os.pathsep.join([str(Path(command[0]).parent), env["PATH"]])
    write_settings(project, {})
    project.write(project.home / "data/User/settings.json", json.dumps(SETTINGS))
    subprocess.run([*command, "--install-extension", str(vsix())], env=env, check=True, capture_output=True)
    command += ["--auth", "none", "--bind-addr", "127.0.0.1:0"]
    command += [f"--disable-{name}" for name in ("telemetry", "update-check", "workspace-trust", "proxy")]
    log = project.home / "code-server.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)
    try:
        address = r"listening on (http://127\.0\.0\.1:\d+)"
        yield wait_for(lambda: re.search(address, log.read_text()), 120, "code-server")[1], process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def open_window(project: Project) -> Iterator[Window]:
    """VS Code on the project's workspace. The extension has not been used yet."""
    with code_server(project) as (origin, pid), sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"),
            env={"HOME": str(project.home), "PATH": project.env["PATH"]},
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        context = browser.new_context(
            viewport={"width": 1400, "height": 850}, permissions=["clipboard-read", "clipboard-write"]
        )
        context.set_default_timeout(TIMEOUT_MS)
        expect.set_options(timeout=TIMEOUT_MS)
        window = Window(context.new_page(), project, origin, pid)
        window.load()
        yield window
        browser.close()
