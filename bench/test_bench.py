import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg

from bench import cases, floors, methods, page, peers, problems, products, scaling, timings
from bench.harness import ROOT, Bench, Trial
from bench.results import Results


def bench(*args):
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "python")])}
    return subprocess.run([sys.executable, "-m", "bench", *map(str, args)], env=env, capture_output=True, text=True)


def headings(text):
    return [line for line in text.splitlines() if line.startswith("#")]


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks run on Linux only")
def test_quick_run_fills_the_page_and_one_section_can_be_refreshed(tmp_path):
    run = bench("--quick", "--out", tmp_path)
    assert run.returncode == 0, run.stderr
    assert "| over floor |" in run.stdout
    template = Path(ROOT, "bench/page.md").read_text("utf-8")
    assert headings((tmp_path / "benchmarks.md").read_text("utf-8")) == headings(template)
    assert {p.name for p in (tmp_path / "img").iterdir()} == {"products.png", "headline.png"}

    before = json.loads((tmp_path / "results.json").read_text("utf-8"))
    assert "missed" not in before["space"]["text"]["space"] + before["tolerance"]["text"]["tolerance"]
    (tmp_path / "results.json").write_text(json.dumps(before | {"banded": {"machine": "another"}}), "utf-8")
    assert bench("--quick", "--out", tmp_path, "banded").returncode == 0
    assert json.loads((tmp_path / "results.json").read_text("utf-8")) == before


def test_a_part_that_was_not_measured_is_left_out(tmp_path):
    record = page.Record(tmp_path / "results.json")
    record.keep("banded", Results({"banded": "THE TABLE"}), {"commit": "abc", "machine": "a machine"})
    record.keep("banded", Results(failed=["it crashed"]), {"commit": "def", "machine": "a machine"})
    page.write(record.sections, tmp_path)
    text = (tmp_path / "benchmarks.md").read_text("utf-8")
    assert "THE TABLE" in text
    assert "- `banded`: commit abc, on a machine." in text
    parts = [heading for heading in headings(text) if heading.startswith("###")]
    assert parts == ["### Bands", "### Error against products"]  # the second has only a picture


def test_quick_run_cannot_replace_the_real_results():
    run = bench("--quick")
    assert run.returncode == 2
    assert "--quick needs --out" in run.stderr


def test_committed_page_is_made_from_the_committed_results(tmp_path):
    (tmp_path / "results.json").write_bytes(Path(ROOT, "bench/results.json").read_bytes())
    assert bench("--page", "--out", tmp_path).returncode == 0
    for committed in ROOT / "docs/benchmarks.md", ROOT / "README.md":
        assert (tmp_path / committed.name).read_text("utf-8") == committed.read_text("utf-8")


def test_a_cheap_but_wrong_run_does_not_meet_a_target():
    out, runs = Results(), [Trial(10, error=2), Trial(20, error=0.5), Trial(40, error=0.5)]
    assert products.score(out, "job", runs, allowed_error=1, target=30) == "20 (1 missed)"
    assert out.missed == ["Target missed: job, 30 products. Measured: 20 (1 missed)."]


def test_least_errors_of_a_matrix_with_known_blocks():
    a = np.zeros((16, 16))
    a[0, 8], a[1, 9], a[4, 0], a[5, 1] = 5, 3, 7, 4  # rank 2 in two blocks off the diagonal
    assert problems.best_hodlr(a, 1, leaf=4) == pytest.approx(5)
    assert problems.best_hodlr(a, 2, leaf=4) == pytest.approx(0)
    assert problems.best_banded(a, 4) == pytest.approx(np.hypot(5, 3))
    assert np.array_equal(problems.largest_in_rows(a + np.eye(16) / 2, 1)[:2], a[:2])


def test_greedy_hss_keeps_a_member_and_loses_more_than_hodlr():
    inverse, _ = problems.gallery("tridiag-inverse,d=2.05", 64)
    assert problems.greedy_hss(inverse, 2) < 1e-12
    cauchy, _ = problems.gallery("cauchy", 64)
    assert problems.greedy_hss(cauchy, 2) > problems.best_hodlr(cauchy, 2, leaf=4) > 0


def test_a_failing_case_is_noted_and_does_not_raise(tmp_path):
    out = scaling.scaling(cases.CASES[0], Bench(tmp_path, quick=True))  # nothing has been built there
    assert not out.text
    assert out.failed[0].startswith("n = 120, learn, Go: ")


def test_a_time_is_shown_beside_its_floor_and_its_fastest_peer():
    report = {"family": "diagonal", "method": "", "queries": {"total": 18, "check": 8}}
    run = {"n": 10**6, "pairs": 0, "shape": [10**6, 0, 0], "report": report, "peak": {"learn": 5e7}}
    run |= {"seconds": {"apply": {"Go": 4e-3}}, "peers": {"apply": {"slow": 1, "NumPy": 3e-3}}}
    rates = floors.Rates(1e12, 1e12, [(1e3, 48e9), (1e6, 24e9)])  # so 24 MB move in 1 ms
    assert "| apply | 1,000,000 | 4 ms | 4 | 3 ms, NumPy |" in timings.details([run], rates)
    assert timings.summary("diagonal", run) == "| `diagonal` | 1,000,000 |  |  | 4 ms (**0.75**) |  | 50 MB |"


def test_the_numpy_peers_recover_members():
    n, random = 60, np.random.default_rng(0)
    x, tx, full = random.standard_normal((n, 30)), random.standard_normal((n, 30)), random.standard_normal((n, n))
    column, row = full[:, 0], full[0]

    assert np.allclose(methods.diagonal(x, column[:, None] * x), column)
    assert peers.numpy_banded(np.triu(np.tril(full, 2), -2), 2, seed=0, products=8).error < 1e-8
    blocks = full[:, :4].reshape(-1, 4, 4)
    assert np.allclose(methods.blocks(x, linalg.block_diag(*blocks) @ x, 4), blocks)
    assert np.allclose(methods.circulant(x, linalg.circulant(column) @ x), column)
    found = methods.toeplitz(x, linalg.toeplitz(column, row) @ x)
    assert np.linalg.norm(found[:n] - column) < 0.1 * np.linalg.norm(column)

    low = full[:, :3] @ full[:3]
    u, v = methods.nystrom(low @ x, tx, low.T @ tx, 3)
    assert np.allclose(u @ v.T, low)
    assert peers.numpy_hss(problems.gallery("tridiag-inverse,d=3", 50)[0], 2, seed=0, products=20).error < 1e-6

    columns, values = methods.pursuit(x, 2 * x + np.roll(x, 7, axis=0) / 10, 2)
    assert np.array_equal(columns[:, 0], np.arange(n))
    assert np.allclose(values[0], [2, 0.1])
    assert np.allclose(methods.combination(x, (2 * full - low) @ x, [full, low]), [2, -1])
    assert methods.nearest(x, full @ x, [low, full + 0.1, full.T]) == 1
