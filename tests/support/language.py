"""Stands in for the language servers that an editor runs, behind `agent/diagnostics` and `agent/navigate`.

Its language lives in `.x` files. A line `error: WORDS` or `warning: WORDS` is one, and so is
`use NAME` when no file has `def NAME`.
"""

import re
from collections import Counter, deque

from .rpc import RpcError


def failure(message):
    return RpcError({"code": -32603, "message": message})


class Language:
    """`answers` scripts navigation: each is a result, an `RpcError` or `UNANSWERED`.

    `lag` is how many polls pass before a change is reported on. `trouble`, if set, replaces every
    answer about diagnostics.
    """

    def __init__(self, editor):
        self.editor, self.polls, self.navigations, self.answers = editor, [], [], deque()
        self.lag, self.trouble, self.encoding = 0, None, None
        self.texts, self.reports, self.behind = {}, Counter(), 0

    def current_texts(self):
        files = self.editor.project.root.rglob("*.x")
        texts = {path.as_uri(): path.read_text() for path in files if path.is_file()}
        return texts | {uri: open.text for uri, open in self.editor.buffers.items() if uri.endswith(".x")}

    def check(self):
        """Reports on every file as it is now."""
        self.texts, self.behind = self.current_texts(), 0
        self.reports.update(self.texts.keys())

    def diagnostics(self, uris):
        self.polls.append(uris)
        if self.trouble:
            return self.trouble
        texts = self.current_texts()
        if texts != self.texts:
            self.behind += 1
            if self.behind > self.lag:
                self.check()
        served = [{"uri": uri, "reports": self.reports[uri]} for uri in uris if uri in texts]
        return {"served": served, "diagnostics": list(self.problems())}

    def problems(self):
        defined = re.findall(r"def (\w+)", "\n".join(self.texts.values()))
        for uri, text in self.texts.items():
            for line, row in enumerate(text.splitlines()):
                place = {"uri": uri, "line": line, "source": "xls"}
                if said := re.match(r"(error|warning): (.*)", row):
                    yield place | {"level": said[1], "message": f"<{said[2]}>"}
                elif (used := re.match(r"use (\w+)", row)) and used[1] not in defined:
                    yield place | {"level": "error", "message": f"<{used[1]} is undefined>"}

    def navigate(self, params):
        self.navigations.append(params)
        answer = self.answers.popleft() if self.answers else failure("no language server serves this file")
        if not isinstance(answer, dict | list | None):
            return answer
        fields = {"result": answer, "encoding": self.encoding}
        return {name: value for name, value in fields.items() if value is not None}
