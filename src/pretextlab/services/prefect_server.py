"""The Prefect server process: in full for `up`, or with --private for the length of one run."""

import asyncio
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from pretextlab.execution.processes import exit_with_parent, gc_paused
from pretextlab.services.child import inherited_listener
from pretextlab.store.sqlite import leave_write_ahead_log

if TYPE_CHECKING:
    from sqlalchemy.engine.interfaces import DBAPIConnection

_SETTINGS = {
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",  # see migrate()
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",  # several servers may write to one SQLite file
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    # Written one by one, the last task states of a run are still queued when the server is told
    # to stop, and are lost. Written in batches they cost less, and the last batch is flushed.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "500",
    # Setting or removing a schedule empties its deployment's queue until the scheduler next looks,
    # by default after a minute. A run that is due before then is skipped.
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "5",
    # Leases held in memory would die with a private server, and their slots stay taken.
    "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
        "prefect.server.concurrency.lease_storage.filesystem"
    ),
}
_PRIVATE_SETTINGS = {"PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false"}
# Those that Prefect sets, without the one that turns on the write-ahead log.
_PRAGMAS = ("foreign_keys = ON", "synchronous = NORMAL", "cache_size = 20000")


def keep_default_journal(url: str) -> None:
    """Keep Prefect from turning on SQLite's write-ahead log, which is unsafe on NFS.

    It does so at each connection, and has no setting against it.
    """
    from prefect.server.database.configurations import AioSqliteConfiguration
    from prefect.server.database.dependencies import set_database_config

    class Configuration(AioSqliteConfiguration):
        def setup_sqlite(self, conn: "DBAPIConnection", record: object) -> None:
            self.begin_sqlite_conn(conn)  # type: ignore[arg-type]  # it is aiosqlite's
            with closing(conn.cursor()) as cursor:
                for pragma in _PRAGMAS:
                    cursor.execute(f"PRAGMA {pragma}")

    set_database_config(Configuration(connection_url=url))


def migrate() -> None:
    """Bring the database up to date, one process at a time and once for each Prefect version."""
    import prefect
    from prefect.server.database import provide_database_interface
    from prefect.settings import get_current_settings
    from sqlalchemy import make_url

    settings = get_current_settings()
    assert settings.server.database.connection_url is not None
    url = make_url(address := settings.server.database.connection_url.get_secret_value())
    with FileLock(settings.home / "migration.lock"):
        if url.get_backend_name() != "sqlite":
            asyncio.run(provide_database_interface().create_db())
            return
        database, stamp = Path(url.database or ""), Path(f"{url.database}.version")
        unfinished = Path(f"{database}.unfinished")
        keep_default_journal(address)
        leave_write_ahead_log(database)
        if database.exists() and stamp.exists() and stamp.read_text() == prefect.__version__:
            return
        if unfinished.exists() or not database.exists():
            # A creation that was cut short cannot be continued, and holds no history yet.
            unfinished.touch()
            for ending in (".version", "", "-journal", "-wal", "-shm"):
                Path(f"{database}{ending}").unlink(missing_ok=True)
        asyncio.run(provide_database_interface().create_db())
        unfinished.unlink(missing_ok=True)
        stamp.write_text(prefect.__version__)


def main(private: bool) -> None:
    exit_with_parent()
    listener = inherited_listener()
    for name, value in (_SETTINGS | (_PRIVATE_SETTINGS if private else {})).items():
        os.environ.setdefault(name, value)
    os.environ["PREFECT_SERVER_UI_API_URL"] = "/api"
    # By default Prefect unpacks its pages into site-packages, which may be read-only.
    os.environ.setdefault("PREFECT_SERVER_UI_STATIC_DIRECTORY", f"{os.environ['PREFECT_HOME']}/ui")
    with gc_paused():
        from prefect.server.api.server import create_app

        from pretextlab.services.web import serve

        migrate()
        app = create_app(ephemeral=private)
    serve(app, listener)


if __name__ == "__main__":
    main(private="--private" in sys.argv)
