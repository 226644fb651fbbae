"""How to configure and drive each agent."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from mock_model import Api, Call, Json
from workloads import write


@dataclass(frozen=True)
class Agent:
    """How to drive one agent. $URL and $HOME are expanded in `env` and `files`."""

    name: str
    args: list[str]  # the prompt follows these
    read: Callable[[str], Call]
    grep: Callable[[str], Call]
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str | Json] = field(default_factory=dict)  # relative to the home
    api: Api = "chat"
    server: tuple[list[str], Json] | None = None  # arguments, `initialize` parameters

    @property
    def binary(self) -> str | None:
        found = shutil.which(os.environ.get(f"{self.name.upper()}_BIN", self.name))
        return found and os.path.abspath(found)


CODEX_CONFIG = """\
model = "mock"
model_provider = "mock"
model_context_window = 1000000
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
[features]
apps = false
plugins = false
remote_plugin = false
api_key_model_discovery = false
daemon_auto_start = false
daemon_updates = false
[model_providers.mock]
name = "mock"
base_url = "$URL"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""
ACP: Json = {"protocolVersion": 1, "clientCapabilities": {}}

AGENTS = [
    Agent(
        "margent",
        ["run"],
        read=lambda path: Call("read_file", {"path": path}),
        grep=lambda pattern: Call("grep", {"pattern": pattern}),
        env={
            "AGENT_PROVIDER": "openai",
            "AGENT_BASE_URL": "$URL",
            "AGENT_MODEL": "mock",
            "AGENT_API_KEY": "x",
            "AGENT_HOME": "$HOME",
            "AGENT_CONTEXT_TOKENS": "1000000",
        },
        server=(["lsp"], {"capabilities": {}}),
    ),
    Agent(
        "codex",
        ["exec"],
        api="responses",
        read=lambda path: Call("exec_command", {"cmd": f"cat {path}", "login": False}),
        grep=lambda pattern: Call("exec_command", {"cmd": f"rg -n '{pattern}' .", "login": False}),
        env={"MOCK_API_KEY": "x"},
        files={".codex/config.toml": CODEX_CONFIG},
        server=(["app-server"], {"clientInfo": {"name": "bench", "version": "1"}}),
    ),
    Agent(
        "opencode",
        ["run"],
        read=lambda path: Call("read", {"filePath": path}),
        grep=lambda pattern: Call("grep", {"pattern": pattern}),
        env={
            f"OPENCODE_DISABLE_{what}": "1"
            for what in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        },
        files={
            ".config/opencode/opencode.json": {
                "model": "mock/mock",
                "share": "disabled",
                "enabled_providers": ["mock"],
                "provider": {
                    "mock": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": "$URL", "apiKey": "x"},
                        "models": {"mock": {"limit": {"context": 1000000, "output": 100000}}},
                    }
                },
            },
            # With these two in place it does not try to download its plugin SDK.
            ".config/opencode/node_modules/.keep": "",
            ".config/opencode/package-lock.json": {
                "packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}
            },
        },
        server=(["acp"], ACP),
    ),
    Agent(
        "pi",
        ["--model", "mock/mock", "--tools", "read,bash,edit,write,grep", "--print"],
        read=lambda path: Call("read", {"path": path}),
        grep=lambda pattern: Call("grep", {"pattern": pattern}),
        env={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        files={
            ".pi/agent/models.json": {
                "providers": {
                    "mock": {
                        "baseUrl": "$URL",
                        "api": "openai-completions",
                        "apiKey": "x",
                        "models": [{"id": "mock", "contextWindow": 1000000}],
                    }
                }
            }
        },
    ),
    Agent(
        "cline",
        ["--act", "--auto-approve", "true", "--compaction", "off"],
        read=lambda path: Call("read_files", {"files": [{"path": path}]}),
        grep=lambda pattern: Call("search_codebase", {"queries": [pattern]}),
        env={
            "CLINE_NO_AUTO_UPDATE": "1",
            "CLINE_TELEMETRY_DISABLED": "1",
            "CLINE_SESSION_BACKEND_MODE": "local",
        },
        files={
            ".cline/data/settings/providers.json": {
                "version": 1,
                "lastUsedProvider": "openai-compatible",
                "providers": {
                    "openai-compatible": {
                        "updatedAt": "2025-01-01T00:00:00.000Z",
                        "tokenSource": "manual",
                        "settings": {
                            "provider": "openai-compatible",
                            "apiKey": "x",
                            "model": "mock",
                            "baseUrl": "$URL",
                            "contextWindow": 1000000,
                        },
                    }
                },
            }
        },
    ),
]


def configure(agent: Agent, home: Path, url: str) -> dict[str, str]:
    """Write the agent's configuration and return its entire environment."""

    def expand(value: str | Json) -> str:
        text = value if isinstance(value, str) else json.dumps(value)
        return text.replace("$URL", url).replace("$HOME", str(home))

    home.mkdir(parents=True)
    for name, content in agent.files.items():
        write(home / name, expand(content))
    return {"PATH": os.environ["PATH"], "HOME": str(home)} | {k: expand(v) for k, v in agent.env.items()}
