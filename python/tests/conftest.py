import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import matprobe

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory):
    """Builds the command unless MATPROBE_BINARY names one, and lets child processes find it and the package."""
    path = os.environ.get("MATPROBE_BINARY")
    if not path:
        path = tmp_path_factory.mktemp("bin") / ("matprobe.exe" if os.name == "nt" else "matprobe")
        build = ["go", "build", "-o", path, "./cmd/matprobe"]
        subprocess.run(build, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    path = Path(path).resolve()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MATPROBE_BINARY", str(path))
        patch.setenv("PATH", str(path.parent), prepend=os.pathsep)
        patch.setenv("PYTHONPATH", str(ROOT / "python"), prepend=os.pathsep)
        yield str(path)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--no-gpg-sign", "--message=test"]:
        subprocess.run([*git, *command], cwd=folder, check=True)
    return folder


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def A(rng):
    """60×40, of rank 3, with small whole entries."""
    return (rng.integers(-3, 4, (60, 3)) @ rng.integers(-3, 4, (3, 40))).astype(float)


@pytest.fixture
def T(rng):
    """Tridiagonal, well conditioned and not symmetric."""
    return np.diag(rng.uniform(4, 5, 50)) + np.diag(rng.normal(size=49), 1) + np.diag(rng.normal(size=49), -1)


@pytest.fixture
def B(T):
    with matprobe.learn(T, "banded:1") as model:
        yield model


@pytest.fixture
def script(tmp_path):
    """Writes a Python program, and returns the command that runs it."""

    def write(text):
        path = tmp_path / "program.py"
        path.write_text("import os, sys, time\nimport numpy as np\nimport matprobe\n" + textwrap.dedent(text))
        return [sys.executable, str(path)]

    return write
