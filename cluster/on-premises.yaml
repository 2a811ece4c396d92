# A cluster of your own machines, on a private network. See docs/clusters.md.

# Your values.
provider:
  type: local
  head_ip: CHANGE-ME-HEAD
  worker_ips: [CHANGE-ME-WORKER-1, CHANGE-ME-WORKER-2]
auth:
  # An account kept for this: its ~/.bashrc is changed, and any Ray that it runs is stopped.
  ssh_user: CHANGE-ME
  # The head gets a copy, to reach the workers; use a key that opens nothing else.
  ssh_private_key: ~/.ssh/rra-ray
setup_commands:
  # RRA_RUNS is a folder that every machine mounts at the same path, or a bucket.
  - >-
    RRA_DATA=/CHANGE-ME/datasets/main
    RRA_RUNS=/CHANGE-ME/runs
    RAY_TMPDIR=/tmp/rra-ray-$USER
    PYTHON=python3
    bash ~/.rra-ray/source/cluster/setup.sh --bashrc

cluster_name: rra-ray
auth_mode: token

# Code only. Paths are relative, so run `ray up` from the root of the checkout.
file_mounts:
  ~/.rra-ray/source/pyproject.toml: pyproject.toml
  ~/.rra-ray/source/README.md: README.md
  ~/.rra-ray/source/LICENSE: LICENSE
  ~/.rra-ray/source/rra_ray: rra_ray
  ~/.rra-ray/source/search_spaces: search_spaces
  ~/.rra-ray/source/cluster/setup.sh: cluster/setup.sh
  ~/.rra-ray/source/cluster/watch.py: cluster/watch.py
rsync_exclude: [__pycache__/, runs/, "*.parquet", "*.csv", "*.csv.gz"]
# From the head to each worker, which installs the same versions.
cluster_synced_files: [~/.rra-ray/head-versions.txt]

# Ray makes its own temporary folder open to all, so it goes inside a private one.
head_start_ray_commands:
  - ray stop
  - >-
    install -d -m 700 "$RAY_TMPDIR" &&
    ray start --head --port=6379 --include-dashboard=false --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - >-
    install -d -m 700 "$RAY_TMPDIR" &&
    ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
