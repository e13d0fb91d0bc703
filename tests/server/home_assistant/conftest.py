import os
import re
from pathlib import Path
from runpy import run_path

import pytest

HERE = Path(__file__).parent
_driver, _mqtt = run_path(HERE / "driver.py"), run_path(HERE.parent / "mqtt" / "conftest.py")
broker, bridged = _mqtt["broker"], _mqtt["bridged"]


@pytest.fixture
def assistant(tmp_path):
    """A Home Assistant of the test's own. It must log no error, and use nothing that is deprecated."""
    if not _driver["PYTHON"].exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Home Assistant is not installed; .ci/run does that")
    (folder := tmp_path / "assistant").mkdir()
    yield (running := _driver["Assistant"](folder))
    print({entity: state["state"] for entity, state in running.states().items()})  # shown if the test fails
    running.stop()
    log = re.sub(r".*Error handling message: A room is shown.*", "", running.log.read_text())  # a refusal to the user
    assert not re.search(r"^ERROR|deprecated|Detected|must not use", log, re.M), log
