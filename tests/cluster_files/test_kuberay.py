import os
import runpy
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml
from packaging.requirements import Requirement
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)

from tests.cluster_files.files import CLUSTER, CODE, ROOT, SCRIPTS

CLAIM, JOB, POLICY, RAY_CLUSTER = yaml.safe_load_all((CLUSTER / "kuberay.yaml").read_text())
SPEC = RAY_CLUSTER["spec"]
GROUPS = [SPEC["headGroupSpec"], *SPEC["workerGroupSpecs"]]
PODS = [
    {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, **group["template"]}
    for group in GROUPS
]


def test_kubernetes_accepts_the_pods_and_plain_objects():
    schemas = pytest.importorskip("kubernetes_validate")
    for manifest in (CLAIM, JOB, POLICY, *PODS):
        schemas.validate(manifest, "1.33", strict=True)
    with pytest.raises(schemas.ValidationError):
        schemas.validate(PODS[0] | {"spec": {"container": []}}, "1.33", strict=True)


def closed(schema):
    """A CRD's schema admits unknown fields, which Kubernetes then drops."""
    schema = dict(schema)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = closed(schema[key])
    if "properties" in schema:
        schema["properties"] = {name: closed(own) for name, own in schema["properties"].items()}
        if not schema.get("x-kubernetes-preserve-unknown-fields"):
            schema.setdefault("additionalProperties", False)
    return schema


def test_kuberay_accepts_the_cluster():
    if "RRA_KUBERAY_CRD" not in os.environ:
        pytest.skip("set RRA_KUBERAY_CRD to KubeRay's ray.io_rayclusters.yaml")
    crd = yaml.safe_load(Path(os.environ["RRA_KUBERAY_CRD"]).read_text())["spec"]
    assert crd["names"]["kind"] == RAY_CLUSTER["kind"]
    versions = {f"{crd['group']}/{version['name']}": version for version in crd["versions"]}
    schema = closed(versions[RAY_CLUSTER["apiVersion"]]["schema"]["openAPIV3Schema"])
    validator = jsonschema.Draft4Validator(schema)
    assert [f"{e.json_path}: {e.message}" for e in validator.iter_errors(RAY_CLUSTER)] == []
    misspelt = SPEC | {"workerGroupSpecs": [GROUPS[1] | {"maxReplica": 1}]}
    assert not validator.is_valid(RAY_CLUSTER | {"spec": misspelt})


def test_the_autoscaler_reads_gpu_workers_that_scale_to_zero():
    applied = RAY_CLUSTER | {"metadata": RAY_CLUSTER["metadata"] | {"namespace": "research"}}
    config = _derive_autoscaling_config_from_ray_cr(applied)
    assert config["available_node_types"]["gpu"]["min_workers"] == 0
    groups = runpy.run_path(CLUSTER / "announce.py")["node_groups"](config).node_group_configs
    found = [(g.resources["CPU"], g.resources["GPU"], g.max_count) for g in groups]
    assert found == [(0, 0, 1), (3, 1, 8)]


def test_only_the_cluster_s_own_pods_connect_and_with_a_token():
    ours = {"matchLabels": {"ray.io/cluster": RAY_CLUSTER["metadata"]["name"]}}
    assert POLICY["spec"]["podSelector"] == ours
    assert POLICY["spec"]["ingress"] == [{"from": [{"podSelector": ours}]}]
    assert SPEC["authOptions"] == {"mode": "token"}
    assert GROUPS[0]["serviceType"] == "ClusterIP"
    assert GROUPS[0]["rayStartParams"]["dashboard-host"] == "127.0.0.1"
    assert all(group["rayStartParams"]["disable-usage-stats"] == "true" for group in GROUPS)


@pytest.mark.parametrize("pod", PODS, ids=["head", "worker"])
def test_data_and_studies_are_on_the_shared_volume(pod):
    (container,), (volume,) = pod["spec"]["containers"], pod["spec"]["volumes"]
    assert volume["persistentVolumeClaim"]["claimName"] == CLAIM["metadata"]["name"]
    (mount,) = container["volumeMounts"]
    settings = {each["name"]: each["value"] for each in container["env"]}
    assert all(settings[name].startswith(mount["mountPath"]) for name in ("RRA_DATA", "RRA_RUNS"))


def test_the_volume_is_handed_to_the_pods_user_without_fs_group():
    job, head = JOB["spec"]["template"]["spec"], PODS[0]["spec"]
    (chown,), (ray,) = job["containers"], head["containers"]
    assert job["volumes"] == head["volumes"]
    assert (chown["image"], chown["volumeMounts"]) == (ray["image"], ray["volumeMounts"])
    user, folder = head["securityContext"]["runAsUser"], ray["volumeMounts"][0]["mountPath"]
    assert chown["command"][-1].startswith(f"chown {user} {folder} ")


def test_a_restricted_namespace_admits_every_container_of_the_cluster():
    containers = [container for pod in PODS for container in pod["spec"]["containers"]]
    for own in (SPEC["autoscalerOptions"], *containers):
        assert own["securityContext"]["allowPrivilegeEscalation"] is False
        assert own["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    for context in (pod["spec"]["securityContext"] for pod in PODS):
        assert context["runAsNonRoot"] and context["seccompProfile"] == {"type": "RuntimeDefault"}


def test_the_image_finds_the_driver_where_gke_mounts_it():
    assert " LD_LIBRARY_PATH=/usr/local/nvidia/lib64 " in (CLUSTER / "Dockerfile").read_text()


def test_kuberay_is_told_the_version_of_ray_that_the_image_has():
    assert f" ray=={SPEC['rayVersion']} " in (CLUSTER / "setup.sh").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (ray,) = (own for own in map(Requirement, project["dependencies"]) if own.name == "ray")
    assert SPEC["rayVersion"] in ray.specifier


def test_only_code_goes_into_the_image():
    ignore = (CLUSTER / "Dockerfile.dockerignore").read_text().splitlines()
    assert "*" in ignore
    assert {line[1:] for line in ignore if line.startswith("!")} == CODE | SCRIPTS
    lines = (CLUSTER / "Dockerfile").read_text().splitlines()
    copied = {name for line in lines if line.startswith("COPY") for name in line.split()[2:-1]}
    assert copied == CODE | SCRIPTS
