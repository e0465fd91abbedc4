import sqlite3
import subprocess
from contextlib import closing

from scanner_agent.wire.endpoints import DATABASE
from tests.harness import Daemon
from tools.keep_format import DATA

_MERGE_ACROSS_A_DISCARDED_SEPARATOR = """
UPDATE batches SET document_sheets = NULL WHERE id = 2;
UPDATE pages SET position = 3, sheet = 3, follows = json_set(follows, '$.document', 5, '$.lead', 5)
WHERE id = 6;
UPDATE pages SET
    batch = 2, position = 2, sheet = 2,
    said = json_set(said, '$.separator', json('true')),
    follows = json_set(follows, '$.separator', json('true'))
WHERE id = 4;
"""


def test_letters_that_format_2_merged_at_a_discarded_separator_come_apart(tmp_path):
    archive = DATA / "format-2-mailroom.tar.xz"
    subprocess.run(["tar", "--extract", "--no-same-owner", "--file", archive], cwd=tmp_path, check=True)
    with closing(sqlite3.connect(tmp_path / "state" / DATABASE)) as database:
        database.executescript(_MERGE_ACROSS_A_DISCARDED_SEPARATOR)
    daemon = Daemon(tmp_path, config=(tmp_path / "state" / "config.toml").read_text()).start()
    try:
        daemon.client.wait_idle()
        assert [daemon.client.page(page).document for page in (5, 6)] == [5, 6]
    finally:
        daemon.kill()
