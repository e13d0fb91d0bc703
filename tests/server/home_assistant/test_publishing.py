"""The files that Home Assistant, HACS and the Supervisor read, once the repository's addresses are in them."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import yaml
from PIL import Image

ROOT = Path(__file__).parents[3]
URL = "https://example.org/Owner/roomprint"


def test_the_addresses_are_written_once_and_the_versions_agree(tmp_path):
    shutil.copytree(ROOT / "custom_components", tmp_path / "custom_components")
    for name in "config.yaml", "repository.yaml":
        shutil.copy(ROOT / name, tmp_path)
    for _ in range(2):
        subprocess.run([sys.executable, ROOT / "deploy/addresses.py", URL, "example.org"], cwd=tmp_path, check=True)

    integration = tmp_path / "custom_components/roomprint"
    manifest = json.loads((integration / "manifest.json").read_text())
    assert list(manifest) == ["domain", "name", *sorted(manifest.keys() - {"domain", "name"})]
    assert manifest["documentation"].startswith(URL) and manifest["issue_tracker"] == f"{URL}/issues"
    assert manifest["codeowners"] == ["@Owner"]
    sizes = {icon.name: Image.open(icon).size for icon in (integration / "brand").iterdir()}
    assert sizes == {"icon.png": (256, 256), "icon@2x.png": (512, 512)}

    text = (tmp_path / "config.yaml").read_text()
    add_on = yaml.safe_load(text)
    assert add_on["image"] == "example.org/owner/roomprint-{arch}" and text.count("\nimage:") == 1
    assert add_on["version"] == manifest["version"] == version("roomprint")
