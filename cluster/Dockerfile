# The image for kuberay.yaml. From the root of the checkout:
#   docker build -f cluster/Dockerfile -t IMAGE .
FROM python:3.12-slim-bookworm

# Triton needs gcc. KubeRay's health probes need wget and ray[default].
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 ray
USER 1000
WORKDIR /home/ray

COPY --chown=ray pyproject.toml README.md LICENSE .rra-ray/source/
COPY --chown=ray rra_ray .rra-ray/source/rra_ray
COPY --chown=ray search_spaces .rra-ray/source/search_spaces
COPY --chown=ray cluster/setup.sh cluster/announce.py .rra-ray/source/cluster/
# A login shell resets PATH, and KubeRay can be set to start Ray in one.
RUN bash .rra-ray/source/cluster/setup.sh "ray[default]" boto3 \
    && echo '. ~/.rra-ray/env' >>.profile \
    && ln -s .rra-ray/source/search_spaces search_spaces

# GKE mounts the driver in /usr/local/nvidia and does not tell the linker.
ENV PATH=/home/ray/.rra-ray/venv/bin:$PATH:/usr/local/nvidia/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=off
