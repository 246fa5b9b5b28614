"""What a sweep asks of Ray, seen by a stand-in. test_sweeps.py has a real cluster."""

import os
import socket
import sys
import tomllib
from pathlib import Path
from unittest.mock import MagicMock

import pytest

from lw_core.errors import LatentWorldError
from lw_core.scenarios.sweeps import workers


@pytest.fixture
def ray(monkeypatch):
    stand_in = MagicMock(**{"cluster_resources.return_value": {"CPU": 3.0}, "exceptions.RayError": ChildProcessError})
    monkeypatch.setitem(sys.modules, "ray", stand_in)
    return stand_in


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"ray://127.0.0.1:{server.getsockname()[1]}"


def test_the_cluster_extra_has_rays_client():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["optional-dependencies"]["cluster"][0].startswith("ray[client]")


def test_a_client_address_is_joined_and_the_nodes_are_told_the_device(ray, address, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", MagicMock())
    monkeypatch.setenv("LW_DEVICE", "cpu")
    with workers.cluster(address) as pool:
        pool.submit(os.getenv, "LW_DEVICE")
    assert ray.init.call_args.args == (address,) and pool.count == 3 and ray.shutdown.called
    (function,), remote = ray.remote.return_value.call_args.args, ray.remote.return_value.return_value
    monkeypatch.delenv("LW_DEVICE")
    assert function(*remote.remote.call_args.args) == "cpu"


def test_without_the_client_the_message_says_what_to_install(ray, address, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)
    with pytest.raises(LatentWorldError, match=r"pip install '\.\[cluster\]'"), workers.cluster(address):
        pass
    assert not ray.init.called
