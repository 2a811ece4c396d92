"""The files for `ray up`, and the stack behind the AWS one."""

import json
import runpy
import subprocess
from pathlib import Path

import pytest
from ray.autoscaler._private.util import prepare_config, validate_config

from tests.cluster_files.files import CLUSTER, CODE, ROOT, SCRIPTS, load, tool


@pytest.fixture(params=["gpu.yaml", "on-premises.yaml"])
def config(request):
    """With Ray's defaults filled in, since those are the unsafe ones."""
    return prepare_config(load(request.param))


@pytest.fixture
def aws():
    return prepare_config(load("gpu.yaml"))


def commands(config):
    return [line for key, lines in config.items() if key.endswith("_commands") for line in lines]


def resources(kind):
    found = load("aws-stack.yaml")["Resources"].items()
    return {name: each["Properties"] for name, each in found if each["Type"] == f"AWS::{kind}"}


def test_ray_accepts_the_file(config):
    validate_config(config)
    with pytest.raises(Exception, match="auth_mod"):
        validate_config(config | {"auth_mod": "token"})


def test_commands_are_valid_shell(config):
    script = "\n".join(f"({line})" for line in commands(config))
    assert subprocess.run(["bash", "-n", "-c", script]).returncode == 0


def test_ray_starts_with_a_token_and_without_dashboard_or_reports(config):
    assert config["auth_mode"] == "token"
    head, worker = sorted((c for c in commands(config) if "ray start" in c), key=len, reverse=True)
    assert "--include-dashboard=false" in head
    assert "--disable-usage-stats" in head and "--disable-usage-stats" in worker
    assert not [c for c in commands(config) if "0.0.0.0" in c or "pip install" in c]


def test_only_code_is_shipped(config):
    assert CODE < set(config["file_mounts"].values()) <= CODE | SCRIPTS | {"cluster/watch.py"}
    for remote, local in config["file_mounts"].items():
        assert remote == f"~/.rra-ray/source/{local}"
        assert (ROOT / local).exists()


def test_stray_data_stay_behind_and_the_package_does_not(config, tmp_path):
    def sent(folder):
        excludes = [f"--exclude={pattern}" for pattern in config["rsync_exclude"]]
        command = [tool("rsync"), "-an", "--out-format=%n", *excludes, f"{folder}/", tmp_path / "t"]
        names = subprocess.check_output(command, text=True).splitlines()
        return {Path(name) for name in names if (folder / name).is_file()}

    spaces = tmp_path / "spaces"
    (spaces / "runs").mkdir(parents=True)
    for name in ("mine.yaml", "runs/study.yaml", "a.csv", "a.csv.gz", "a.parquet"):
        (spaces / name).touch()
    assert sent(spaces) == {Path("mine.yaml")}
    package = ROOT / "rra_ray"
    files = (file for file in package.rglob("*") if "__pycache__" not in file.parts)
    assert sent(package) == {file.relative_to(package) for file in files if file.is_file()}


def test_ec2_accepts_each_node_config(aws):
    loaders = pytest.importorskip("botocore.loaders")
    from botocore.model import ServiceModel
    from botocore.validate import ParamValidator

    ec2 = ServiceModel(loaders.Loader().load_service_model("ec2", "service-2"))
    shape = ec2.operation_model("RunInstances").input_shape
    for group in aws["available_node_types"].values():
        request = {**group["node_config"], "MinCount": 1, "MaxCount": 1}
        request["SubnetId"] = request.pop("SubnetIds")[0]  # as Ray does
        assert ParamValidator().validate(request, shape).generate_report() == ""
        assert request["InstanceType"] in shape.members["InstanceType"].enum
        assert ParamValidator().validate(request | {"Encrypted": True}, shape).has_errors()


def test_aws_nodes_are_private_and_leave_no_readable_disk(aws):
    assert aws["provider"]["use_internal_ips"] is True
    assert aws["provider"]["cache_stopped_nodes"] is False
    for group in aws["available_node_types"].values():
        node = group["node_config"]
        # Left out, Ray would open SSH to the world and grant all of S3 and EC2.
        assert node["SecurityGroupIds"] and node["SubnetIds"] and node["IamInstanceProfile"]
        assert node["MetadataOptions"]["HttpTokens"] == "required"
        (disk,) = node["BlockDeviceMappings"]
        assert disk["Ebs"]["Encrypted"] and disk["Ebs"]["DeleteOnTermination"]


def test_the_head_is_on_demand_and_spot_workers_scale_to_zero(aws):
    head, gpu = (aws["available_node_types"][name] for name in ("head", "gpu"))
    assert "InstanceMarketOptions" not in head["node_config"]
    assert gpu["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert gpu["min_workers"] == 0


def test_the_head_announces_gpus_that_it_has_yet_to_start(aws):
    assert "announce.py" in aws["head_start_ray_commands"][-1]
    node_groups = runpy.run_path(CLUSTER / "announce.py")["node_groups"]
    groups = node_groups(aws | {"max_workers": 3}).node_group_configs
    assert [(dict(group.resources), group.max_count) for group in groups] == [
        ({"CPU": 0, "GPU": 0}, 1),
        ({"CPU": 4, "GPU": 1}, 3),
    ]


def test_cloudformation_accepts_the_stack():
    lint = subprocess.run([tool("cfn-lint"), CLUSTER / "aws-stack.yaml"], capture_output=True)
    assert lint.returncode == 0, lint.stdout.decode()


def test_the_stack_makes_the_profiles_that_nodes_name(aws):
    made = {
        each["InstanceProfileName"]["Fn::Sub"].replace("${AWS::StackName}", aws["cluster_name"])
        for each in resources("IAM::InstanceProfile").values()
    }
    groups = aws["available_node_types"].values()
    assert made == {group["node_config"]["IamInstanceProfile"]["Name"] for group in groups}


def test_the_stack_lets_nothing_in():
    assert "SecurityGroupIngress" not in resources("EC2::SecurityGroup")["Nodes"]
    (rule,) = resources("EC2::SecurityGroupIngress").values()
    assert rule["SourceSecurityGroupId"] == rule["GroupId"]
    assert not any(s.get("MapPublicIpOnLaunch") for s in resources("EC2::Subnet").values())
    bucket = resources("S3::Bucket")["Bucket"]
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert bucket["BucketEncryption"]


def test_workers_reach_studies_but_not_datasets():
    worker = resources("IAM::Role")["WorkerRole"]
    assert "Policies" not in worker and worker["ManagedPolicyArns"] == [{"Ref": "WriteStudies"}]
    policy = json.dumps(resources("IAM::ManagedPolicy")["WriteStudies"])
    assert policy.count("*") == policy.count("/runs/*") == 1
    assert "RRA_RUNS=s3://CHANGE-ME/runs " in load("gpu.yaml")["setup_commands"][0]
