"""A real S3-compatible server: SeaweedFS, on addresses of this machine."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack

from tests.search.command import wait_until

AVAILABLE = shutil.which("weed") is not None
_MAKE_BUCKET = (
    # Only `from_uri` reads AWS_ENDPOINT_URL; the constructor would turn to Amazon.
    "from pyarrow import fs; s3, _ = fs.FileSystem.from_uri('s3://icu?allow_bucket_creation=true');"
    "s3.create_dir('icu'); f = s3.open_output_stream('icu/ready'); f.write(bytes(10**7)); f.close()"
)


class Seaweed:
    def __init__(self, folder, host="127.0.0.1", prefix=()):
        folder.mkdir(exist_ok=True)
        keys = {"accessKey": "test", "secretKey": "test-secret"}
        identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{s}.port{k}" for s in ("master", "volume", "filer", "s3") for k in ("", ".grpc")]
        with ExitStack() as stack:
            servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
            ports = {name: own.getsockname()[1] for name, own in zip(names, servers, strict=True)}
        self._prefix, self._folder = prefix, folder
        self._command = [*prefix, "weed", "server", "-s3", f"-dir={folder}", f"-ip={host}"]
        self._command += [f"-ip.bind={host}", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0"]
        self._command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64"]
        self._command += ["-volume.max=50", "-volume.minFreeSpace=0", "-master.peers=none"]
        self._command += [f"-{name}={port}" for name, port in ports.items()]
        self.env = {
            "AWS_ENDPOINT_URL": f"http://{host}:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.start()

    def start(self):
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, cwd=self._folder)
        probe = [*self._prefix, sys.executable, "-c", _MAKE_BUCKET]
        env = os.environ | self.env
        try:
            wait_until(lambda: not subprocess.run(probe, env=env, capture_output=True).returncode)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()
