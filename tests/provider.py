"""A stand-in for a subscription's servers. Each refresh token works once, and each refresh revokes an access token."""

import base64
import hashlib
import http.client
import json
import secrets
import subprocess
import threading
import time
from urllib.parse import parse_qsl

from tests.sites import Handler, Site, certify

HOSTS = (
    "api.anthropic.com platform.claude.com auth.openai.com api.openai.com chatgpt.com oauth2.googleapis.com "
    "www.googleapis.com cloudcode-pa.googleapis.com api.groq.com a.example.test b.example.test "
    "github.com api.githubcopilot.com opencode.ai copilot-api.a.example.test"
).split()
CLAIMS = {
    "email": "me@example.test",
    "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account-1"},
}
SCOPE = "user:inference user:profile user:sessions:claude_code user:mcp_servers user:file_upload"
CANNED = {
    "/api/hello": {},
    "/login/device/code": {
        "verification_uri": "https://github.com",
        "user_code": "A",
        "device_code": "d",
        "interval": 0,
    },
    "/console/auth/device/code": {
        "device_code": "d",
        "user_code": "A",
        "verification_uri_complete": "/device",
        "expires_in": 600,
        "interval": 1,
    },
    "/.well-known/oauth-protected-resource/mcp": {
        "resource": "https://a.example.test/mcp",
        "authorization_servers": ["https://b.example.test"],
    },
    "/.well-known/oauth-authorization-server": {
        "issuer": "https://b.example.test",
        "authorization_endpoint": "https://b.example.test/authorize",
        "registration_endpoint": "https://b.example.test/register",
        "token_endpoint": "https://b.example.test/v2/grant",
        "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    },
    "/files/.well-known/oauth-protected-resource": {"authorization_servers": ["https://b.example.test"]},
    "/v1/oauth/hello": {},
    "/api/accounts/deviceauth/usercode": {"device_auth_id": "device", "user_code": "ABCD-EFGH", "interval": "1"},
    "/api/accounts/deviceauth/token": {"authorization_code": "code", "code_challenge": "c", "code_verifier": "v"},
}
FOR_MEMBERS = {
    "/backend-api/wham/accounts/check": {
        "accounts": [
            {
                "id": "account-1",
                "workspace_backend_origin": "https://chatgpt.com",
                "account_routing_override": "NO_CONSTRAINT",
            }
        ]
    },
    "/console/api/user": {"id": "user-1", "email": CLAIMS["email"]},
    "/console/api/orgs": [{"id": "org-1", "name": "Example Org"}],
    "/tokeninfo": {"expires_in": 3600, "scope": SCOPE},
    "/oauth2/v2/userinfo": {"email": CLAIMS["email"]},
    "/v1internal:loadCodeAssist": {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "project"},
    "/api/oauth/profile": {
        "account": {"uuid": "account-1", "email": CLAIMS["email"]},
        "organization": {"uuid": "organization-1", "organization_type": "claude_max"},
    },
    "/api/oauth/claude_cli/roles": {"organization_role": "admin"},
}


def jwt(lifetime):
    parts = [{"alg": "RS256"}, {**CLAIMS, "exp": int(time.time()) + lifetime, "jti": secrets.token_hex(4)}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, secrets.token_urlsafe(64)])


def keep(box, path, content):
    """Stores a shared file as release f446dce did."""
    name = f"{hashlib.sha256(path.encode()).hexdigest()[:16]}-{path.rpartition('/')[2]}"
    box.write({name: json.dumps(content)}, box.home / ".local/state/fumehood/kept")


