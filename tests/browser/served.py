"""`margent serve` in a scratch project, and a link to it that a test can cut."""

import contextlib
import os
import re
import socket
import socketserver
import threading

from playwright.sync_api import expect


def pages():
    """The pages are those built into the binary, or those in the folder that MARGENT_PAGES names."""
    folder = os.environ.get("MARGENT_PAGES")
    return ["--pages", os.path.abspath(folder)] if folder else []


class Served:
    def __init__(self, project, port=0):
        self.process = project.spawn("serve", "--port", str(port), *pages())
        line = self.process.stdout.readline().decode()
        ready = re.fullmatch(r"AGENT_LISTENING port=(\d+) token=(\S+)\n", line)
        assert ready, line or self.process.stderr.read()
        self.port, self.token = int(ready[1]), ready[2]
        self.origin = f"http://127.0.0.1:{self.port}"

    def link(self, path="/"):
        return f"{self.origin}{path}?token={self.token}"

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Relay(socketserver.ThreadingTCPServer):
    """A SOCKS proxy that leads only to one loopback port, so the page keeps its real origin."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), Relayed)
        self.port, self.up, self.sockets = port, True, []
        self.url = f"socks5://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def cut(self):
        self.up = False
        while self.sockets:
            with contextlib.suppress(OSError):
                self.sockets.pop().shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.up = True

    def server_close(self):
        self.cut()
        self.shutdown()
        super().server_close()


class Relayed(socketserver.BaseRequestHandler):
    def handle(self):
        browser, relay = self.request, self.server
        relay.sockets.append(browser)
        with contextlib.suppress(OSError):
            browser.recv(256)
            browser.sendall(b"\x05\x00")
            if int.from_bytes(browser.recv(512)[-2:]) != relay.port or not relay.up:
                return
            with socket.create_connection(("127.0.0.1", relay.port)) as server:
                browser.sendall(b"\x05\x00\x00\x01" + bytes(6))
                threading.Thread(target=pump, args=(server, browser), daemon=True).start()
                pump(browser, server)


def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class Chat:
    """The chat page in one tab."""

    def __init__(self, page, link):
        self.page = page
        self.input = page.get_by_role("textbox", name="Message Margent")
        self.transcript = page.get_by_role("log")
        self.replies = page.locator(".reply")
        self.cards = page.locator(".question")
        self.hunks = page.locator(".hunk")
        self.banner = page.locator(".banner")
        page.goto(link)
        expect(page).to_have_url(re.compile("session="))

    def send(self, text):
        self.input.fill(text)
        self.input.press("Enter")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def finished(self, *replies):
        expect(self.replies).to_have_text(list(replies))
        expect(self.button("Stop")).to_be_hidden()
