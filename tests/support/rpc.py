"""JSON-RPC in LSP framing with a child process."""

import contextlib
import itertools
import json
import queue
import subprocess
import threading

TIMEOUT = 20
UNANSWERED = object()


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.message = error["code"], error["message"]


class Connection:
    """Keeps all that arrives in `received`, and hands the server's own messages to `handle`, in order.

    `handle` gives a request's result, an `RpcError` to fail it, or `UNANSWERED` to leave it hanging.
    """

    def __init__(self, process, log):
        self.process, self.log = process, log
        self.received, self.responses, self.ended = [], {}, False
        self.changed, self.writing = threading.Condition(), threading.Lock()
        self.ids, self.inbox = itertools.count(1), queue.SimpleQueue()
        threading.Thread(target=self.read, daemon=True).start()
        threading.Thread(target=self.serve, daemon=True).start()

    def handle(self, method, params):
        raise NotImplementedError

    def read(self):
        with self.process.stdout as stream:
            while header := stream.readline():
                if header.lower().startswith(b"content-length:"):
                    length = int(header.partition(b":")[2])
                elif header == b"\r\n" and len(body := stream.read(length)) == length:
                    self.inbox.put(json.loads(body))
        self.inbox.put(None)

    def serve(self):
        for message in iter(self.inbox.get, None):
            if "method" in message:
                result = self.handle(message["method"], message.get("params"))
                if isinstance(result, RpcError):
                    self.send(
                        {"id": message["id"], "error": {"code": result.code, "message": result.message}}
                    )
                elif "id" in message and result is not UNANSWERED:
                    self.send({"id": message["id"], "result": result})
            with self.changed:
                self.received.append(message)
                if "method" not in message:
                    self.responses[message.get("id")] = message
                if self.inbox.empty():
                    self.changed.notify_all()
        with self.changed:
            self.ended = True
            self.changed.notify_all()

    def wait(self, condition, what, timeout=TIMEOUT):
        with self.changed:
            self.changed.wait_for(lambda: condition() or self.ended, timeout)
            if value := condition():
                return value
        latest = "\n".join(json.dumps(message)[:400] for message in self.received[-12:])
        why = "the server ended" if self.ended else f"{timeout} s passed"
        raise AssertionError(
            f"{why} before {what}. Latest messages:\n{latest}\n{self.log.read_text()[-2000:]}"
        )

    def send_bytes(self, data):
        with self.writing, contextlib.suppress(OSError, ValueError):  # `wait` reports a dead server
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def send_frame(self, body):
        self.send_bytes(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def send(self, message):
        self.send_frame(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def notify(self, method, **params):
        self.send({"method": method, "params": params})

    def request(self, method, raw=None, /, **params):
        id = next(self.ids)
        self.send({"id": id, "method": method} | ({} if raw is ... else {"params": raw or params}))
        response = self.wait(lambda: self.responses.get(id), f"the response to {method}")
        if "error" in response:
            raise RpcError(response["error"])
        return response["result"]

    def kill(self):
        """`kill -9`; returns once all that the server had sent has been read."""
        self.process.kill()
        self.process.wait()
        self.wait(lambda: self.ended, "the end of its output")

    def close(self):
        """Goes away as an editor does, by closing the pipe, and gives the server's exit code."""
        with self.writing, contextlib.suppress(OSError):
            self.process.stdin.close()
        try:
            return self.process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise
