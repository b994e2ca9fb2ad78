"""A finite-element solver on an unstructured mesh, learned from a few solves.

Usage: python mesh.py [PICTURE.png]
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay
from skfem import Basis, BilinearForm, ElementTriP1, MeshTri
from skfem.helpers import dot, grad

import matprobe

Array = NDArray[np.float64]

RINGS, SPOKES, HOLE = 32, 80, 0.08


def disc_with_a_hole() -> Any:
    """Return a Delaunay mesh of jittered points, which crowd toward the hole and are numbered at random."""
    rng = np.random.default_rng(0)
    ring, spoke = np.indices((RINGS, SPOKES), dtype=float)
    ring[1:-1] += rng.uniform(-0.4, 0.4, (RINGS - 2, SPOKES))
    spoke[1:-1] += rng.uniform(-0.4, 0.4, (RINGS - 2, SPOKES))
    z = rng.permutation((HOLE ** (ring / (RINGS - 1)) * np.exp(2j * np.pi * spoke / SPOKES)).ravel())
    triangles = Delaunay(np.c_[z.real, z.imag]).simplices
    triangles = triangles[abs(z[triangles]).max(axis=1) > 1.001 * HOLE]
    return MeshTri(np.array([z.real, z.imag]), np.ascontiguousarray(triangles.T))


def diffusion(u: Any, v: Any, w: Any) -> Any:
    """The weak form of −∇·(κ∇u), where κ is 100 in a stripe and 1 elsewhere."""
    return np.where(abs(w.x[0] - 0.4) < 0.1, 100, 1) * dot(grad(u), grad(v))


def draw(path: str, mesh: Any, inner: NDArray[np.intp], response: Array, error: Array) -> None:
    figure = Figure(figsize=(11.5, 3.4), layout="compressed")
    left, *panels = figure.subplots(1, 3, subplot_kw={"aspect": 1, "xticks": [], "yticks": [], "frame_on": False})
    left.triplot(*mesh.p, mesh.t.T, linewidth=0.3)
    left.set(title=f"{len(inner)} unknowns")
    fields = {"multiscale: a point load": response, "Its error": abs(error)}
    for panel, (title, field) in zip(panels, fields.items(), strict=True):
        values = np.zeros(mesh.nvertices)
        values[inner] = field
        figure.colorbar(panel.tripcolor(*mesh.p, mesh.t.T, values, shading="gouraud", cmap="Blues"), shrink=0.8)
        panel.set(title=title)
    figure.savefig(path, dpi=90)


def main() -> None:
    mesh = disc_with_a_hole()
    basis = Basis(mesh, ElementTriP1())
    inner = basis.complement_dofs(basis.get_dofs())
    stiffness = BilinearForm(diffusion).assemble(basis)[inner][:, inner]
    solver: Callable[[Array], Array] = splu(stiffness.tocsc()).solve

    # matprobe sees the solver, and of the mesh either the edges or the points.
    edges, points = BilinearForm(lambda u, v, _: u * v).assemble(basis)[inner][:, inner], mesh.p.T[inner]
    about: Any = {"shape": len(inner), "vectorized": True, "symmetric": True}
    models = {
        "inverse:pattern": matprobe.learn(solver, "inverse:pattern", pattern=edges, **about),
        "multiscale": matprobe.learn(solver, "multiscale", points=points, tol=1e-4, **about),
        "hss": matprobe.learn(solver, "hss", points=points, tol=1e-4, **about),
    }

    loads = np.random.default_rng(1).standard_normal((len(inner), 100))
    exact = solver(loads)
    print(f"{'family':16}{'solves':>8}{'numbers':>10}{'error':>10}")
    for name, model in models.items():
        error = np.linalg.norm(model @ loads - exact) / np.linalg.norm(exact)
        print(f"{name:16}{model.report['queries']['total']:8}{model.report['parameters']:10}{error:10.1e}")
    recovered = models["inverse:pattern"].tosparse(inverse=True)
    print(f"the stiffness matrix is recovered to {abs(recovered - stiffness).max() / abs(stiffness).max():.1e}")

    if len(sys.argv) > 1:
        load = np.zeros(len(inner))
        load[np.linalg.norm(points - [0.1, 0.3], axis=1).argmin()] = 1
        response = models["multiscale"] @ load
        draw(sys.argv[1], mesh, inner, response, response - solver(load))


if __name__ == "__main__":
    main()
