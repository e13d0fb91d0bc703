"""scanner/pyproject.toml, built and run with its own dependencies alone."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def needed(requirements):
    """The installed packages that these need, with all that they need in turn."""
    found = {}
    for requirement in map(Requirement, requirements or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            package = distribution(requirement.name)
            found |= {package.name: package} | needed(package.requires)
    return found


@pytest.fixture
def packages(tmp_path, pytestconfig):
    """The wheel and its dependencies, alone in a folder."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=pytestconfig.rootpath / "scanner", check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), folder := tmp_path / "packages", "zip")
    (light,) = distributions(path=[str(folder)])
    for package in needed(light.requires).values():
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            source = Path(package.locate_file(top))
            (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / top)
    return folder


def test_the_light_install_is_small_and_sends_scans(tools, packages, cli):
    assert sum(file.stat().st_size for file in packages.rglob("*")) < 30e6
    assert not list(packages.rglob("*.so"))

    received = []

    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            received.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(b'{"stored": 1, "repeated": 0}')

    def roomprint(*arguments):
        settings = os.environ | {"ROOMPRINT_KEY": "key", "no_proxy": "127.0.0.1", "PYTHONPATH": str(packages)}
        return subprocess.run(
            [sys.executable, "-S", "-m", "roomprint.scanner.light", *arguments],
            capture_output=True,
            text=True,
            env=settings,
        )

    tools.nmcli({"aa:bb:cc:00:00:01": -52})
    with HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        sent = roomprint("scan", "--send", f"http://127.0.0.1:{server.server_port}", "-n", "1", "--room", "den")
        server.shutdown()
    assert sent.returncode == 0, sent.stderr
    assert [(scan["room"], scan["wifi"]) for scan in received] == [("den", {"aa:bb:cc:00:00:01": -52})]
    assert "aa:bb:cc:00:00:01,-52" in roomprint("scan").stdout
    assert roomprint("--version").stdout.startswith("roomprint 0.")
    assert "Error: lost.key: No such file" in roomprint("scan", "--send", "x", "--key-file", "lost.key").stderr
    assert "full roomprint" in roomprint("where").stderr
    assert "scanner[bluetooth]" in roomprint("scan", "--radio", "bluetooth").stderr
    light, full = (
        set(re.findall(r"--[a-z-]+", text)) for text in (roomprint("scan", "-h").stdout, cli("scan", "-h").out)
    )
    assert light == full
