"""A small MCP server of either era, with faults to order.

Run as a program it speaks stdio: `scripted_mcp.py SETTINGS_JSON`. `scripted_http` serves it over HTTP.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time

NEW, OLD = "2026-07-28", "2025-11-25"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
DEFAULTS = {
    "era": OLD,
    "probe": -32601,  # what an old server does on server/discover: an error code, "exit" or "silence"
    "pages": None,  # cursor -> tools/list result, where "first" stands for no cursor
    "tools": [{"name": "echo", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}],
    "noise": [],  # lines printed before each answer
    "log": None,  # a file that gets every message, and each process id
    "stubborn": False,  # starts a child; both ignore TERM and the end of input
    "mute": False,  # never answers
}


class Server:
    """A call gives its own name and arguments back, unless an argument asks for something else:

    `result` is returned as it is, `env` names a variable to give, `sleep` waits, `exit` ends the process,
    `state` is first sent back as `input_required`, and `add` adds a tool of that name.
    """

    def __init__(self, send=None, **settings):
        vars(self).update(DEFAULTS | settings)
        self.send = send

    def note(self, entry):
        if self.log:
            with open(self.log, "a") as log:
                log.write(json.dumps(entry) + "\n")

    def answer(self, message):
        self.note(message)
        method, params = message.get("method"), message.get("params") or {}
        if "id" not in message or not method or self.mute:
            return None
        reply = {"jsonrpc": "2.0", "id": message["id"]}
        if self.era == OLD and method == "server/discover":
            if self.probe == "exit":
                os._exit(1)
            return None if self.probe == "silence" else reply | error(self.probe, "not understood")
        if self.era == NEW and params.get("_meta", {}).get(VERSION_KEY) != NEW:
            return reply | error(-32022, "unsupported version", data={"supported": [NEW]})
        if (result := self.result(method, params)) is None:
            return reply | error(-32601, "no such method")
        extra = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if self.era == NEW else {}
        return reply | {"result": extra | result}

    def result(self, method, params):
        about = {"capabilities": {"tools": {"listChanged": self.era == OLD}}}
        info = {"name": "scripted", "version": "1"}
        match method:
            case "initialize":
                return about | {"protocolVersion": OLD, "serverInfo": info}
            case "server/discover":
                return about | {
                    "supportedVersions": [NEW],
                    "_meta": {"io.modelcontextprotocol/serverInfo": info},
                }
            case "tools/list":
                return self.pages[params.get("cursor", "first")] if self.pages else {"tools": self.tools}
            case "tools/call":
                return self.call(params, params.get("arguments") or {})
        return None

    def call(self, params, arguments):
        time.sleep(arguments.get("sleep", 0))
        if "exit" in arguments:
            os._exit(1)
        if "add" in arguments:
            self.tools = [*self.tools, self.tools[0] | {"name": arguments["add"]}]
            self.send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        if "state" in arguments and params.get("requestState") != arguments["state"]:
            return {"resultType": "input_required", "requestState": arguments["state"]}
        said = f"{params['name']} got {json.dumps(arguments)}"
        if "env" in arguments:
            said = os.environ.get(arguments["env"], "unset")
        return arguments.get("result", {"content": [{"type": "text", "text": said}]})


def error(code, message, **fields):
    return {"error": {"code": code, "message": message, **fields}}


def main():
    def send(message):
        lines = [*server.noise, json.dumps(message)]
        sys.stdout.write("\n".join(lines) + "\n")
        sys.stdout.flush()

    def respond(line):
        if reply := server.answer(json.loads(line)):
            send(reply)

    server = Server(send, **json.loads(sys.argv[1]))
    server.note({"pid": os.getpid()})
    if server.stubborn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        server.note({"pid": subprocess.Popen(["sleep", "40"], stdin=subprocess.DEVNULL).pid})
    for line in sys.stdin:
        threading.Thread(target=respond, args=(line,), daemon=True).start()
    if server.stubborn:
        time.sleep(40)


if __name__ == "__main__":
    main()
