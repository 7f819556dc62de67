#!/usr/bin/env bash
# sbatch [--ntasks N] [--gpus-per-task 1] serve.sbatch [arguments of `gheart serve`]
# The job's log gives the tunnel to open. scancel, or the time limit, checkpoints every run.
#SBATCH --job-name=gheart-serve
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=4:00:00
set -euo pipefail

# Other users may be able to read the job's log, so the link and its token are written to a private file.
link_file=$(mktemp "$HOME/.gheart-link-XXXXXX")
trap 'rm -f "$link_file"' EXIT

print_tunnel_command() {
  local link port jump=
  read -r link || return 0
  echo "$link" >"$link_file"
  port=${link##*:}
  port=${port%%/*}
  [[ $SLURM_SUBMIT_HOST == "$SLURMD_NODENAME" ]] || jump=" -J $USER@$SLURM_SUBMIT_HOST"
  echo "On your own machine, open the tunnel and then the link that it prints:"
  echo "  ssh$jump -L $port:127.0.0.1:$port $USER@$SLURMD_NODENAME 'cat $link_file; cat'"
}

srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" gheart serve "$@" | print_tunnel_command
