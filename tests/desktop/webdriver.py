"""As much of the W3C WebDriver protocol as the tests need."""

import json
import urllib.error
import urllib.request

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class DriverError(Exception):
    pass


class WebDriver:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/session"
        session = self.post("", capabilities={"alwaysMatch": {"browserName": "wry"}})
        self.url += f"/{session['sessionId']}"

    def post(self, path, **body):
        try:
            with DIRECT.open(self.url + path, json.dumps(body).encode(), timeout=30) as response:
                return json.load(response)["value"]
        except urllib.error.HTTPError as error:
            raise DriverError(error.read().decode()) from None

    def run(self, script, *arguments):
        """Runs a function's body in the current frame, and gives what it returns."""
        return self.post("/execute/sync", script=script, args=arguments)

    def enter(self, frame):
        """Goes into a frame's element, or with None to the top."""
        self.post("/frame", id=frame)
