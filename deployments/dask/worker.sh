#!/bin/sh
# Join an existing Dask scheduler with one worker process that has a thread for each core:
#
#   worker.sh tls://SCHEDULER:8786 [more options of `dask worker`, such as --resources GPU=1]
#
# It joins again whenever it loses the scheduler, until you end it with Ctrl-C or SIGTERM.
# Dask's settings name the certificates: distributed.comm.tls.ca-file, .worker.cert and .worker.key.
# At a tcp:// address it needs none, and whoever reaches the cluster can run code as you.
# The scheduler, the workers and the driver need the same versions of Python, Dask and pretextlab.
set -eu
scheduler=${1:?usage: worker.sh tls://SCHEDULER:8786 [options]}
shift

# Dask would give the worker a single BLAS thread.
cores=$(python -c "from dask.system import CPU_COUNT; print(CPU_COUNT)")
export OMP_NUM_THREADS="${OMP_NUM_THREADS:-$cores}"
export OPENBLAS_NUM_THREADS="${OPENBLAS_NUM_THREADS:-$cores}"
export MKL_NUM_THREADS="${MKL_NUM_THREADS:-$cores}"

# On Python 3.11, Dask's profiler can freeze the worker.
export DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False
# Its web pages ask for no certificate.
export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES="[]"

# A worker that has lost its scheduler for 30 s ends for good, and Dask's nanny with it.
worker=
trap 'kill $worker 2>/dev/null || true; wait; exit' HUP INT TERM
while true; do
    dask worker "$scheduler" --nworkers 1 --nthreads "$cores" \
        --no-dashboard --dashboard-address 127.0.0.1:0 "$@" &
    worker=$!
    # 2 is a mistake in the options.
    wait $worker || [ $? -ne 2 ] || exit 2
    echo "The worker has ended. Joining $scheduler again; Ctrl-C stops that." >&2
    sleep 1
done
