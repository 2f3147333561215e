"""SQLite files that are safe on NFS, where the homes of clusters are.

A write-ahead log is not: its processes share memory, which those of two machines cannot.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path


def leave_write_ahead_log(database: Path) -> None:
    """Switch a database to SQLite's default journal. The choice is stored in its file."""
    if database.exists():
        # While another process has it open this is refused, and left to the next use.
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(database, 1)) as opened:
            opened.execute("PRAGMA journal_mode = DELETE")
