import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("from mine.inner import inner", "inner"),
        ("from mine import inner", "inner.inner"),
        ("import mine.inner", "mine.inner.inner"),
    ],
)
def test_an_edit_to_a_kernel_in_another_file_is_noticed(line, call, tmp_path):
    (package := tmp_path / "mine").mkdir()
    header = "from roomprint.core.jit import kernel\n"
    (package / "outer.py").write_text(header + f"{line}\n@kernel\ndef outer(): return {call}()")
    for value in ("1", "22"):
        (package / "inner.py").write_text(header + f"@kernel\ndef inner(): return {value}")
        command = [sys.executable, "-c", "from mine.outer import outer; print(outer())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value


def test_a_kernel_is_cached_once_it_has_run(tmp_path):
    (tmp_path / "mine.py").write_text("from roomprint.core.jit import *\n@kernel\ndef one(): return 1")
    command = [sys.executable, "-c", "import mine; from mine import *; print(is_cached(mine), one(), is_cached(mine))"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == ["False", "1", "True"]
