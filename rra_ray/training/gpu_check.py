"""Whether this torch can use the GPUs that it sees. It counts them without asking that."""

import re
import socket

import torch

from rra_ray.errors import UserError

_OLDER_BUILD = (
    "torch for CUDA 12.6, which runs on driver 525 or newer and on GPUs as old as the V100: "
    "`pip install torch=={0}+cu126 --extra-index-url https://download.pytorch.org/whl/cu126`"
)


def gpu_fault() -> UserError | None:
    """Runs no kernel, so that a process which only asks holds no memory on any GPU."""
    if not (reason := _reason()):
        return None
    return UserError(
        f"torch {torch.__version__} cannot use a GPU on {socket.gethostname()}: {reason}. "
        "To do without that GPU, leave it out of CUDA_VISIBLE_DEVICES, which may be empty; "
        "on a cluster, before `ray start`."
    )


def _reason() -> str | None:
    if torch.version.hip:
        return None
    if not torch.version.cuda:
        return "it is a build for CPUs. Install a CUDA build"
    older = _OLDER_BUILD.format(torch.__version__.partition("+")[0])
    try:
        torch.cuda.init()
    except RuntimeError as error:
        return (
            f"CUDA {torch.version.cuda} does not start ({str(error).partition('. ')[0]}). "
            f"Install NVIDIA's driver 580 or newer, which CUDA 13 needs, or {older}"
        )
    built = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    for index in range(torch.cuda.device_count()):
        major, minor = torch.cuda.get_device_capability(index)
        kinds = [(kind, int(own) // 10) for kind, own in built if int(own) <= 10 * major + minor]
        # A binary runs within its major version. The driver compiles PTX for any later one.
        if not any(kind == "compute" or own == major for kind, own in kinds):
            return (
                f"it has no kernels for the {torch.cuda.get_device_name(index)} (compute "
                f"capability {major}.{minor}). Install "
                + ("a build of torch for a newer CUDA" if kinds else older)
            )
    return None
