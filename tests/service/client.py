"""`margent serve` in a scratch project, with clients for its two interfaces. The benchmark uses them too."""

import contextlib
import gzip
import http.client
import json
import re
import socket
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from support import Session, Turn
from support.rpc import TIMEOUT, Connection

MIB = 1 << 20
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def stand_in_pages(project):
    """Flags that serve two tiny pages, so that these tests need no Node."""
    for name in ("chat", "settings"):
        project.write(project.outside / f"pages/{name}.html.gz", gzip.compress(f"<p>{name}".encode()))
    return "--pages", str(project.outside / "pages")


@dataclass
class Answer:
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.json["error"]


class Service:
    def __init__(self, project, *flags, port=0, **options):
        self.log, self.opened = project.home / f"serve-{len(project.processes)}.log", contextlib.ExitStack()
        flags += () if port is None else ("--port", str(port))
        with self.log.open("wb") as stderr:
            self.process = project.spawn("serve", *flags, stderr=stderr, **options)
        line = self.process.stdout.readline().decode()
        ready = re.fullmatch(r"AGENT_LISTENING port=(\d+) token=(\S+)\n", line)
        assert ready, line + self.log.read_text()
        self.port, self.token = int(ready[1]), ready[2]

    def close(self):
        self.process.kill()
        self.process.wait()
        self.opened.close()

    def memory(self, field="VmRSS"):
        """In MiB, on Linux. `VmHWM` is the peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024

    def connect(self, narrow=False):
        """A TCP connection. A `narrow` one lets the kernel hold little for a reader that has stalled."""
        connection = self.opened.enter_context(socket.socket())
        connection.settimeout(TIMEOUT)
        if narrow:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        connection.connect(("127.0.0.1", self.port))
        return connection

    def send(self, method, path, body=None, headers=None, narrow=False):
        """Gives the response with its body unread. A header that is None is left out."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.sock = self.connect(narrow)
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, body, {name: v for name, v in headers.items() if v is not None})
        response = self.opened.enter_context(connection.getresponse())
        connection.sock and connection.sock.close()  # it lasts as long as the response
        return response

    def http(self, *request, **options):
        with self.send(*request, **options) as response:
            return Answer(response.status, response.headers, response.read())

    def get(self, path):
        answer = self.http("GET", path)
        assert answer.status == 200, answer
        return answer.json

    def stream(self, message="Go.", narrow=False, **fields):
        return Stream(self.send("POST", "/agent", {"message": message, **fields}, narrow=narrow))

    def confirm(self, question, decision, **fields):
        return self.http("POST", f"/confirm/{question['id']}", {"decision": decision, **fields})

    def websocket(self, narrow=False, **options):
        """A bare WebSocket, which stops reading once a few messages wait for `recv`."""
        url = f"ws://127.0.0.1:{self.port}/ws?token={self.token}"
        options = {"max_size": None, "ping_interval": None, "close_timeout": 0} | options
        return self.opened.enter_context(connect(url, sock=self.connect(narrow), **options))

    def client(self, subscribe=True):
        client = Client(self.websocket(), self.log)
        client.subscription = client.request("agent/subscribe") if subscribe else None
        return client


class Stream:
    """The answer to `POST /agent`. It reads only when asked to."""

    def __init__(self, response):
        assert response.status == 200, response.read()
        self.response, self.id, self.events = response, response.headers["X-Session-Id"], Turn()

    def __iter__(self):
        for line in self.response:
            if line.startswith(b"data: "):
                self.events.append(json.loads(line.removeprefix(b"data: ")))
                yield self.events[-1]

    def until(self, type):
        found = next((event["data"] for event in self if event["type"] == type), None)
        assert found is not None, f"the stream ended without {type}: {self.events[-5:]}"
        return found

    def question(self):
        return self.until("confirm_request")

    def finish(self):
        list(self)
        return self.events


class Client(Connection):
    """JSON-RPC over a WebSocket. It can stand in for the editor of a `Session`."""

    def __init__(self, websocket, log):
        self.websocket, self.by_session = websocket, defaultdict(Turn)
        super().__init__(None, log)

    def read(self):
        with contextlib.suppress(ConnectionClosed):
            for message in self.websocket:
                self.inbox.put(json.loads(message))
        self.inbox.put(None)

    def send_frame(self, body):
        self.websocket.send(body, text=True)

    def handle(self, method, params):
        self.by_session[params["result"]["sessionId"]].append(params["result"])

    def session(self):
        return Session(self, self.request("agent/newSession"))

    def resume(self, id):
        return Session(self, self.request("agent/resumeSession", sessionId=id))

    def drop(self):
        """Goes away without a goodbye, as when a laptop's lid closes."""
        self.websocket.socket.shutdown(socket.SHUT_RDWR)
        self.wait(lambda: self.ended, "the connection's end")


def in_order(events):
    """Whether a run of one session's live events has no gap, repeat or swap."""
    numbers = [event["seq"] for event in events]
    return numbers == list(range(numbers[0], numbers[0] + len(numbers)))