class ProviderHandler(Handler):
    def answer(self, content, status=200):
        self.reply(json.dumps(content).encode(), status, Content_Type="application/json")

    def issue(self, body):
        provider = self.server
        is_form = "urlencoded" in self.headers["Content-Type"]
        fields = dict(parse_qsl(body.decode())) if is_form else json.loads(body)
        provider.grants.append(fields)
        if fields.get("requested_token"):
            return self.answer({"access_token": provider.new_key()})
        given = fields.get("refresh_token")
        if given and given not in provider.refresh_tokens:
            return self.answer({"error": "invalid_grant", "error_description": f"{given} is unknown"}, 400)
        if given:
            provider.keys.discard(provider.refresh_tokens.pop(given))
        tokens = provider.sign_in(self.headers["Host"])
        provider.may_answer.wait()
        self.answer({**tokens, "expires_in": 3600, "token_type": "Bearer", "scope": SCOPE})

    def ask_model(self, body):
        if self.headers["Content-Encoding"] == "zstd":
            self.server.saw_zstd = True
            body = subprocess.check_output(["zstd", "-d"], input=body)
        self.server.last_question = body
        is_wrapped = self.path.startswith("/v1internal:")
        model = http.client.HTTPConnection("127.0.0.1", self.server.model)
        model.request("POST", self.path, json.dumps(json.loads(body)["request"]) if is_wrapped else body)
        response = model.getresponse()
        data = response.read()
        if is_wrapped:
            start, brace, rest = data.strip().partition(b"{")
            data = start + b'{"response": ' + brace + rest + b"}\n\n"
        self.reply(data, response.status, Content_Type=response.headers["Content-Type"])

    def do_GET(self):
        body, path = self.body(), self.path.partition("?")[0]
        key = (self.headers["Authorization"] or self.headers["X-Api-Key"] or "none").split()[-1]
        self.server.requests.append((self.headers["Host"], path, key))
        if path == "/register":
            self.answer({**json.loads(body), "client_id": "client"}, 201)
        elif path == "/.well-known/oauth-authorization-server" and self.headers["Host"] != "b.example.test":
            self.answer({}, 404)
        elif path in CANNED:
            self.answer(CANNED[path])
        elif path.rstrip("/").endswith(("/token", "/access_token", "/grant")):
            self.issue(body)
        elif path.endswith("/revoke"):
            self.server.keys.discard(self.server.refresh_tokens.pop(json.loads(body)["token"], None))
            self.answer({})
        elif path == "/mcp" and key not in self.server.keys:
            metadata = "https://a.example.test/.well-known/oauth-protected-resource/mcp"
            self.reply(b"", 401, WWW_Authenticate=f'Bearer resource_metadata="{metadata}"')
        elif key not in self.server.keys:
            self.answer({"error": {"type": "authentication_error", "message": "bad token"}}, 401)
        elif path.endswith("/create_api_key"):
            self.answer({"raw_key": self.server.new_key()})
        elif path == "/whoami":
            self.answer({"key": key})
        elif path in FOR_MEMBERS:
            self.answer(FOR_MEMBERS[path])
        elif self.headers["Upgrade"]:
            self.answer({}, 426)
        elif self.command == "POST" and path.endswith(("/messages", "/responses", "Content", "/completions")):
            self.ask_model(body)
        else:
            self.answer({}, 404)

    do_POST = do_HEAD = do_GET


class Provider(Site):
    """The box's user routes the providers' hosts to it."""

    def __init__(self, box, model=None):
        super().__init__(certify(box, HOSTS))
        self.RequestHandlerClass, self.box, self.model = ProviderHandler, box, model
        self.keys, self.refresh_tokens, self.issued, self.grants = set(), {}, [], []
        self.saw_zstd, self.may_answer = False, threading.Event()
        self.may_answer.set()
        routes = {host: f"127.0.0.1:{self.server_port}" for host in HOSTS}
        network = {"hosts": routes, "allow": ["*.example.test", "api.groq.com", "github.com"]}
        box.write({"profile.yaml": json.dumps({"network": network})}, box.settings)

    def new_key(self):
        self.issued.append(f"sk-proj-{secrets.token_urlsafe(90)}")
        self.keys.add(self.issued[-1])
        return self.issued[-1]

    def sign_in(self, host, lifetime=864000):
        tail = secrets.token_urlsafe(70)
        if "openai" in host:
            tokens = {"access_token": jwt(lifetime), "refresh_token": f"rt_{tail}", "id_token": jwt(lifetime)}
        elif "google" in host:
            tokens = {"access_token": f"ya29.{tail[::-1]}", "refresh_token": f"1//0{tail}", "id_token": jwt(lifetime)}
        elif "github" in host:
            tokens = {"access_token": f"gho_{secrets.token_hex(18)}", "refresh_token": f"ghr_{secrets.token_hex(18)}"}
        elif "opaque" in host or "opencode" in host:
            tokens = {"access_token": secrets.token_hex(20), "refresh_token": secrets.token_hex(20)}
        else:
            tokens = {"access_token": f"sk-ant-oat01-{tail[::-1]}", "refresh_token": f"sk-ant-ort01-{tail}"}
        self.issued += tokens.values()
        self.keys.add(tokens["access_token"])
        self.refresh_tokens[tokens["refresh_token"]] = tokens["access_token"]
        return tokens

    def refreshes(self):
        return [fields for fields in self.grants if fields.get("grant_type") == "refresh_token"]

    def holders(self, *outputs):
        """The outputs, and the files of the user's home directory, that have a real token."""
        paths = [path for path in self.box.home.rglob("*") if path.is_file() and not path.is_symlink()]
        contents = {path.name: path.read_bytes() for path in paths} | {text: text.encode() for text in outputs}
        return [name for name, data in contents.items() if any(each[-30:].encode() in data for each in self.issued)]

    def close(self):
        self.may_answer.set()
        super().close()
