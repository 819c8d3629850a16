import importlib.util

import pytest
from support import run_cli, write_shapes

collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return write_shapes(tmp_path_factory.mktemp("shapes"))


@pytest.fixture(scope="session")
def trained(shapes, tmp_path_factory):
    run = tmp_path_factory.mktemp("runs") / "shapes"
    options = ["--architecture", "fast", "--size", 96, "--epochs", 120, "--set", "validations=2"]
    assert run_cli("train", shapes, "--out", run, *options) == 0
    return run
