"""Starts house.py in Home Assistant's own Python, and passes on orders."""

import json
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
PYTHON = Path(os.environ.get("ROOMPRINT_HASS_ENV") or ROOT / ".hass") / "bin" / "python"  # .ci/run makes it

PROXY = {  # an integration that owns the simulated proxies, as ESPHome owns real ones
    "manifest.json": json.dumps({"domain": "proxy", "name": "Proxy", "version": "1.0.0", "config_flow": True}),
    "__init__.py": "async def async_setup_entry(*_): return True\nasync def async_unload_entry(*_): return True",
    "config_flow.py": "import homeassistant.config_entries as c\nclass Flow(c.ConfigFlow, domain='proxy'): ...",
}
ONBOARDED = {"key": "onboarding", "version": 4, "data": {"done": ["user", "core_config", "analytics", "integration"]}}


class Assistant:
    """Any other method is an order to the `House`."""

    def __init__(self, folder):
        self._folder, self.log = folder, folder / "log"
        shutil.copytree(ROOT / "custom_components", folder / "custom_components")
        (proxy := folder / "custom_components" / "proxy").mkdir()
        for name, text in PROXY.items():
            (proxy / name).write_text(text)
        (folder / "configuration.yaml").touch()
        (folder / ".storage").mkdir()
        (folder / ".storage" / "onboarding").write_text(json.dumps(ONBOARDED))
        self.start()

    def start(self):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SUPERVISOR")}
        with self.log.open("a") as log:
            command, pipe = [PYTHON, HERE / "house.py", self._folder], subprocess.PIPE
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=environment)

    def stop(self):
        try:
            self._process.communicate(timeout=60)
        finally:
            self._process.kill()

    def state(self, entity):
        return self.states().get(entity, {}).get("state")

    def connect(self, url, key, **answers):
        """Set up the integration. What is not answered stays as the form suggests it. Returns that form."""
        form = self.answer(self.flow("roomprint")["flow_id"], {"url": url, "api_key": key})
        assert self.answer(form["flow_id"], form["suggested"] | answers)["type"] == "create_entry"
        return form

    def __getattr__(self, order):
        def give(*arguments, **options):
            print(json.dumps([order, arguments, options]), file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline() or "{}")
            if "value" not in reply:
                raise RuntimeError(f"{reply.get('error', 'Home Assistant stopped.')}\n{self.log.read_text()[-4000:]}")
            return reply["value"]

        return give
