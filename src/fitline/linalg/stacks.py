"""Very many small matrices at once. The last axis runs over them, and a failure gives NaN."""

import numpy as np

from fitline.linalg.arrays import Array


def symmetric(triangles: Array, side: int) -> Array:
    """Return the matrices whose upper triangles are the rows of `triangles`."""
    position = np.zeros((side, side), np.intp)
    position[np.triu_indices(side)] = np.arange(triangles.shape[1])
    return triangles.T[np.maximum(position, position.T)]


def cholesky(A: Array) -> Array:
    """Return the upper triangles R with R'R = A."""
    R = np.zeros_like(A)
    for j in range(len(A)):
        row = A[j, j:] - np.einsum("ig,ijg->jg", R[:j, j], R[:j, j:])
        R[j, j:] = row / np.sqrt(np.where(row[0] > 0, row[0], np.nan))
    return R


def inverse_root(R: Array) -> Array:
    """Return the lower triangles L with L'L = (R'R)⁻¹."""
    L = np.zeros_like(R)
    for j in range(len(R)):
        L[j, :j] = -np.einsum("ig,ijg->jg", R[:j, j], L[:j, :j]) / R[j, j]
        L[j, j] = 1 / R[j, j]
    return L


def times(A: Array, vectors: Array) -> Array:
    return np.einsum("ijg,jg->ig", A, vectors)


def solve(root: Array, vectors: Array) -> Array:
    """Return root' root @ vectors."""
    return times(root.swapaxes(0, 1), times(root, vectors))


def inflation(A: Array, root: Array) -> Array:
    """Return the summed variance inflation factors, which is about the condition number of A."""
    return np.einsum("jjg,ijg,ijg->g", A, root, root)
