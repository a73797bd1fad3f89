"""Runs the Triton server that PyPI's nvidia-pytriton bundles, on loopback only."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tritonclient.http

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 60


class Addresses(NamedTuple):
    http: str
    grpc: str


def find_free_ports() -> tuple[int, int]:
    with socket.create_server((HOST, 0)) as first, socket.create_server((HOST, 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def is_ready(address: str) -> bool:
    with contextlib.suppress(OSError), tritonclient.http.InferenceServerClient(address) as client:
        return bool(client.is_server_ready())
    return False


@contextlib.contextmanager
def serve(repository: Path, variables: dict[str, str]) -> Iterator[Addresses]:
    """Serves every model of a repository.

    The models run on this Python, with its installed packages and these environment variables.
    """
    packages = Path(str(importlib.metadata.distribution("nvidia-pytriton").locate_file("")))
    bundle = packages / "pytriton" / "tritonserver"
    stub = bundle / "python_backend_stubs" / sysconfig.get_python_version()
    libraries = [str(packages / "nvidia_pytriton.libs"), sysconfig.get_config_var("LIBDIR")]
    environment = {
        **os.environ,
        **variables,
        "LD_LIBRARY_PATH": os.pathsep.join(libraries),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    http, grpc = find_free_ports()
    addresses = Addresses(f"{HOST}:{http}", f"{HOST}:{grpc}")

    with tempfile.TemporaryDirectory() as directory:
        # The backend loads its stub, which embeds one Python version, from its own directory.
        for part in (bundle / "backends" / "python", stub):
            shutil.copytree(part, Path(directory, "python"), dirs_exist_ok=True)
        command = [
            str(bundle / "bin" / "tritonserver"),
            f"--model-repository={repository}",
            f"--backend-directory={directory}",
            f"--http-address={HOST}",
            f"--http-port={http}",
            f"--grpc-address={HOST}",
            f"--grpc-port={grpc}",
            "--allow-metrics=false",
            "--allow-sagemaker=false",
            "--allow-vertex-ai=false",
            "--disable-auto-complete-config",
            "--exit-timeout-secs=5",  # how long to wait for clients that stay connected
        ]
        log = Path(directory, "log")
        with log.open("w") as output:
            server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not is_ready(addresses.http):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Triton did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield addresses
        finally:
            server.terminate()
            try:
                server.wait(TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                server.kill()
                server.wait()
