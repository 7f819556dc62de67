#!/usr/bin/env bash
# sbatch [--ntasks N] [--gpus-per-task 1] run.sbatch SCENARIO -o RUN [options of `gheart run`]
# Two minutes before the time limit the run checkpoints and stops. Resubmitting the job resumes it.
#SBATCH --job-name=gheart-run
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" gheart run --resume "$@"
