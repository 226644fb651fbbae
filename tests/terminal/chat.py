"""The chat as a user sees it."""

import re

from support import binary
from support.terminal import Terminal

CURSOR_SHOWN = 25


class Chat(Terminal):
    def __init__(self, project, *arguments, command=None, cwd=None, **options):
        super().__init__(command or [binary(), *arguments], cwd or project.root, project.env, **options)

    @property
    def bottom(self):
        """The rows under the last rule: the input, then the footer."""
        return self.text.rpartition("─\n")[2].split("\n")

    @property
    def input(self):
        return "\n".join(row[2:] for row in self.bottom[:-1])

    @property
    def footer(self):
        return self.bottom[-1]

    def see_input(self, text):
        self.wait(lambda: self.input == text, f"{text!r} in the input")

    def see_footer(self, pattern):
        self.wait(lambda: re.search(pattern, self.footer), f"{pattern!r} in the footer")

    def send(self, text="Go."):
        self.type(text + "\r")

    def idle(self, *texts):
        self.see(*texts, "Ask Margent")

    def ask(self, text="Go.", until="Done."):
        """A whole turn, whose reply holds `until`."""
        self.send(text)
        self.idle(until)

    def armed(self, *texts):
        """Waits until a question takes keys."""
        self.see(*texts, "Tab to write a message")

    def answer(self, key, *texts):
        self.armed(*texts)
        self.press(key, "enter")

    def choose(self, *labels):
        """Goes through the menu."""
        self.press("ctrl+k")
        for label in labels:
            self.type(label)
            self.see(f"▸ {label}")
            self.press("enter")

    def leave(self):
        self.press("ctrl+d")
        assert self.ended() == 0

    def assert_restored(self):
        output = bytes(self.output)
        assert b"\x1b[?1049h" in output, "it never took the terminal over"
        assert self.modes == {CURSOR_SHOWN}
        assert self.settings == self.first_settings
        pushed, popped = (len(re.findall(rb"\x1b\[%b\d*u" % way, output)) for way in (b">", b"<"))
        assert pushed == popped, "the keyboard protocol is still on"

    @property
    def afterwards(self):
        """What was printed once the user's own screen was back."""
        return bytes(self.output).rpartition(b"\x1b[?1049l")[2].decode()
