"""The real app on a virtual screen. WebDriver reads its pages, and xdotool is the keyboard and mouse."""

import contextlib
import socket
import subprocess
from pathlib import Path

from support import wait_for

from .webdriver import DriverError, WebDriver

FIND = """
const [selector, label] = arguments;
const named = (e) => !label || (e.ariaLabel ?? e.textContent).startsWith(label);
const found = [...document.querySelectorAll(selector)].find(
  (e) => named(e) && e.checkVisibility({ visibilityProperty: true }));
found?.scrollIntoView({ block: "nearest" });
const box = found?.getBoundingClientRect();
return box && [box.x + box.width / 2, box.y + box.height / 2];
"""
FRAME = "section:not([inert]) iframe"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def assert_end(*pids):
    assert pids
    wait_for(lambda: not any(map(is_alive, pids)), what=f"the end of {pids}")


class App:
    def __init__(self, program, project, *arguments):
        self.program, self.project, self.env = program, project, dict(project.env)
        inspector = free_port()
        automation = {"TAURI_WEBVIEW_AUTOMATION": "true", "WEBKIT_INSPECTOR_SERVER": f"127.0.0.1:{inspector}"}
        self.process = self.spawn(program, *arguments, env=self.env | automation)
        wait_for(lambda: listens(inspector), what="the web view")
        self.window = self.focused_window("Margent")
        port = free_port()
        self.spawn("WebKitWebDriver", f"--port={port}", f"--target=127.0.0.1:{inspector}", env=self.env)
        wait_for(lambda: listens(port), what="WebKitWebDriver")
        self.driver = WebDriver(port)
        wait_for(lambda: self.driver.run("return !!document.querySelector('section:not([inert])')"))

    def spawn(self, *command, **options):
        """With no terminal, as a launcher starts a program."""
        with open(self.project.outside / "app.log", "a") as log:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.project.processes.append(subprocess.Popen(command, **pipes, **options))
        return self.project.processes[-1]

    def open(self, *folders, cwd=None):
        """Starts the program again, which hands the folders to this one."""
        assert self.spawn(self.program, *folders, env=self.env, cwd=cwd).wait(30) == 0

    def quit(self):
        self.press("ctrl+q")
        assert self.process.wait(30) == 0

    def servers(self):
        """The folder and id of each `margent serve` that the app has started."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                parent = int((process / "stat").read_text().rpartition(") ")[2].split()[1])
                if parent == self.process.pid and b"\0serve\0" in (process / "cmdline").read_bytes():
                    found.append(((process / "cwd").readlink(), int(process.name)))
        return sorted(found)

    def server(self, folder):
        (pid,) = [pid for cwd, pid in self.servers() if cwd == folder]
        return pid

    def xdotool(self, *arguments):
        return subprocess.check_output(["xdotool", *map(str, arguments)], env=self.env, text=True, timeout=30)

    def focused_window(self, title):
        """Waits until the focus is in a window whose title ends like this."""

        def found():
            # Fails between two windows.
            with contextlib.suppress(subprocess.CalledProcessError):
                window = self.xdotool("getactivewindow").strip()
                return self.xdotool("getwindowname", window).strip().endswith(title) and window

        return wait_for(found, what=f"the window {title}")

    def press(self, *keys):
        self.xdotool("key", *keys)

    def type(self, text):
        self.xdotool("type", "--delay", 3, "--", text)

    def click(self, selector, label="", button=1, in_chat=False):
        """Clicks the middle of the first element on show whose name starts with `label`."""
        with self.chat() if in_chat else contextlib.nullcontext():
            x, y, height = wait_for(
                lambda: (
                    (at := self.driver.run(FIND, selector, label))
                    and [*at, self.driver.run("return innerHeight")]
                ),
                what=f"{selector} {label}",
            )
        # Pages reach down to the window's bottom edge.
        geometry = dict(
            line.split("=") for line in self.xdotool("getwindowgeometry", "--shell", self.window).split()
        )
        y += int(geometry["HEIGHT"]) - height
        self.xdotool("mousemove", "--window", self.window, round(x), round(y), "click", button)

    def values(self, selector, name="innerText"):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e[arguments[1]])"
        return self.driver.run(script, selector, name)

    def text(self, selector="section:not([inert])"):
        return "\n".join(self.values(selector))

    def expect_text(self, words, selector="section:not([inert])"):
        wait_for(lambda: words in self.text(selector), what=f"{words!r} in {selector}")

    def expect_tabs(self, *labels):
        """The tabs' accessible names, with a star before the selected one."""

        def tabs():
            return self.driver.run("""return [...document.querySelectorAll("[role=tab]")].map(
                (tab) => (tab.ariaSelected === "true" ? "*" : "") + tab.ariaLabel)""")

        try:
            wait_for(lambda: tabs() == list(labels))
        except AssertionError:
            assert tabs() == list(labels), self.text("body")

    @contextlib.contextmanager
    def chat(self):
        """Within this, the page of the project on show is the one that is read."""
        self.driver.enter(wait_for(lambda: self.driver.run(f"return document.querySelector('{FRAME}')")))
        try:
            yield
        finally:
            self.driver.enter(None)

    def in_chat(self, script, *arguments):
        """Gives None while the page is between documents."""
        with contextlib.suppress(DriverError), self.chat():
            return self.driver.run(script, *arguments)

    def expect_chat(self, words):
        wait_for(
            lambda: self.in_chat("return document.body.innerText.includes(arguments[0])", words), what=words
        )

    def expect_input_focus(self):
        script = "return document.hasFocus() && document.activeElement.matches('textarea')"
        wait_for(lambda: self.in_chat(script), what="the focus in the chat's input")

    def expect_input(self, text):
        wait_for(lambda: self.in_chat("return document.activeElement.value") == text, what=repr(text))

    def say(self, message):
        """Types with no click first, so the app must have put the focus in the chat."""
        self.expect_input_focus()
        self.type(message)
        self.press("Return")
