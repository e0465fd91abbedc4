"""The outside programs and schemas that deliveries are checked with. tools/checkers installs them."""

import os
import subprocess
from pathlib import Path

import pytest
from lxml import etree

from scanner_agent.imaging.ocr.engine import OcrOptions, problem

FOLDER = Path(os.environ.get("SCANNER_AGENT_CHECKERS", Path(__file__).parents[2] / ".venv" / "checkers"))

needs_ocr = pytest.mark.skipif(bool(problem(OcrOptions())), reason=str(problem(OcrOptions())))


def _installed(pattern):
    found = next(FOLDER.glob(pattern), None)
    if found is None:
        pytest.skip(f"{Path(pattern).name} is missing: run tools/checkers, with micromamba on the PATH")
    return found


def check(program, *args, cwd=None):
    """Run one of them, which must succeed, and return what it prints."""
    path = f"{FOLDER}/conda/bin:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "JAVA_OPTS": "-XX:TieredStopAtLevel=1", "OMP_THREAD_LIMIT": "1"}
    command = [_installed(f"*/bin/{program}"), *args]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class _Xlink(etree.Resolver):
    def resolve(self, url, _, context):
        xlink = _installed("python/lib/*/site-packages/ocrd_validators/xlink.xsd")
        return self.resolve_filename(str(xlink), context) if "xlink" in url else None


def valid(path, schema):
    """The document, once it has passed a schema that lies in one of the installed packages."""
    parser = etree.XMLParser()
    parser.resolvers.add(_Xlink())
    document = etree.parse(path)
    etree.XMLSchema(etree.parse(_installed(f"python/lib/*/site-packages/{schema}"), parser)).assertValid(
        document
    )
    return document
