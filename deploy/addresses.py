"""Writes a published repository's addresses into the integration's manifest and the add-on's files.

hassfest and HACS require the manifest's. With the image's, the Supervisor downloads the add-on instead of building it,
and leaves it out of backups. Run it from the top of a checkout.
"""

import argparse
import json
from pathlib import Path
from urllib.parse import urlsplit

MANIFEST = Path("custom_components/roomprint/manifest.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="of the repository")
    parser.add_argument("registry", help="the host that has its images")
    options = parser.parse_args()
    repository = urlsplit(options.url).path.strip("/")
    complete_manifest(options.url, owner=repository.partition("/")[0])
    set_keys(Path("config.yaml"), url=options.url, image=f"{options.registry}/{repository.lower()}-{{arch}}")
    set_keys(Path("repository.yaml"), url=options.url)


def complete_manifest(url: str, owner: str) -> None:
    manifest = json.loads(MANIFEST.read_text())
    manifest["codeowners"] = [f"@{owner}"]
    manifest["documentation"] = f"{url}/blob/HEAD/docs/home-assistant.md"
    manifest["issue_tracker"] = f"{url}/issues"
    keys = ["domain", "name", *sorted(manifest.keys() - {"domain", "name"})]  # the order that hassfest wants
    MANIFEST.write_text(json.dumps({key: manifest[key] for key in keys}, indent=2) + "\n")


def set_keys(file: Path, **values: str) -> None:
    """At the top level of a YAML file, whose comments stay."""
    kept = [line for line in file.read_text().splitlines() if line.partition(":")[0] not in values]
    added = [f"{key}: {json.dumps(value)}" for key, value in values.items()]
    file.write_text("\n".join([*kept, *added]) + "\n")


if __name__ == "__main__":
    main()
