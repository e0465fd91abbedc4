"""libsvm on a precomputed kernel.

Its Python layer builds a problem one number at a time, which takes ten times as long as solving it, so the
nodes are laid out here with NumPy.
"""

import ctypes

import numpy as np
from libsvm import svm
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_NODE = np.dtype(svm.svm_node)


def squared_distances(rows: Floats, columns: Floats) -> Floats:
    distances: Floats = rows @ columns.T
    distances *= -2
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", columns, columns)
    return np.maximum(distances, 0, out=distances)


def solve_one_class(kernel: Floats, nu: float) -> tuple[Floats, float]:
    """Solve a one-class SVM. Returns the examples' weights, which sum to 1, and the kernel sum at the
    boundary (rho).
    """
    # libsvm's weights add up to nu times the count, and its tolerance is absolute. Under a sum of one no
    # weight meets its bound, so the solution is the same but for its scale, and only precision would be lost.
    total = min(max(nu * len(kernel), 1.0), 0.999 * len(kernel))
    parameter = svm.svm_parameter("-s 2 -t 4 -h 0 -q")
    parameter.nu = total / len(kernel)
    weights, rho = _train(kernel, np.ones(len(kernel)), parameter)
    return weights / total, max(rho / total, 1e-12)


def solve_two_class(kernel: Floats, positive: NDArray[np.bool_], cost: float = 1.0) -> Floats:
    """Solve a soft-margin SVM, and return each example's signed weight. libsvm chooses which side is
    positive.
    """
    parameter = svm.svm_parameter("-s 0 -t 4 -q")
    parameter.C = cost
    return _train(kernel, np.where(positive, 1.0, -1.0), parameter)[0]


def _train(kernel: Floats, targets: Floats, parameter: svm.svm_parameter) -> tuple[Floats, float]:
    count = len(kernel)
    # A row is the example's number from one, its kernel values, and an end mark.
    nodes = np.empty((count, count + 2), _NODE)
    nodes["index"] = [*range(count + 1), -1]
    nodes["value"][:, 0] = np.arange(1, count + 1)
    nodes["value"][:, 1:-1] = kernel
    rows = np.arange(count, dtype=np.uintp) * nodes.strides[0] + nodes.ctypes.data

    problem = svm.svm_problem.__new__(svm.svm_problem)
    problem.l = count
    problem.y = targets.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
    problem.x = rows.ctypes.data_as(ctypes.POINTER(ctypes.POINTER(svm.svm_node)))
    svm.libsvm.svm_set_print_string_function(parameter.print_func)
    pointer = svm.libsvm.svm_train(problem, parameter)
    try:
        model = pointer.contents
        weights = np.zeros(count)
        weights[np.array(model.sv_indices[: model.l], int) - 1] = model.sv_coef[0][: model.l]
        return weights, float(model.rho[0])
    finally:
        svm.libsvm.svm_free_and_destroy_model(ctypes.byref(pointer))
