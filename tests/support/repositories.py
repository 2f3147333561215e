"""Small git repositories, which no setting of the developer's affects."""

import os
import subprocess


def git(folder, *arguments):
    person = ["-c", "user.name=Ada", "-c", "user.email=ada@localhost"]
    variables = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *person, *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
    return done.stdout.decode().strip()


def committed(folder):
    """Commit all that is in `folder`, and return the commit."""
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "All")
    return git(folder, "rev-parse", "HEAD")
