import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg

from bench import cases, floors, methods, peers, problems, products, scaling, timings
from bench.harness import ROOT, Bench, Trial
from bench.results import Results

PAGES = "benchmarks.md", "timings.md"


def bench(*args):
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "python")])}
    return subprocess.run([sys.executable, "-m", "bench", *map(str, args)], env=env, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks run on Linux only")
def test_quick_run_fills_the_page_and_one_section_can_be_refreshed(tmp_path):
    run = bench("--quick", "--out", tmp_path)
    assert run.returncode == 0, run.stderr
    assert "| ellipse, symmetric |" in run.stdout
    for page in PAGES:
        assert "not measured yet" not in (tmp_path / page).read_text("utf-8")
    assert {p.name for p in (tmp_path / "img").iterdir()} == {"products.png", "headline.png"}

    before = json.loads((tmp_path / "results.json").read_text("utf-8"))
    (tmp_path / "results.json").write_text(json.dumps(before | {"banded": {"machine": "another"}}), "utf-8")
    assert bench("--quick", "--out", tmp_path, "banded").returncode == 0
    assert json.loads((tmp_path / "results.json").read_text("utf-8")) == before

    # One family is measured again, and a call that outlasts the patience is not repeated.
    assert bench("--quick", "--out", tmp_path, "--patience", 0, "scaling:banded").returncode == 0
    after = json.loads((tmp_path / "results.json").read_text("utf-8"))
    assert [name for name in before if before[name] != after[name]] == ["scaling:banded"]
    assert set(before["scaling:banded"]["data"][0]["seconds"]["fit"]) == {"Go", "AVX2", "command", "Python"}
    assert set(after["scaling:banded"]["data"][0]["seconds"]["fit"]) == {"Go"}


def test_quick_run_cannot_replace_the_real_results():
    run = bench("--quick")
    assert run.returncode == 2
    assert "--quick needs --out" in run.stderr


def test_committed_page_is_made_from_the_committed_results(tmp_path):
    (tmp_path / "results.json").write_bytes(Path(ROOT, "bench/results.json").read_bytes())
    assert bench("--page", "--out", tmp_path).returncode == 0
    for page in PAGES:
        assert (tmp_path / page).read_text("utf-8") == Path(ROOT, "docs", page).read_text("utf-8")


def test_a_cheap_but_wrong_run_does_not_meet_a_target():
    out, runs = Results(), [Trial(10, error=2), Trial(20, error=0.5), Trial(40, error=0.5)]
    assert products.score(out, "job", runs, allowed_error=1, target=30) == "**20 (2, 1)**"
    assert out.missed == ["job, 30 products. Measured: 20 (2, 1)."]


def test_least_errors_of_a_matrix_with_known_blocks():
    a = np.zeros((16, 16))
    a[0, 8], a[1, 9], a[4, 0], a[5, 1] = 5, 3, 7, 4  # rank 2 in two blocks off the diagonal
    assert problems.best_hodlr(a, 1, leaf=4) == pytest.approx(5)
    assert problems.best_hodlr(a, 2, leaf=4) == pytest.approx(0)
    assert problems.best_banded(a, 4) == pytest.approx(np.hypot(5, 3))
    assert problems.butterfly_bound(a, 1, leaf=4) == pytest.approx(5)
    assert np.array_equal(problems.largest_in_rows(a + np.eye(16) / 2, 1)[:2], a[:2])


def test_greedy_hss_keeps_a_member_and_loses_more_than_hodlr():
    inverse, _ = problems.gallery("tridiag-inverse,d=2.05", 64)
    assert problems.greedy_hss(inverse, 2) < 1e-12
    cauchy, _ = problems.gallery("cauchy", 64)
    assert problems.greedy_hss(cauchy, 2) > problems.best_hodlr(cauchy, 2, leaf=4) > 0


def test_a_failing_case_is_noted_and_does_not_raise(tmp_path):
    out = scaling.scaling(cases.CASES[0], Bench(tmp_path, quick=True))  # nothing has been built there
    assert out.data == []
    assert out.failed[0].startswith("n = 120, learn, Go: ")


def timed_diagonal(n, go, peer):
    report = {"family": "diagonal", "method": "", "queries": {"total": 18, "check": 8}, "stop": "eps", "met": True}
    times = {"seconds": {"apply": {"Go": go}}, "peers": {"apply": {"NumPy": peer}}, "peak": {}}
    return {"n": n, "pairs": 0, "shape": [n, 0, 0], "report": report} | times


def test_each_mark_needs_its_own_reason():
    rates = floors.Rates(1e12, 1e12, [(1e3, 48e9), (1e6, 24e9)])
    runs = [timed_diagonal(100, 1e-6, 1e-5), timed_diagonal(10**4, 1e-5, 2e-5), timed_diagonal(10**6, 4.9e-3, 3e-3)]
    small, middle, large = timings.cells("diagonal", runs, rates)
    assert (middle.floor, large.floor, large.growth()) == pytest.approx((5e-6, 1e-3, 490**0.5))
    assert (small.marks(), middle.marks(), large.marks()) == (["floor"], [], ["peer", "growth"])

    reasons = {"apply": [{"families": ["diagonal"], "marks": ["peer"], "why": "Because."}]}
    assert small.reason("floor", reasons) == timings.FIXED_COSTS
    assert [large.reason(mark, reasons) for mark in large.marks()] == ["Because.", timings.UNEXPLAINED]
    runs[2] = timed_diagonal(10**6, 4e-3, 3e-3)  # grows 20 times, and its floor 14 times
    assert timings.cells("diagonal", runs, rates)[2].reason("growth", reasons) == timings.FLOOR_GROWS


def test_reasons_name_real_families_and_marks():
    for operation, entries in timings.read_reasons().items():
        assert operation in timings.OPERATIONS
        for entry in entries:
            assert set(entry["families"]) <= {case.name for case in cases.CASES}
            assert set(entry["marks"]) <= {"floor", "peer", "growth"}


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
