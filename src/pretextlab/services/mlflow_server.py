"""The MLflow server process of `pretextlab up`, over the database that runs use without it.

It builds the application as `mlflow server --app-name basic-auth` does in its own child process.
That command would keep two processes with MLflow in memory, and bind the port itself, so that the
address could be lost at a restart and `web.LocalOnly` could not guard it.
"""

import os

from pretextlab.endpoints.addresses import default_database_uri
from pretextlab.endpoints.credentials import MLFLOW_PASSWORD, mlflow_server_variables
from pretextlab.endpoints.started_services import services_folder
from pretextlab.execution.processes import exit_with_parent, gc_paused
from pretextlab.services.child import inherited_listener


def main() -> None:
    exit_with_parent()
    listener = inherited_listener()
    database = os.environ.pop("MLFLOW_TRACKING_URI", None) or default_database_uri()
    os.environ.update(mlflow_server_variables(os.environ.pop(MLFLOW_PASSWORD), services_folder()))
    with gc_paused():
        from mlflow.server import constants

        from pretextlab.services.web import serve
        from pretextlab.tracking.database import artifact_root, open_client

        os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = database
        os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = database
        os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = artifact_root().as_uri()
        open_client(database)  # creates it, under a lock
        # These read the variables above when they are imported.
        from mlflow.server import auth
        from mlflow.server.fastapi_app import create_fastapi_app

        app = create_fastapi_app(auth.create_app())
        auth.add_fastapi_permission_middleware(app)
    serve(app, listener)


if __name__ == "__main__":
    main()
