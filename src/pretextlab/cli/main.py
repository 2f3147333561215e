"""The `pretextlab` command. Its subcommands import what they need when they run."""

import atexit
import errno
import gc
import os
import sys
from typing import Annotated

import typer

from pretextlab.cli import (
    advise,
    embed,
    fit,
    init,
    predict,
    results,
    run,
    schedule,
    services,
)
from pretextlab.cli.terminal import say, showing_progress
from pretextlab.errors import InputError, RunError
from pretextlab.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    fit.fit,
    predict.predict,
    fit.suggest,
    run.demo,
    run.run,
    advise.advise,
    init.init,
    embed.embed,
    run.sweep,
    run.benchmark,
    results.runs,
    results.clean,
    services.up,
    services.down,
    services.status,
    services.env,
    schedule.schedule,
):
    has_secret = command in (services.up, schedule.schedule)
    app.command(cls=schedule.CommandWithSecret if has_secret else None)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Predict one part of the input from the rest, and see how many labels that saves."""
    from pretextlab.endpoints.started_services import forget_exports
    from pretextlab.services.upgrade import replace_open_services

    # A command finds the services by itself, and so does the same with or without `eval`.
    forget_exports()
    if context.invoked_subcommand != "down":
        replace_open_services()


def _tune_this_process() -> None:
    """Spare a short command the CPU time that goes to idle threads and to garbage collection."""
    # By default, idle BLAS threads spin for 2^28 cycles after every product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # Imports make a million objects that live to the end, and need no look before it or at it.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)


def main() -> None:
    """Exits with 2 on bad input and with 1 when a run fails."""
    _tune_this_process()
    try:
        with showing_progress():
            app()
    except (InputError, RunError) as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError as error:
        say(
            f"Error: the memory ran out. {error} Use fewer rows or features, or a larger machine: "
            "`pretextlab run --dry-run` shows what each step needs. Finished steps are kept."
        )
        sys.exit(1)
    except OSError as error:
        place = f" at {error.filename}" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            say(
                f"Error: the disk is full{place}. Free some space, or move PRETEXTLAB_HOME, "
                "and repeat the command: finished steps are kept."
            )
        elif error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST):
            say(f"Error: {error.strerror}{place}. Check that path, and PRETEXTLAB_HOME.")
        else:
            raise
        sys.exit(1)


if __name__ == "__main__":
    main()
