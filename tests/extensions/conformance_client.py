"""The client that MCP's conformance suite runs: the real binary, a scripted model and a user who logs in.

The suite gives the server's URL as the argument, and any credentials in MCP_CONFORMANCE_CONTEXT.
"""

import json
import os
import sys
import tempfile

from extensions.helpers import log_in
from support import Model, Project, call

LOGINS = 3
# The client id that the suite expects. It is only a name: nothing fetches it.
CLIENT_DOCUMENT = "https://conformance-test.local/client-metadata.json"


def call_every_tool(request):
    names = [name for name in request.tools if name.startswith("mcp__")]
    return [
        call(name, **({"a": 2, "b": 3} if "add_numbers" in name else {})) for name in names
    ] or "No tools."


def main(url):
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    entry = {"url": url, "oauth": {"clientMetadataUrl": CLIENT_DOCUMENT}}
    if "client_id" in context:
        entry["oauth"] = {"clientId": context["client_id"], "clientSecret": context["client_secret"]}
    with tempfile.TemporaryDirectory() as folder, Model() as model, Project(folder, model) as project:
        project.mode("off")
        # The suite is plain HTTP on loopback. Anything else ends at the scripted model, which refuses it.
        project.env["HTTPS_PROXY"] = model.origin
        project.write(project.agent_home / "mcp.json", json.dumps({"mcpServers": {"suite": entry}}))
        for _ in range(LOGINS):
            model.script(call_every_tool)
            turn = project.turn()
            heard = "\n".join([turn.said, *(result["output"] for result in turn.results)])
            print(heard)
            if "margent mcp login suite" not in heard:
                return int(bool(turn.notices) or any(result["isError"] for result in turn.results))
            login = log_in(project, "suite")
            print(login.output)
            if login.code:
                break
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
