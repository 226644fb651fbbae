"""One of the user's settings files, edited as the settings page does."""

import json

FILES = {"config": "config.yaml", "mcp": "mcp.json"}


def as_javascript(value):
    """JavaScript has one kind of number, so 3.0 comes back from a page as 3."""
    return json.loads(json.dumps(value), parse_float=lambda n: int(f) if (f := float(n)).is_integer() else f)


class Settings:
    def __init__(self, client, project, file):
        self.client, self.project, self.file = client, project, file
        self.path = project.agent_home / FILES[file]

    @property
    def text(self):
        return self.path.read_bytes().decode()

    def load(self, content=None):
        """Reads the file, once it holds `content` if that is given."""
        if content is not None:
            self.project.write(self.path, json.dumps(content) if isinstance(content, dict) else content)
        self.stored = self.client.request("agent/readSettings", file=self.file)
        self.value = as_javascript(self.stored.get("value"))
        return self.value

    def save(self):
        """Sends `value` back, with what the test did to it."""
        self.stored = self.client.request(
            "agent/writeSettings", file=self.file, revision=self.stored["revision"], value=self.value
        )
        self.value = as_javascript(self.stored["value"])
        return self.value

    @property
    def heard(self):
        """All that the server has sent."""
        return json.dumps(self.client.received)
