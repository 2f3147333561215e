#!/bin/sh
# Start a Dask scheduler that talks only to holders of your certificate, and serves no web page:
#
#   scheduler.sh tls://SCHEDULER:8786 [more options of `dask scheduler`]
#
# Dask's settings name the certificates: distributed.comm.tls.ca-file, .scheduler.cert and .scheduler.key.
set -eu
address=${1:?usage: scheduler.sh tls://SCHEDULER:8786 [options]}
shift

export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
# On Python 3.11, Dask's profiler can freeze the scheduler.
export DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False
# Its web pages ask for no certificate.
export DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES="[]"

exec dask scheduler --host "$address" --no-dashboard --dashboard-address 127.0.0.1:0 "$@"
