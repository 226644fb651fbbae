"""The scripted MCP server over Streamable HTTP on loopback, with just enough OAuth to log in."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit

from .scripted_mcp import NEW, Server, error


class HttpServer(ThreadingHTTPServer):
    """`posts` holds the headers and message of each request. Clear `sessions` to act as if restarted."""

    def __init__(self, token=None, **settings):
        super().__init__(("127.0.0.1", 0), Handler)
        self.mcp, self.token = Server(**settings), token
        self.posts, self.sessions, self.ran = [], set(), []
        self.drop_calls = False  # hang up after running a call
        self.verdict, self.lifetime, self.grants = {"code": "granted"}, 3600, []
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def grant(self, kind):
        """Issues a token, which replaces the last."""
        self.grants.append(kind)
        self.token = f"access-{uuid.uuid4().hex}"
        tokens = {"access_token": self.token, "refresh_token": uuid.uuid4().hex}
        return tokens | {"token_type": "Bearer", "expires_in": self.lifetime}

    def headers_of(self, method):
        return [headers for headers, message in self.posts if message.get("method") == method][-1]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/register":
            return self.respond(201, json.loads(body) | {"client_id": "margent"})
        if self.path == "/token":
            return self.respond(200, server.grant(parse_qs(body.decode())["grant_type"][0]))
        message = json.loads(body)
        server.posts.append((self.headers, message))
        method, session = message.get("method"), self.headers["Mcp-Session-Id"]
        if server.token and self.headers["Authorization"] != f"Bearer {server.token}":
            return self.respond(401, **{"WWW-Authenticate": "Bearer"})
        if server.mcp.era != NEW:
            if method == "initialize":
                server.sessions.add(session := uuid.uuid4().hex)
                return self.respond(200, server.mcp.answer(message), **{"Mcp-Session-Id": session})
            if session not in server.sessions:
                refusal = {"jsonrpc": "2.0", "id": None} | error(-32000, "no valid session")
                return self.respond(404 if session else 400, refusal)
        reply = server.mcp.answer(message)
        if method == "tools/call":
            server.ran.append(message["params"])
            if server.drop_calls:
                return None
        return self.respond(200 if reply else 202, reply)

    def do_GET(self):
        origin, url = self.server.origin, urlsplit(self.path)
        match url.path:
            case "/.well-known/oauth-protected-resource/mcp":
                self.respond(200, {"resource": self.server.url, "authorization_servers": [origin]})
            case "/.well-known/oauth-authorization-server":
                paths = {"authorization": "authorize", "token": "token", "registration": "register"}
                metadata = {f"{name}_endpoint": f"{origin}/{path}" for name, path in paths.items()}
                metadata |= {
                    "response_types_supported": ["code"],
                    "code_challenge_methods_supported": ["S256"],
                }
                self.respond(200, metadata | {"issuer": origin})
            case "/authorize":
                query = dict(parse_qsl(url.query))
                verdict = urlencode({"state": query["state"]} | self.server.verdict)
                self.respond(302, Location=f"{query['redirect_uri']}?{verdict}")
            case path:
                self.respond(405 if path == "/mcp" else 404)

    do_DELETE = do_GET

    def respond(self, status, message=None, **headers):
        body = json.dumps(message).encode() if message else b""
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | headers
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
