"""One configuration in the styles that people write, and the edits that the settings page makes to it."""

import json

COMMENTED = """\
# My settings
models:  # best first
  # for work
  - name: work  # short
    provider: anthropic
    # the bill
    price: {input: 3.0, output: 15.00}  # per million

  # for trains
  - name: local
    provider: ollama  # no key
  # - name: retired

# Careful here
permissions:
  mode: ask  # for now
  bash:
    allow:
      - cargo test  # safe
      # and quick
      - 'ls'
max_rounds: 10  # enough
# The end
"""
BARE = """\
models:
- name: work
  provider: anthropic
- name: local
  provider: ollama
permissions:
  mode: ask
  bash:
    allow:
    - cargo test
    - ls
max_rounds: 10
"""
FLOW = """\
models: [{name: work, provider: anthropic}, {name: local, provider: ollama}]  # two
permissions: {mode: ask, bash: {allow: [cargo test, "ls"]}}  # careful
max_rounds: 10
"""
WIDE = """\
models:
    -   name: "work"
        provider: "anthropic"
    -   name: "local"
        provider: "ollama"
permissions:
    mode: "ask"
    bash:
        allow: [
            "cargo test",  # safe
            "ls",
        ]
max_rounds: 10
"""
VALUE = {
    "models": [{"name": "work", "provider": "anthropic"}, {"name": "local", "provider": "ollama"}],
    "permissions": {"mode": "ask", "bash": {"allow": ["cargo test", "ls"]}},
    "max_rounds": 10,
}
STYLES = {
    "commented": COMMENTED,
    "bare": BARE,
    "flow": FLOW,
    "wide": WIDE,
    "json": json.dumps(VALUE, indent=2),
    "one-line json": json.dumps(VALUE),
    "markers": f"# yaml-language-server: $schema=config.schema.json\n---\n{BARE}...\n",
    "no last newline": BARE.rstrip(),
    "trailing spaces": BARE.replace("\n", "  \n") + "\n\n",
}
NEW = {
    "name": "new",
    "provider": "openai",
    "model": "qwen3:8b",
    "headers": {},
    "price": {"input": 0.5, "output": 2},
}
EDITS = {
    "set": lambda v: v["permissions"].update(mode="off"),
    "add a key": lambda v: v.update(audit=False),
    "add a section": lambda v: v.update(plugins={"disabled": ["a", "b"], "only": ["c"]}),
    "remove a key": lambda v: v.pop("max_rounds"),
    "remove a section": lambda v: v.pop("permissions"),
    "add a field": lambda v: v["models"][0].update(effort="high"),
    "add a model": lambda v: v["models"].append(NEW),
    "add a first model": lambda v: v["models"].insert(0, NEW),
    "rename a model": lambda v: v["models"][0].update(name="job"),
    "swap the models": lambda v: v["models"].reverse(),
    "remove the first model": lambda v: v["models"].pop(0),
    "remove the last model": lambda v: v["models"].pop(),
    "remove every model": lambda v: v["models"].clear(),
    "add a rule": lambda v: v["permissions"]["bash"]["allow"].append("git log --format='%h, %s' *"),
    "change a rule": lambda v: v["permissions"]["bash"]["allow"].__setitem__(0, "cargo check"),
    "remove a rule": lambda v: v["permissions"]["bash"]["allow"].pop(),
    "add a list": lambda v: v["permissions"]["bash"].update(deny=["rm -rf *", "* --force"]),
}
# The comments that may go with what an edit removes.
ABOUT = {
    "remove a key": {"# enough"},
    "remove a section": {"# Careful here", "# careful", "# for now", "# safe", "# and quick"},
    "remove the first model": {"# for work", "# short", "# the bill", "# per million"},
    "remove the last model": {"# for trains", "# no key"},
    "remove a rule": {"# and quick"},
}
ABOUT["remove every model"] = {"# - name: retired"}.union(
    ABOUT["remove the first model"], ABOUT["remove the last model"]
)
