# Prefect and MLflow on PostgreSQL, a Prefect worker, a notifier and a Dask cluster. In this folder:
#
#   export POSTGRES_PASSWORD=...     # letters and digits: it becomes part of a URL
#   export PRETEXTLAB_DATA=/my/data  # seen as /data, read-only, in the containers
#   docker compose up --build -d     # add `--profile gpu` before `up` for a GPU worker
#   eval "$(docker compose exec -T prefect python -m pretextlab.services.container /credentials)"
#
# The first container makes a password and Dask's certificate, in the volume `credentials`.
# Ports are published on loopback only. Read docs/how-to/clusters.md before you change that.
name: pretextlab

x-image: &image
  image: pretextlab
  pull_policy: never
  init: true
  restart: unless-stopped
  entrypoint: [python, -m, pretextlab.services.container, /credentials]
  volumes: [&credentials "credentials:/credentials"]

x-compute: &compute
  <<: *image
  volumes:
    - *credentials
    - lab:/lab
    - ${PRETEXTLAB_DATA:?set PRETEXTLAB_DATA to the folder of your data and specs}:/data:ro

x-after-postgres: &after-postgres
  postgres: {condition: service_healthy}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: lab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      # Over TCP: while it creates the databases, PostgreSQL answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, lab]
      interval: 3s
      retries: 40

  prefect:
    <<: *image
    build: {context: ../.., dockerfile: deployments/docker/Dockerfile}
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://lab:${POSTGRES_PASSWORD}@postgres:5432/prefect
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS: "5"
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
    ports: ["127.0.0.1:4200:4200"]
    depends_on: *after-postgres
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 60

  mlflow:
    <<: *image
    command: [mlflow, server, --app-name, basic-auth, --host, 0.0.0.0, --port, "5000", --workers, "1"]
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://lab:${POSTGRES_PASSWORD}@postgres:5432/mlflow
      MLFLOW_ARTIFACTS_DESTINATION: /artifacts
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:*,localhost:*
    ports: ["127.0.0.1:5000:5000"]
    volumes: [*credentials, "artifacts:/artifacts"]
    depends_on: *after-postgres
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]
      interval: 5s
      retries: 60

  deployments:
    <<: *image
    restart: "no"
    command: [python, -m, pretextlab.flows.deployments]
    environment:
      PREFECT_API_URL: http://prefect:4200/api
    depends_on:
      prefect: {condition: service_healthy}

  worker:
    <<: *compute
    command: [prefect, worker, start, --pool, pretextlab, --type, process, --install-policy, never]
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_WORKER_QUERY_SECONDS: "2"
      MLFLOW_TRACKING_URI: http://mlflow:5000
      DASK_SCHEDULER_ADDRESS: tls://scheduler:8786
    depends_on:
      deployments: {condition: service_completed_successfully}
      mlflow: {condition: service_healthy}
      scheduler: {condition: service_started}

  notifier:
    <<: *image
    command: [python, -m, pretextlab.flows.notifier]
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_UI_URL: http://127.0.0.1:4200
    depends_on:
      deployments: {condition: service_completed_successfully}

  scheduler:
    <<: *image
    command: [dask, scheduler, --protocol, tls, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    environment:
      DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES: "[]"

  dask-worker:
    <<: *compute
    command: [dask-worker.sh, "tls://scheduler:8786"]
    depends_on: [scheduler]
    deploy: {replicas: "${DASK_WORKERS:-1}"}

  gpu-worker:
    <<: *compute
    profiles: [gpu]
    command: [dask-worker.sh, "tls://scheduler:8786", --resources, GPU=1]
    depends_on: [scheduler]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  postgres:
  artifacts:
  credentials:
  lab:
