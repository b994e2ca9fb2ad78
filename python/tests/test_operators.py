"""Every way of giving an operator, and every way that one can go wrong."""

import time
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import matprobe


def assert_learns(source, expected, family="lowrank:3", atol=1e-9, **options):
    model = matprobe.learn(source, family, **options)
    assert_allclose(model.toarray(), expected, atol=atol)
    return model


def unaligned(A):
    return np.frombuffer(b"\0" + A.tobytes(), offset=1).reshape(A.shape)


ARRAYS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda A: np.repeat(A, 2, axis=1)[:, ::2],
    "reversed": lambda A: A[::-1].copy()[::-1],
    "unaligned": unaligned,
    "big-endian": lambda A: A.astype(">f8"),
    "float32": lambda A: A.astype(np.float32),
    "float16": lambda A: A.astype(np.float16),
    "longdouble": lambda A: A.astype(np.longdouble),
    "int8": lambda A: A.astype(np.int8),
    "list": np.ndarray.tolist,
    "matrix": lambda A: A.view(np.matrix),
    "masked": np.ma.array,
    "csr_matrix": sparse.csr_matrix,
    "csc_array": sparse.csc_array,
    "coo int": lambda A: sparse.coo_array(A.astype(int)),
    "lil": sparse.lil_array,
    "dok": sparse.dok_matrix,
    "wrapped": aslinearoperator,
}


@pytest.mark.parametrize("form", ARRAYS)
@pytest.mark.parametrize("options", [{}, {"memory": "1GB"}], ids=["copied", "multiplied here"])
def test_stored_matrices(form, options, A):
    assert_learns(ARRAYS[form](A), A, **options)


@pytest.mark.parametrize("form", ["C", "Fortran", "csr_matrix", "csc_array"])
def test_the_command_multiplies_by_its_own_copy(form, A, monkeypatch):
    monkeypatch.setattr("matprobe._operators.Operator.receive", None)
    assert_learns(ARRAYS[form](A), A)
    assert_learns(ARRAYS[form](0 * A), 0 * A)


def test_a_sparse_matrix_with_unsorted_and_repeated_entries():
    S = sparse.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 1], [0, 3, 4]))
    assert_learns(S, [[2, 4], [0, 4]], "banded:1")


def test_files_models_and_the_gallery(A, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("-a b.npy", A)
    assert_learns(tmp_path / "-a b.npy", A)
    model = assert_learns("-a b.npy", A)
    assert_learns(model, A)
    assert_learns(model.T, A.T)
    assert matprobe.learn("gallery:poisson,n=64", "lowrank:2").shape == (64, 64)


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, aslinearoperator])
def test_the_inverse_of_a_stored_matrix_is_factorised(store, T):
    model = assert_learns(store(T), np.linalg.inv(T), "hss", tol=1e-10, inverse=True)
    assert "inner" not in model.report["queries"]


def test_the_inverse_and_the_root_of_a_function_are_iterated(T):
    S = T + T.T
    options = {"shape": 50, "symmetric": True, "tol": 1e-8}
    model = assert_learns(S.dot, np.linalg.inv(S), "hss", 1e-7, inverse=True, **options)
    assert model.report["queries"]["inner"] > 0
    root = matprobe.learn(S.dot, "hss", func="sqrt", **options).toarray()
    assert_allclose(root @ root, S, atol=1e-5)


class Counted:
    def __init__(self, A):
        self.A, self.seen = A, []

    def forward(self, x):
        self.seen.append(x)
        return self.A @ x

    def backward(self, x):
        self.seen.append(x)
        return self.A.T @ x

    def products(self):
        return sum(x.size // len(x) for x in self.seen)


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions(vectorized, dtype, A):
    f = Counted(A.astype(dtype))
    options = {"shape": A.shape, "transpose": f.backward, "vectorized": vectorized, "dtype": dtype, "max_block": 3}
    model = assert_learns(f.forward, A, atol=1e4 * np.finfo(dtype).eps, **options)
    assert {(x.ndim, x.dtype.type) for x in f.seen} == {(1 + vectorized, dtype)}
    assert max(x.size // len(x) for x in f.seen) == (3 if vectorized else 1)
    assert f.products() == model.report["queries"]["total"]


def test_float32_answers_need_no_declaring(A):
    assert_learns(lambda x: (A @ x).astype(np.float32), A, atol=1e-3, shape=A.shape, transpose=A.T.dot)


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_function_may_change_and_keep_its_argument(vectorized):
    kept = []

    def double(x):
        x *= 2
        kept.append((x, x.copy()))
        return x

    assert_learns(double, 2 * np.eye(30), "banded:2", shape=30, vectorized=vectorized)
    assert all((x == copy).all() for x, copy in kept)


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: LinearOperator((50, 50), f, dtype=float)])
def test_a_function_may_use_one_array_for_all_answers(wrap, T):
    out = np.empty(50)
    assert_learns(wrap(lambda x: np.matmul(T, x, out=out)), T, "banded:1", shape=50)


@pytest.mark.parametrize("form", [list, lambda y: y[:, None], lambda y: y[None], lambda y: y.repeat(2)[::2]])
def test_forms_of_an_answer(form, T):
    assert_learns(lambda x: form(T @ x), T, "banded:1", shape=50)


def test_workers_are_threads(T):
    busy, overlaps = [], []

    def slow(x):
        busy.append(x)
        time.sleep(0.03)
        overlaps.append(len(busy))
        busy.pop()
        return T @ x

    model = matprobe.learn(slow, "banded:1", shape=50, workers=4)
    assert max(overlaps) > 1
    assert (model.toarray() == matprobe.learn(T.dot, "banded:1", shape=50).toarray()).all()


def subclass(f, **methods):
    bound = {name: lambda self, *x, method=method: method(*x) for name, method in methods.items()}
    return type("Subclass", (LinearOperator,), bound)(float, f.A.shape)


def custom(f, **methods):
    return LinearOperator(f.A.shape, f.forward, dtype=float, **methods)


def raising(error):
    def rmatvec(x):
        raise error

    return rmatvec


def flipped(f):
    return LinearOperator(f.A.T.shape, f.backward, dtype=float)


WITH_TRANSPOSE = {
    "rmatvec": lambda f: custom(f, rmatvec=f.backward),
    "rmatmat": lambda f: custom(f, matmat=f.forward, rmatmat=f.backward),
    "_rmatvec": lambda f: subclass(f, _matvec=f.forward, _rmatvec=f.backward),
    "_rmatmat": lambda f: subclass(f, _matmat=f.forward, _rmatmat=f.backward),
    "_adjoint": lambda f: subclass(f, _matvec=f.forward, _adjoint=lambda: flipped(f)),
    "composite": lambda f: (-custom(f, rmatvec=f.backward) @ aslinearoperator(-np.eye(40)) ** 1).T.T,
    "adjoint": lambda f: LinearOperator(f.A.T.shape, f.backward, f.forward, dtype=float).H,
    "duck": lambda f: SimpleNamespace(shape=f.A.shape, matvec=f.forward, rmatvec=f.backward),
}
WITHOUT_TRANSPOSE = {
    "custom": custom,
    "subclass": lambda f: subclass(f, _matvec=f.forward),
    "sum": lambda f: 1.0 * custom(f) + aslinearoperator(0 * f.A),
    "twice transposed": lambda f: custom(f).T.T,
    "duck": lambda f: SimpleNamespace(shape=f.A.shape, matvec=f.forward),
    "PyLops function": lambda f: SimpleNamespace(
        shape=f.A.shape, matvec=f.forward, rmatvec=raising(NotImplementedError)
    ),
    "PyLops class": lambda f: custom(f, matmat=f.forward, rmatvec=raising(AttributeError(name="Op"))),
}


@pytest.mark.parametrize("make", [*WITH_TRANSPOSE.values(), *WITHOUT_TRANSPOSE.values()])
def test_the_transpose_of_a_linear_operator_is_found_without_a_product(make, A):
    f = Counted(A)
    found = matprobe.check(make(f))
    assert found["transpose"] == (make in WITH_TRANSPOSE.values())
    assert f.products() == found["queries"]["total"]


@pytest.mark.parametrize("kind", ["PyLops function", "PyLops class"])
@pytest.mark.parametrize("family", ["auto", "banded:1"])
def test_an_rmatvec_that_is_not_implemented_costs_nothing(kind, family, T):
    f = Counted(T)
    B = assert_learns(WITHOUT_TRANSPOSE[kind](f), T, family, tol=1e-10)
    assert B.report["queries"]["at"] == 0
    assert f.products() == B.report["queries"]["total"]


def test_other_faults_of_an_rmatvec_pass_through(A):
    with pytest.raises(AttributeError, match="typo"):
        matprobe.check(custom(Counted(A), rmatvec=raising(AttributeError("typo"))))
    with pytest.raises(NotImplementedError):
        matprobe.check(A.dot, shape=A.shape, transpose=raising(NotImplementedError))


def test_a_matvec_gets_only_flat_vectors():
    d = np.arange(1.0, 21)
    assert_learns(2 * LinearOperator((20, 20), lambda x: d * x, dtype=float), np.diag(2 * d), "banded:1")


def test_a_missing_transpose_is_refused_before_any_product(A):
    f = Counted(A)
    with pytest.raises(matprobe.Error, match="transpose"):
        matprobe.learn(custom(f, rmatvec=f.backward), "lowrank:3", transpose=False, method="lanczos")
    assert not f.seen


@pytest.mark.parametrize("kind", [KeyError, EOFError, BrokenPipeError, StopIteration, KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("after", [0, 3])
def test_an_exception_comes_back_as_itself(kind, workers, after, T):
    error, calls = kind("mine"), []

    def failing(x):
        calls.append(x)
        if len(calls) > after:
            raise error
        return T @ x

    with pytest.raises(kind) as caught:
        matprobe.learn(failing, "banded:1", shape=50, workers=workers)
    assert caught.value is error
    assert caught.traceback[-1].name == "failing"


@pytest.mark.parametrize(
    ("source", "options", "kind", "message"),
    [
        (np.eye(9) + 0j, {"dtype": float}, TypeError, "complex"),
        (np.negative, {"shape": 9, "transpose": np.negative, "adjoint": np.negative}, TypeError, "not both"),
        (LinearOperator((9, 9), np.fft.fft, dtype=float), {}, TypeError, "complex"),
        (np.fft.fft, {"shape": 9}, TypeError, "dtype=complex"),
        (np.fft.fft, {"shape": 9, "vectorized": True}, TypeError, "complex"),
        (np.eye(9), {"points": np.ones(9) * 1j}, TypeError, "points is complex"),
        (np.ones(9), {}, ValueError, r"matrix.*\(9,\)"),
        (np.ones((0, 9)), {}, ValueError, "at least one row"),
        (np.ma.masked_equal(np.eye(9), 0), {}, ValueError, "masked"),
        (np.array([["a"]]), {}, TypeError, "must hold numbers"),
        (object(), {}, TypeError, "not object"),
        (np.negative, {}, TypeError, "needs shape="),
        (np.negative, {"shape": (9, 0)}, ValueError, "two positive"),
        (np.negative, {"shape": 9, "transpose": True}, TypeError, "must be the function"),
        (np.eye(9), {"shape": 8}, ValueError, "shape=8"),
        ("gallery:poisson,n=9", {"shape": 9}, TypeError, "shape= describes"),
        (lambda x: None, {"shape": 9}, TypeError, "not NoneType"),
        (lambda x: x[1:], {"shape": 9}, ValueError, r"shape \(8,\), where \(9,\)"),
        (lambda x: x.reshape(3, 3), {"shape": 9}, ValueError, r"shape \(3, 3\)"),
        (np.transpose, {"shape": 99, "vectorized": True}, ValueError, r"where \(99, \d+\)"),
        (lambda x: x * np.nan, {"shape": 9}, matprobe.Error, "NaN"),
        (np.full((9, 9), np.inf), {}, matprobe.Error, "NaN|Inf"),
        (lambda x: x + 1, {"shape": 99}, matprobe.Error, "not linear"),
        ("missing.npy", {}, matprobe.Error, "missing.npy"),
        (None, {}, matprobe.UsageError, "give one operator"),
    ],
)
def test_refusals(source, options, kind, message):
    with pytest.raises(kind, match=message):
        matprobe.learn(source, "banded:1", **options)


@pytest.mark.parametrize("change", ["beside a penalty", "in one column"])
def test_the_journal_of_a_changed_operator_is_refused(tmp_path, change):
    before = 2 * np.eye(100) - np.eye(100, k=1) - np.eye(100, k=-1)
    if change == "beside a penalty":
        before[0, 0] = 1e30
        after, family = before + np.eye(100), "banded:1"
    else:
        after, family = before.copy(), "banded:60"
        after[50, 50] = 50
    matprobe.learn(lambda v: before @ v, family, shape=100, journal=tmp_path / "journal")
    with pytest.raises(matprobe.Error, match="different operator"):
        matprobe.learn(lambda v: after @ v, family, shape=100, journal=tmp_path / "journal")


def test_an_array_is_checked_for_symmetry_entry_by_entry():
    A = np.diag(np.r_[np.ones(100), np.full(100, 1e-4)])
    A[150, 151] = 1e-4
    with pytest.raises(matprobe.Error, match="mirror image"):
        matprobe.learn(A, "banded:1", symmetric=True, tol=1e-2)
