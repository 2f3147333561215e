# Copy to ~/.config/dask/jobqueue.yaml and adapt. Then, on a login node:
#
#   export PRETEXTLAB_STORE=/shared/pretextlab/store    # a path that the compute nodes see too
#   pretextlab run sst --cluster slurm
jobqueue:
  slurm:
    queue: null            # the partition; null is the site's default
    account: null
    cores: 16              # of one job, which is one worker with a thread for each core
    memory: 32GiB
    walltime: "02:00:00"   # a job that expires is replaced; leave room for the longest step
    interface: null        # the network between the nodes, such as ib0
    death-timeout: 120     # a job ends this many seconds after losing the scheduler
    shared-temp-directory: null  # for the run's TLS key, where the nodes see it; null is the store
    log-directory: null    # null writes slurm-JOB.out into the working directory
    job-script-prologue:   # whatever a node needs first, such as `module load`
      - export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
      - export OPENBLAS_NUM_THREADS=$SLURM_CPUS_PER_TASK
      - export MKL_NUM_THREADS=$SLURM_CPUS_PER_TASK
    # For GPU nodes:
    # job-extra-directives: ["--gres=gpu:1"]
    # worker-extra-args: ["--resources", "GPU=1"]

pretextlab:
  slurm-jobs: 4            # how many jobs to keep; a run starts when the first one does
