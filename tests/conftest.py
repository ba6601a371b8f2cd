import subprocess
import sys
from pathlib import Path

import pytest
from browser_fixtures import browser  # noqa: F401


@pytest.fixture
def cli(tmp_path):
    """Run the real command in an empty directory, and insist on its exit status and on no traceback."""

    def run(*arguments, status=0):
        process = subprocess.run(
            [sys.executable, "-W", "error::RuntimeWarning", "-m", "sdt", *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in process.stderr, process.stderr
        assert process.returncode == status, process.stderr
        return process

    return run


@pytest.fixture(scope="session")
def reference_data():
    """Other people's data sets, which are not ours to distribute."""
    directory = Path(__file__).parents[2] / "shared" / "reference" / "data"
    if not directory.is_dir():
        pytest.skip("the third-party reference data sets are not beside this checkout")
    return directory
