"""The MLflow server process of `pretextlab up`, over the database that runs use without it."""

import os

from pretextlab.services.addresses import default_database_uri
from pretextlab.services.child import exit_with_parent, gc_paused, inherited_listener


def main() -> None:
    exit_with_parent()
    listener = inherited_listener()
    database = os.environ.pop("MLFLOW_TRACKING_URI", None) or default_database_uri()
    with gc_paused():
        # `mlflow server` would import MLflow twice, in two processes, and bind the port itself.
        from mlflow.server import constants

        from pretextlab.reporting.database import artifact_root, open_client
        from pretextlab.services.web import serve

        os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = database
        os.environ[constants.REGISTRY_STORE_URI_ENV_VAR] = database
        os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = artifact_root().as_uri()
        open_client(database)
        from mlflow.server.fastapi_app import app
    serve(app, listener)


if __name__ == "__main__":
    main()
