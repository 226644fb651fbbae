"""A real child Neovim with a screen, the plugin and the server under test."""

import contextlib
import os
import signal
import subprocess

import pynvim

from support import REPO, binary, wait_for

BUFFER = """
local function find(prefix)
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    local name = vim.api.nvim_buf_get_name(buf)
    local is_file = not name:find("://") and vim.endswith(name, "/" .. prefix)
    if vim.api.nvim_buf_is_loaded(buf) and (is_file or vim.startswith(name, prefix)) then
      return buf
    end
  end
end
"""


class Neovim:
    def __init__(self, project, *arguments, size=(160, 50), installed=True):
        self.project = project
        environment = [f"{name}={value}" for name, value in project.env.items()]
        plugin = ["--cmd", f"set runtimepath^={REPO}"] if installed else []
        command = ["nvim", "--embed", "-u", "NORC", "-i", "NONE", "-n", *plugin, *arguments]
        with contextlib.chdir(project.root):
            self.api = pynvim.attach("child", argv=["env", "-i", *environment, *command])
        self.api.ui_attach(*size, ext_linegrid=True)
        self.pid = self.lua("return vim.uv.os_getpid()")
        if installed:
            self.use_server(str(binary()), "lsp")

    def close(self):
        """Quits, and fails if anything raised an error on the way."""
        if not self.api:
            return
        try:
            messages = self.messages()
        finally:
            self.api.input("<C-\\><C-n>")
            with contextlib.suppress(EOFError):
                self.api.quit()
            self.api.close()
            self.api = None
        assert "stack traceback" not in messages and "E5108" not in messages, messages

    def use_server(self, *cmd):
        self.lua("vim.g.margent = { cmd = ... }", list(cmd))

    def lua(self, code, *arguments):
        # Any other request would hang at a prompt. A key that waits for a longer map also blocks, briefly.
        wait_for(lambda: not self.api.api.get_mode()["blocking"], 5, "Neovim to leave a prompt")
        return self.api.exec_lua(code, *arguments)

    def eval(self, expression):
        return self.lua("return vim.fn.eval(...)", expression)

    def command(self, command):
        self.lua("vim.cmd(...)", command)

    def keys(self, keys):
        self.api.input(keys)

    def messages(self):
        return self.eval("execute('messages')")

    def lines(self, name):
        """The lines of the buffer whose name starts or ends like this, if there is one."""
        return self.lua(BUFFER + "local buf = find(...) return buf and vim.fn.getbufline(buf, 1, '$')", name)

    def option(self, name, option):
        return self.lua(BUFFER + "local name, option = ... return vim.bo[find(name)][option]", name, option)

    @property
    def transcript(self):
        return "\n".join(self.lines("margent-chat://") or [])

    @property
    def input(self):
        return "\n".join(self.lines("margent-input://"))

    @property
    def screen(self):
        return self.lua("""
            vim.cmd.redraw()
            local rows = {}
            for row = 1, vim.o.lines do
              rows[row] = ""
              for column = 1, vim.o.columns do
                rows[row] = rows[row] .. vim.fn.screenstring(row, column)
              end
            end
            return table.concat(rows, "\\n")
        """)

    @property
    def layout(self):
        """The tab pages, the windows of this one with their sizes and buffers, and the current window."""
        return self.eval(
            "[tabpagenr('$'), winlayout(), winrestcmd(), tabpagebuflist(), win_getid(), getcurpos()]"
        )

    def until(self, condition, what=None):
        try:
            return wait_for(condition, 10, what)
        except AssertionError as error:
            rows = "\n".join(row for row in self.screen.splitlines() if row.strip("~│ "))
            raise AssertionError(f"{error}\n{rows}\n{self.messages()}") from None

    def shows(self, text):
        self.until(lambda: text in self.screen, f"{text!r} on the screen")

    def says(self, text, times=1):
        self.until(lambda: self.transcript.count(text) >= times, f"{text!r} in the transcript")

    def ask(self, text="Go."):
        self.command(f"Margent ask {text}")

    def finishes(self, text="Done.", times=1):
        """Waits for the model's last words, and for the turn to end."""
        self.says(text, times)
        self.shows("<CR> send")

    def review(self):
        self.says("[f] ")
        self.command("Margent review")

    def answer(self, key):
        self.says("[f] ")
        self.command("Margent review")
        self.keys(key)

    def go_to(self, text):
        """Puts the cursor on this text in the transcript."""
        self.command("call win_gotoid(bufwinid('margent-chat://'))")
        assert self.lua("return vim.fn.search('\\\\V' .. ..., 'cw')", text), self.transcript

    def choose(self, text):
        """Makes the next picker choose the entry that holds this text."""
        self.lua(
            """
            local text = ...
            vim.ui.select = function(items, options, done)
              vim.g.offered = vim.tbl_map(options.format_item, items)
              done(vim.iter(items):find(function(item)
                return options.format_item(item):find(text, 1, true)
              end))
            end
            """,
            text,
        )

    def servers(self):
        found = subprocess.run(["pgrep", "-P", str(self.pid), "margent"], capture_output=True, text=True)
        return [int(pid) for pid in found.stdout.split()]

    def signal_server(self, number=signal.SIGKILL):
        (pid,) = self.until(self.servers, "a server")
        os.kill(pid, number)
        return pid
