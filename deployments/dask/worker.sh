#!/bin/sh
# Join an existing Dask scheduler with one worker process that has a thread for each core:
#
#   worker.sh tcp://SCHEDULER:8786 [more options of `dask worker`, such as --resources GPU=1]
#
# The scheduler, the workers and the driver need the same versions of Python, Dask and pretextlab.
set -eu
scheduler=${1:?usage: worker.sh tcp://SCHEDULER:8786 [options]}
shift

# Dask would give the worker a single BLAS thread.
cores=$(python -c "from dask.system import CPU_COUNT; print(CPU_COUNT)")
export OMP_NUM_THREADS="${OMP_NUM_THREADS:-$cores}"
export OPENBLAS_NUM_THREADS="${OPENBLAS_NUM_THREADS:-$cores}"
export MKL_NUM_THREADS="${MKL_NUM_THREADS:-$cores}"

# On Python 3.11, Dask's profiler can freeze the worker.
export DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False

exec dask worker "$scheduler" --nworkers 1 --nthreads "$cores" \
    --no-dashboard --dashboard-address 127.0.0.1:0 "$@"
