"""Runs the manual's bash blocks, which need a checkout and what scripts/integration installs."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

pytestmark = [pytest.mark.integration, pytest.mark.skipif(sys.platform != "linux", reason="it needs Slurm")]

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```bash\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if BLOCK.search(page.read_text())]


class Model(BaseHTTPRequestHandler):
    """A UM-Bridge model of 100 inputs, whose Hessian is diag(1, 1/2, 1/3, …)."""

    def do_GET(self):
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        answer = {"protocolVersion": 1.0, "models": ["m"], "support": {"ApplyHessian": True}}
        answer |= {"inputSizes": [100], "outputSizes": [1]}
        answer["output"] = [v / i for i, v in enumerate(request.get("vec", []), 1)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET


@pytest.fixture
def url(repository):
    np.save(repository / "map.npy", np.ones(100))
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_bash_blocks(page, repository, url, tmp_path):
    # The scripts run this test, so it cannot run them.
    script = re.sub(r"(?m)^scripts/.*", "", "".join(BLOCK.findall(page.read_text())))
    command = ["bash", "-euo", "pipefail", "-c", script]
    if "srun" in script:
        command = ["sh", "integration/testdata/with_slurm.sh", *command]
    settings = {
        "URL": url,
        "GOBIN": str(tmp_path),
        "PIP_TARGET": str(tmp_path / "packages"),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # to pip, this means that there is none
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    subprocess.run(command, cwd=repository, env=os.environ | settings, check=True, timeout=900)
