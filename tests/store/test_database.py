import sqlite3
from contextlib import closing

import pytest

from scanner_agent.store.database import Database


@pytest.fixture
def db(tmp_path):
    with closing(Database(tmp_path / "db.sqlite", ["CREATE TABLE words (word TEXT)"])) as db:
        yield db


def test_an_inner_transaction_that_fails_takes_back_its_own_writes_and_events(db):
    heard = []
    db.listeners.append(heard.append)

    def write(word):
        with db.transaction():
            db.execute("INSERT INTO words VALUES (?)", word)
            db.changed(word)

    with db.transaction():
        write("before")
        with pytest.raises(KeyError), db.transaction():
            write("half done")
            raise KeyError
        write("after")
    assert db.column("SELECT word FROM words") == heard == ["before", "after"]


def test_a_mistake_in_a_query_is_raised_as_it_is(db):
    with pytest.raises(sqlite3.ProgrammingError, match="bindings"):
        db.execute("SELECT ?")
