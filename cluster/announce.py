"""Tells a head which nodes its autoscaler may start. Usage: announce.py [CLUSTER_FILE]

`rra-ray tune` reads this from Ray to plan for GPUs while there are no workers yet, but Ray's own
autoscaler never writes it. Without a file, the node groups are those of this pod's RayCluster.
"""

import os
import sys
from pathlib import Path
from typing import Any

import yaml
from ray._raylet import GcsClient
from ray.autoscaler._private.kuberay.autoscaling_config import AutoscalingConfigProducer
from ray.core.generated.autoscaler_pb2 import ClusterConfig, NodeGroupConfig
from ray.util import get_node_ip_address


def node_groups(config: dict[str, Any]) -> ClusterConfig:
    return ClusterConfig(
        node_group_configs=[
            NodeGroupConfig(
                name=name,
                resources={key: int(amount) for key, amount in group["resources"].items()},
                max_count=1
                if name == config["head_node_type"]
                else min(group["max_workers"], config["max_workers"]),
            )
            for name, group in config["available_node_types"].items()
        ]
    )


def main() -> None:
    if len(sys.argv) > 1:
        config = yaml.safe_load(Path(sys.argv[1]).read_text())
    else:
        cluster = os.environ["RAY_CLUSTER_NAME"], os.environ["RAY_CLUSTER_NAMESPACE"]
        config = AutoscalingConfigProducer(*cluster)()
    head = GcsClient(f"{get_node_ip_address()}:6379")
    head.report_cluster_config(node_groups(config).SerializeToString())


if __name__ == "__main__":
    main()
