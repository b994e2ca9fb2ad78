"""Installs the package as users do, away from the checkout. It needs Go, git, pip and hatchling."""

import os
import subprocess
import sys
import zipfile

import pytest

pytestmark = [pytest.mark.integration, pytest.mark.skipif(os.name != "posix", reason="it assumes a folder bin")]

PROGRAM = """
import importlib.metadata, sys
import numpy as np
from scipy.sparse.linalg import cg
import matprobe

assert matprobe.__file__.startswith(sys.argv[1])
assert matprobe.__version__ == importlib.metadata.version("matprobe")
x = np.linspace(0, 1, 1000)
K = 1 / (1 + 400 * (x - x[:, None]) ** 2) + 1e-3 * np.eye(1000)
B = matprobe.learn(lambda v: K @ v, "hss", shape=K.shape, tol=1e-8, psd=True)
b = np.random.default_rng(0).normal(size=1000)
assert cg(K, b, maxiter=50)[1] > 0
assert cg(K, b, M=B.inverse(), maxiter=5)[1] == 0
"""


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MATPROBE_BINARY")}
    return subprocess.check_output(command, text=True, env=environment | options.pop("env", {}), **options)


@pytest.fixture(scope="module")
def built(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--directory", folder, cwd=repository)
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


def test_the_wheel_is_for_one_platform_and_typed(built):
    assert "-py3-none-" in built["wheel"].name
    assert not built["wheel"].name.endswith("-any.whl")
    with zipfile.ZipFile(built["wheel"]) as wheel:
        assert "matprobe/py.typed" in wheel.namelist()


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_install_learn_and_precondition(source, built, repository, tmp_path):
    prefix = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    python = prefix / "bin/python"
    # The new environment borrows NumPy, SciPy, pip and hatchling, so that nothing is downloaded.
    borrowed = [path for path in sys.path if path.endswith("-packages")]
    (next(prefix.glob("lib/*/site-packages")) / "borrowed.pth").write_text("\n".join(borrowed))
    what = built.get(source, f"git+{repository.as_uri()}")
    run(python, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation", "--no-deps", what)

    run(python, "-c", PROGRAM, prefix, cwd=tmp_path, env={"PATH": ""})
    assert "true error" in run("matprobe", "demo", env={"PATH": str(prefix / "bin")})
