"""Glewlwyd as the OpenID Connect provider, and nginx as a reverse proxy, both on loopback."""

import json
import secrets
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import pytest
from joserfc.jwk import RSAKey

SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
MODULES = Path("/usr/lib/glewlwyd")
PASSWORD = "simulated"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def listening(command, port, wait_for):
    def answers():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            wait_for(answers)
            yield
        finally:
            process.terminate()


class Glewlwyd:
    def __init__(self, url, admin):
        self._url, self._admin = url, admin
        self.issuer = f"{url}/api/oidc"
        self._call("POST", "auth/", {"username": "admin", "password": "password"})  # as its schema has it
        users = self._call("GET", "mod/user/database").json()
        users["parameters"]["data-format"]["groups"] = {"multiple": True, "read": True, "write": True}
        self._call("PUT", "mod/user/database", users)
        self._call("PUT", "mod/user/database/reset")
        self._call("PUT", "scope/openid", {"password_required": True})
        key = RSAKey.generate_key(2048)
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key.as_pem(private=True).decode(),
            "cert": key.as_pem(private=False).decode(),
            "jwks-show": True,
            "access-token-duration": 3600,
            "auth-type-code-enabled": True,
            "pkce-allowed": True,
            "pkce-mandatory": True,
            "name-claim": "mandatory",
            "email-claim": "mandatory",
            "claims": [{"name": "groups", "user-property": "groups", "type": "string", "mandatory": True}],
        }
        self._call("POST", "mod/plugin/", {"module": "oidc", "name": "oidc", "parameters": parameters})

    def add_client(self, address):
        """What the sign-in file needs to know."""
        id, secret = secrets.token_hex(4), secrets.token_hex(16)
        client = {
            "client_id": id,
            "confidential": True,
            "client_secret": secret,
            "redirect_uri": [f"{address}/sign-in/callback"],
            "authorization_type": ["code"],
            "token_endpoint_auth_method": ["client_secret_basic"],
        }
        self._call("POST", "client/", client)
        return {"issuer": self.issuer, "client_id": id, "client_secret": secret, "address": address}

    def add_person(self, name, *groups):
        account = f"u{secrets.token_hex(4)}"
        person = {"name": name, "email": f"{account}@example.org", "groups": groups, "scope": ["openid"]}
        self._call("POST", "user/", person | {"username": account, "password": PASSWORD})
        return account

    def logging_in(self, account, asked):
        """The requests that its login page makes for a request for authorization."""
        yield "POST", f"{self._url}/api/auth/", {"username": account, "password": PASSWORD}
        yield "PUT", f"{self._url}/api/auth/grant/{httpx.URL(asked).params['client_id']}", {"scope": "openid"}

    def let_in(self, browser, account, asked):
        """Where it then sends the browser."""
        for method, url, body in self.logging_in(account, asked):
            browser.request(method, url, json=body).raise_for_status()
        return browser.get(f"{asked}&g_continue").headers["location"]

    def _call(self, method, path, body=None):
        reply = self._admin.request(method, f"{self._url}/api/{path}", json=body)
        assert reply.is_success, reply.text
        return reply


@pytest.fixture(scope="session")
def provider(program, tmp_path_factory, wait_for):
    command, folder, port = program("glewlwyd"), tmp_path_factory.mktemp("provider"), free_port()
    with closing(sqlite3.connect(folder / "db")) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {SCHEMA.read_text()}")
    url = f"http://127.0.0.1:{port}"
    settings = {
        "port": port,
        "bind_address": "127.0.0.1",
        "external_url": url,
        "api_prefix": "api",
        "login_url": "login.html",
        "static_files_path": f"{folder}/pages",
        "log_mode": "console",
        "log_level": "ERROR",
        "cookie_secure": 0,
        "user_module_path": f"{MODULES}/user",
        "client_module_path": f"{MODULES}/client",
        "user_auth_scheme_module_path": f"{MODULES}/scheme",
        "plugin_module_path": f"{MODULES}/plugin",
    }
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items()]
    lines.append(f'database = {{type = "sqlite3"; path = "{folder}/db"}}')
    lines.append('static_files_mime_types = ({extension = ".html"; mime_type = "text/html"})')
    (folder / "conf").write_text("\n".join(lines))
    (folder / "pages").mkdir()
    (folder / "pages" / "login.html").write_text("<p>The tests log in through the API.")
    with (
        listening([command, "-c", folder / "conf"], port, wait_for),
        httpx.Client(trust_env=False, timeout=60) as admin,
    ):
        yield Glewlwyd(url, admin)


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def proxy(program, tmp_path, port, wait_for):
    """Starts nginx on `port`, with the `location` that docs/server.md gives, in front of a server."""
    manual = (Path(__file__).parents[3] / "docs" / "server.md").read_text()
    location = manual.partition("```nginx")[2].partition("```")[0]
    folders = "".join(f"{use}_temp_path {tmp_path};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))

    def start(url):
        server = f"listen 127.0.0.1:{port}; {location.replace('http://127.0.0.1:8003', url)}"
        alone = f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
        (tmp_path / "nginx.conf").write_text(f"{alone} http {{ access_log off; {folders} server {{ {server} }} }}")
        command = [program("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]
        stack.enter_context(listening(command, port, wait_for))

    with ExitStack() as stack:
        yield start
