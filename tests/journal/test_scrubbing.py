import sqlite3
from contextlib import closing

from fm_deliver.journal.database import Database


def test_a_scrub_that_a_reader_prevented_is_made_up_for(tmp_path):
    def is_on_disk():
        return any(b"s3cret" in file.read_bytes() for file in tmp_path.iterdir())

    with closing(Database(tmp_path)) as database:
        with database.transaction() as connection:
            connection.execute("CREATE TABLE notes (text)")
            connection.execute("INSERT INTO notes VALUES ('s3cret')")
        with closing(sqlite3.connect(database.path)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM notes").fetchall()
            with database.transaction() as connection:
                connection.execute("DELETE FROM notes")
            database.scrub()
        assert is_on_disk()

        assert database.query("SELECT * FROM notes") == []

        assert not is_on_disk()
