import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# SANE's default configuration searches the network.
os.environ["SANE_CONFIG_DIR"] = str(ROOT / "tools" / "sane.d")
for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[pool] = "1"


@pytest.fixture(scope="session")
def corpus():
    """Real pages, which the project does not ship. Tests that need them skip without."""
    folder = Path(os.environ.get("SCANNER_AGENT_CORPUS", ROOT.parent / "shared" / "corpus"))
    if not folder.is_dir():
        pytest.skip("no corpus of real pages")
    return folder
