"""The entry point of Compose's containers: `container FOLDER [COMMAND ...]`.

It runs the command with the credentials in FOLDER, a volume, which the first container fills.
Without a command it prints what a shell on the host needs.
"""

import os
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from pretextlab.endpoints import credentials
from pretextlab.endpoints.certificate import write_certificate


def _password(folder: Path, certificate: Path) -> str:
    """The shared password. The first container to ask makes it, and the certificate."""
    file = folder / "password"
    with FileLock(folder / "lock"):
        file.touch(mode=0o600)
        if not file.read_text():
            write_certificate(certificate)
            file.write_text(credentials.new_password())
        return file.read_text()


def main(folder: Path, command: list[str]) -> None:
    certificate = folder / "dask.pem"
    password = _password(folder, certificate)
    logins = credentials.prefect_login("http://127.0.0.1:4200/api", password)
    logins |= credentials.mlflow_login("http://127.0.0.1:5000", password)
    if not command:
        print(*credentials.export_lines(logins), sep="\n")
        return
    # Among containers the addresses differ, and compose.yaml gives them.
    del logins["PREFECT_API_URL"], logins["MLFLOW_TRACKING_URI"]
    variables = logins | credentials.tls_variables(certificate)
    if command[:2] == ["prefect", "server"]:
        variables |= credentials.prefect_server_variables(password)
    elif command[:2] == ["mlflow", "server"]:
        variables |= credentials.mlflow_server_variables(password, Path(tempfile.mkdtemp()))
    os.execvpe(command[0], command, os.environ | variables)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
