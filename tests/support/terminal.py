"""A program on a pseudo-terminal, with its screen read through an emulator (Unix only)."""

import contextlib
import os
import re
import select
import subprocess
import termios
import threading
import time

import pyte

from .project import wait_for

KEYS = {
    "enter": "\r",
    "alt+enter": "\x1b\r",
    "shift+enter": "\x1b[13;2u",
    # Spelt so that the next key cannot turn it into Alt.
    "esc": "\x1b[27u",
    "tab": "\t",
    "shift+tab": "\x1b[Z",
    "backspace": "\x7f",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "left": "\x1b[D",
    "alt+up": "\x1b[1;3A",
    "pgup": "\x1b[5~",
    "pgdn": "\x1b[6~",
    "f12": "\x1b[24~",
} | {f"ctrl+{chr(96 + code)}": chr(code) for code in range(1, 27)}

# What programs ask a terminal as they start. Left unanswered, some wait for seconds.
ANSWERS = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62;22c",
    b"\x1b[?u": b"\x1b[?0u",
    b"\x1b[16t": b"\x1b[6;16;8t",
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
}
QUESTION = re.compile(b"|".join(map(re.escape, ANSWERS)))
FRAME_START, FRAME_END = b"\x1b[?2026h", b"\x1b[?2026l"
# Keyboard protocols, which pyte would draw as text.
UNKNOWN = re.compile(rb"\x1b\[[<>=?][0-9;]*[um]")


class Terminal:
    """`output` is all that the program wrote. `arrivals` has the time and its length after each read."""

    def __init__(self, command, cwd, env, columns=100, rows=30, typed=""):
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.output, self.arrivals, self.fed = bytearray(), [], 0
        self.fd, theirs = os.openpty()
        termios.tcsetwinsize(self.fd, (rows, columns))
        self.first_settings = self.settings
        self.type(typed)
        env = {"TERM": "xterm-256color"} | env
        self.process = subprocess.Popen(command, cwd=cwd, env=env, preexec_fn=lambda: os.login_tty(theirs))
        os.close(theirs)
        self.hung_up, self.arrived = False, threading.Condition()
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        with contextlib.suppress(OSError):  # Linux reports the program's end as an error
            while not self.hung_up:
                if not select.select([self.fd], [], [], 0.05)[0]:
                    continue
                if not (data := os.read(self.fd, 1 << 16)):
                    return
                with self.arrived:
                    self.output += data
                    self.arrivals.append((time.perf_counter(), len(self.output)))
                    self.arrived.notify_all()
                for question in QUESTION.findall(data):
                    os.write(self.fd, ANSWERS[question])

    def hang_up(self):
        """Closes the window."""
        if not self.hung_up:
            self.hung_up = True
            self.reader.join()
            os.close(self.fd)

    def close(self):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def ended(self):
        """Waits for the program's end and its last output, and gives the exit status."""
        code = self.process.wait(20)
        self.reader.join(20)
        return code

    def type(self, text):
        data = text.encode()
        while data:
            data = data[os.write(self.fd, data) :]

    def press(self, *keys):
        """Each is a name in `KEYS` or one character. All go in one write."""
        self.type("".join(key if len(key) == 1 else KEYS[key] for key in keys))

    def paste(self, text):
        """As terminals do it: line breaks become returns, in brackets only if the program asked for them."""
        text = text.replace("\n", "\r")
        self.type(f"\x1b[200~{text}\x1b[201~" if 2004 in self.modes else text)

    def mouse(self, button, row):
        """0 is the left button, 64 the wheel going up and 65 down."""
        self.type(f"\x1b[<{button};3;{row + 1}M")

    def resize(self, columns, rows):
        self.update()
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.fd, (rows, columns))

    def update(self, end=None):
        """Shows the output up to `end`, short of a frame that is still being written."""
        data = bytes(self.output[self.fed : end])
        if (start := data.rfind(FRAME_START)) > data.rfind(FRAME_END):
            data = data[:start]
        data = re.sub(rb"\x1b(\[[0-?]*)?\Z", b"", data)
        self.fed += len(data)
        self.stream.feed(UNKNOWN.sub(b"", data))
        return self.screen

    def cells(self, row):
        """A wide character's second cell is empty."""
        return [self.screen.buffer[row][column] for column in range(self.screen.columns)]

    def rows_shown(self):
        return ["".join(cell.data for cell in self.cells(row)).rstrip() for row in range(self.screen.lines)]

    @property
    def rows(self):
        self.update()
        return self.rows_shown()

    @property
    def text(self):
        return "\n".join(self.rows)

    @property
    def cursor(self):
        """Its column and row, or None while it is hidden."""
        cursor = self.update().cursor
        return None if cursor.hidden else (cursor.x, cursor.y)

    @property
    def settings(self):
        return termios.tcgetattr(self.fd)

    @property
    def modes(self):
        """The private modes that are on, such as 1049 for the alternate screen."""
        last = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", bytes(self.output)))
        return {int(mode) for mode, state in ({b"25": b"h"} | last).items() if state == b"h"}

    def wait(self, condition, what="the screen to change"):
        try:
            return wait_for(condition, what=what)
        except AssertionError as error:
            raise AssertionError(f"{error}. The screen:\n{self.text}") from None

    def see(self, *texts):
        """Waits until all are on the screen at once."""
        self.wait(lambda: (shown := self.text) and all(text in shown for text in texts), repr(texts))

    def gone(self, text):
        self.wait(lambda: text not in self.text, f"{text!r} to go")

    def find(self, text):
        """The column and row where `text` last stands."""
        self.see(text)
        row = max(row for row, shown in enumerate(self.rows_shown()) if text in shown)
        cells = [cell.data for cell in self.cells(row)]
        return max(at for at, data in enumerate(cells) if data and "".join(cells[at:]).startswith(text)), row

    def style(self, text):
        """The cell where `text` starts, with its `fg`, `bg`, `bold` and so on."""
        column, row = self.find(text)
        return self.screen.buffer[row][column]
