from contextlib import closing
from pathlib import Path

from scanner_agent.store.database import MIGRATIONS, Database
from scanner_agent.store.watched import StampTable


def test_the_stamps_of_format_2_are_kept_until_their_files_leave_the_folder(tmp_path):
    with closing(Database(tmp_path / "db.sqlite", MIGRATIONS[:2])) as old:
        for name in ("/in/a.pdf", "/in/b.pdf"):
            old.execute("INSERT INTO settings VALUES (?, '[1, 2, 3]')", f"taken {name}")
    with closing(Database(tmp_path / "db.sqlite")) as new:
        stamps = StampTable(new)
        stamps.keep_only(["/in/a.pdf"])
        assert (stamps.get(Path("/in/a.pdf")), stamps.get(Path("/in/b.pdf"))) == ((1, 2, 3), None)
