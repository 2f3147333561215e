# One image for every service. From the root of the repository:
#
#   docker build -f deployments/docker/Dockerfile -t pretextlab .
FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/pretextlab \
    && /opt/pretextlab/bin/pip install --no-cache-dir -c constraints.txt ".[hub,s3,postgres]"

FROM python:3.11-slim
# torch.compile, and Triton on a GPU, compile C and C++ while they run.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/pretextlab /opt/pretextlab
COPY deployments/dask/worker.sh /usr/local/bin/dask-worker.sh
RUN useradd --create-home --uid 1000 lab \
    && install -d -o lab -g lab /lab /artifacts \
    && install -d -o lab -g lab -m 700 /credentials
USER lab
WORKDIR /home/lab
ENV PATH=/opt/pretextlab/bin:$PATH \
    PRETEXTLAB_HOME=/lab \
    HF_HOME=/lab/huggingface \
    PREFECT_HOME=/home/lab/.prefect \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/lab/.prefect/ui \
    DO_NOT_TRACK=true \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    MLFLOW_DISABLE_AGENT_HINT=true \
    MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false \
    MLFLOW_ENABLE_AI_GATEWAY=false
CMD ["pretextlab", "--help"]
