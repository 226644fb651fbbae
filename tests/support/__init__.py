"""What the end-to-end tests and the benchmarks share. Nothing here needs pytest.

with Model() as model, Project(folder, model) as project:
    project.write("a.txt", "one\\n")
    model.script(call("read_file", path="a.txt"), "It says one.")
    assert "It says one." in project.run("What is in a.txt?").stdout
    assert "one" in model.last.result
"""

from .editor import Editor, RpcError, Session, Turn
from .language import failure
from .model import WIRES, Model
from .project import REPO, Project, Run, binary, wait_for
from .redis import redis_server
from .replies import Hold, Raw, call, http_error, pause, sse, stop, text, think, usage
from .requests import Request
from .rpc import UNANSWERED

__all__ = [
    "REPO",
    "UNANSWERED",
    "WIRES",
    "Editor",
    "Hold",
    "Model",
    "Project",
    "Raw",
    "Request",
    "RpcError",
    "Run",
    "Session",
    "Turn",
    "binary",
    "call",
    "failure",
    "http_error",
    "pause",
    "redis_server",
    "sse",
    "stop",
    "text",
    "think",
    "usage",
    "wait_for",
]
