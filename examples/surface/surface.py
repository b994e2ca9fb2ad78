"""Preconditioners for a boundary integral equation: the charges on an ellipsoid that give it a known potential.

Usage: python surface.py [PICTURE.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, gmres
from scipy.spatial.distance import cdist

import matprobe

Array = NDArray[np.float64]

N, AXES, RTOL = 2500, np.array([2, 1, 0.5]), 1e-8
SOURCE = np.array([0.9, 0.3, 0.2])  # a unit charge inside, so that those on the surface must add up to 1


def ellipsoid() -> tuple[Array, Array]:
    """Return points along a spiral on the surface, and the area around each."""
    height, angle = 1 - (2 * np.arange(N) + 1) / N, np.pi * (1 + np.sqrt(5)) * np.arange(N)
    sphere = np.c_[np.sqrt(1 - height**2) * np.cos(angle), np.sqrt(1 - height**2) * np.sin(angle), height]
    return sphere * AXES, 4 * np.pi / N * AXES.prod() * np.linalg.norm(sphere / AXES, axis=1)


def single_layer(points: Array, areas: Array) -> Array:
    """Return the matrix that takes charges to potentials. A fast multipole code would stand in its place."""
    distances = cdist(points, points)
    np.fill_diagonal(distances, np.sqrt(areas) / 3.9)  # the correction for a regular lattice
    return np.asarray(1 / distances)


def solve(matrix: Array, potential: Array, preconditioner: LinearOperator | None) -> tuple[Array, list[float]]:
    """Return the charges, and the relative residual after each step of GMRES, preconditioned on the right."""
    right = preconditioner or LinearOperator(matrix.shape, matvec=lambda x: x)
    product = LinearOperator(matrix.shape, matvec=lambda x: matrix @ (right @ x))
    history = [1.0]
    y, _ = gmres(product, potential, rtol=RTOL, restart=300, callback=history.append, callback_type="pr_norm")
    return right @ y, history


def draw(path: str, points: Array, density: Array, histories: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    top = points[:, 2] > 0
    figure.colorbar(left.tripcolor(*points[top, :2].T, density[top], shading="gouraud", cmap="Blues"), shrink=0.8)
    left.set(title="Density of charge, from above", aspect=1, xticks=[], yticks=[], frame_on=False)
    for name, history in histories.items():
        right.semilogy(history, label=name)
    right.set(title="GMRES", xlabel="products", ylabel="relative residual")
    right.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    points, areas = ellipsoid()
    matrix, potential = single_layer(points, areas), 1 / np.linalg.norm(points - SOURCE, axis=1)
    models = {
        "none": None,
        "inverse:near:12": matprobe.learn(matrix, "inverse:near:12", points=points, queries=50),
        "multiscale": matprobe.learn(matrix, "multiscale", points=points, symmetric=True, queries=80),
    }
    histories = {}
    print(f"{'preconditioner':16}{'to_learn':>10}{'to_solve':>10}{'residual':>10}{'charge':>8}")
    for name, model in models.items():
        charges, histories[name] = solve(matrix, potential, model and model.inverse())
        learning = model.report["queries"]["total"] if model else 0
        residual = np.linalg.norm(matrix @ charges - potential) / np.linalg.norm(potential)
        print(f"{name:16}{learning:10}{len(histories[name]) - 1:10}{residual:10.1e}{charges.sum():8.4f}")
    if len(sys.argv) > 1:
        draw(sys.argv[1], points, charges / areas, histories)


if __name__ == "__main__":
    main()
