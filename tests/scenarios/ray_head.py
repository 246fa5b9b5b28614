"""A Ray head that keeps to loopback."""

import os
import secrets
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

LW = [sys.executable, "-c", "import sys; from lw_core.cli.main import main; sys.exit(main())"]


@contextmanager
def ray_head(home):
    """Yields a function that runs `lw` with some arguments on that cluster."""
    pytest.importorskip("ray", reason="needs the cluster extra")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Even with statistics off, a head asks the clouds' metadata services who hosts it unless it finds this file,
    # and tells a server that they are off. That server is a socket of ours here.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    sink = socket.create_server(("127.0.0.1", 0))
    alone = os.environ | {
        "HOME": str(home),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{sink.getsockname()[1]}",
        "no_proxy": "127.0.0.1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "PYTHONUNBUFFERED": "1",
    }
    start = "start --head --block --disable-usage-stats --include-dashboard=false --node-ip-address=127.0.0.1"
    command = [Path(sys.executable).with_name("ray"), *start.split(), f"--port={port}", "--num-cpus=2"]
    with sink, subprocess.Popen(command, env=alone, stdout=subprocess.PIPE, text=True) as head:
        try:
            assert any("Ray runtime started" in line for line in head.stdout)
            yield lambda *words: subprocess.run(
                [*LW, *words, "--ray", f"127.0.0.1:{port}"], env=alone, check=True, timeout=300
            )
        finally:
            head.terminate()
            head.stdout.read()
