# An autoscaling GPU cluster on AWS. Create aws-stack.yaml first; see docs/clusters.md.

# Your values. The stack's outputs give the bucket, the subnets and the security group.
metadata:
  region: &region us-east-1
  subnets: &subnets [subnet-CHANGE-ME-A, subnet-CHANGE-ME-B]
  security_group: &security_group sg-CHANGE-ME
  max_gpus: &max_gpus 8
  install: &install >-
    RRA_DATA=s3://CHANGE-ME/datasets/main
    RRA_RUNS=s3://CHANGE-ME/runs
    bash ~/.rra-ray/source/cluster/setup.sh --bashrc boto3

# The stack's name must be the same: its roles are named after it and limited to this cluster.
cluster_name: rra-ray
auth_mode: token
max_workers: *max_gpus
upscaling_speed: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: *region
  use_internal_ips: true
  # A stopped node would keep its disk, with patient data on it.
  cache_stopped_nodes: false

# SSH goes through Session Manager, so no port is open to the outside.
auth:
  ssh_user: ubuntu
  ssh_proxy_use_node_id: true
  ssh_proxy_command: >-
    aws ssm start-session --target %h --document-name AWS-StartSSHSession
    --parameters portNumber=%p

head_node_type: head
available_node_types:
  head:
    # No trial may crowd out the driver.
    resources: {CPU: 0, GPU: 0}
    node_config:
      <<: &every_node
        # One image for all nodes, because Ray needs the same Python on each.
        ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
        SubnetIds: *subnets
        SecurityGroupIds: [*security_group]
        MetadataOptions: {HttpTokens: required, HttpPutResponseHopLimit: 1}
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: rra-ray-head}
  gpu:
    min_workers: 0
    max_workers: *max_gpus
    # Change these with the instance type.
    resources: {CPU: 4, GPU: 1}
    node_config:
      <<: *every_node
      InstanceType: g6.xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: rra-ray-worker}

# Code only. Paths are relative, so run `ray up` from the root of the checkout.
file_mounts:
  ~/.rra-ray/source/pyproject.toml: pyproject.toml
  ~/.rra-ray/source/README.md: README.md
  ~/.rra-ray/source/LICENSE: LICENSE
  ~/.rra-ray/source/rra_ray: rra_ray
  ~/.rra-ray/source/search_spaces: search_spaces
  ~/.rra-ray/source/cluster/setup.sh: cluster/setup.sh
  ~/.rra-ray/source/cluster/watch.py: cluster/watch.py
  ~/.rra-ray/source/cluster/announce.py: cluster/announce.py
rsync_exclude: [__pycache__/, runs/, "*.parquet", "*.csv", "*.csv.gz"]
# From the head to each worker, which installs the same versions.
cluster_synced_files: [~/.rra-ray/head-versions.txt]

# A new instance's own updates hold apt's locks for a while.
initialization_commands:
  - >-
    for attempt in $(seq 30); do
    sudo apt-get update -q &&
    sudo DEBIAN_FRONTEND=noninteractive apt-get install -qy gcc python3-dev python3-venv tmux &&
    exit; sleep 10; done; exit 1
setup_commands:
  - *install
  # The image lists its own CUDA and cuDNN there, which would be loaded in place of torch's.
  - echo 'unset LD_LIBRARY_PATH' >>~/.rra-ray/env
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;
    ray start --head --port=6379 --include-dashboard=false --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
  - python ~/.rra-ray/source/cluster/announce.py ~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
