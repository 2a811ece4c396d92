#!/usr/bin/env bash
# Runs one search on a Ray cluster that lasts as long as the job. See docs/clusters.md.
# Usage: sbatch cluster/slurm.sbatch SPACE [options of rra-ray tune]

# Your values. Add --partition and --account if your site needs them.
#SBATCH --nodes=2
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=08:00:00

#SBATCH --job-name=rra-ray
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --no-kill
#SBATCH --signal=B:TERM@120
set -euo pipefail

(($#)) || set -- search_spaces/fusion.yaml
# shellcheck source=/dev/null
source ~/.rra-ray/env
# Without data the job would spend its GPUs on the demo.
: "${RRA_DATA:?set it when you run cluster/setup.sh}" "${RRA_RUNS:?set it when you run cluster/setup.sh}"

# The token travels in the environment, because other users can read command lines.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
head_ip=$(python -c 'import ray; print(ray.util.get_node_ip_address())')
export RAY_AUTH_TOKEN RAY_ADDRESS=$head_ip:6379 RAY_TMPDIR=/tmp/rra-ray-$SLURM_JOB_ID

on_nodes() {
  exec srun --overlap --export=ALL --nodes="$1" --ntasks="$1" \
    --cpus-per-task="$SLURM_CPUS_PER_TASK" "${@:2}"
}

# Bash runs a trap only between commands, or during `wait`.
interruptibly() {
  "$@" &
  wait $!
}

await_nodes() {
  interruptibly timeout 300 python -c '
import sys, time, ray
while not ray.is_initialized() or sum(n["Alive"] for n in ray.nodes()) < int(sys.argv[1]):
    time.sleep(1)
    if not ray.is_initialized():
        try:
            ray.init(logging_level="ERROR")
        except ConnectionError:
            pass
' "$1" || {
    echo "Ray did not come up on $1 node(s) within 5 minutes; see the lines above." >&2
    exit 1
  }
}

clean_up() {
  # Bash's own `kill`, since a slim node has no such program.
  for step in $(jobs -pr); do kill "$step" || true; done
  wait
  # A step for each node, so that a lost one does not keep the others from being cleaned.
  for node in $(scontrol show hostnames "$SLURM_JOB_NODELIST"); do
    on_nodes 1 --nodelist="$node" rm -rf "$RAY_TMPDIR" &
  done
  wait
}

# Ray's logs and spilled objects are patient data, and its own folder is open to all.
(on_nodes "$SLURM_JOB_NUM_NODES" mkdir -m 700 "$RAY_TMPDIR")
trap clean_up EXIT
trap 'exit 143' TERM

start=(ray start --block --disable-usage-stats --num-cpus="$SLURM_CPUS_PER_TASK")
on_nodes 1 --nodelist="$SLURMD_NODENAME" \
  "${start[@]}" --head --node-ip-address="$head_ip" --port=6379 --include-dashboard=false &
await_nodes 1
if ((SLURM_JOB_NUM_NODES > 1)); then
  on_nodes $((SLURM_JOB_NUM_NODES - 1)) --exclude="$SLURMD_NODENAME" --no-kill \
    --kill-on-bad-exit=0 --wait=0 "${start[@]}" --address="$RAY_ADDRESS" &
  # The search plans for the machines that it finds at its start.
  await_nodes "$SLURM_JOB_NUM_NODES"
fi

interruptibly rra-ray tune "$@"
