"""Kernel ridge regression with a Laplacian kernel, and its predictions with a group of samples left out."""

import torch
from torch import Tensor

from ait_osd.models.utils import dot_products

GAMMA = 0.7


def distances(rows: Tensor, others: Tensor) -> Tensor:
    """(N, M) between (N, D) and (M, D) vectors."""
    squares = dot_products(rows, others).mul_(-2).add_(rows.square().sum(1)[:, None]).add_(others.square().sum(1))
    return squares.clamp_(min=0).sqrt_()


def kernel(rows: Tensor, others: Tensor) -> Tensor:
    return distances(rows, others).mul_(-GAMMA).exp_()


class Ridge:
    """A fit of `targets` (M, T) to M samples with the kernel matrix `gram`. A sample with more `noise` counts less.

    Attributes:
        weights: (M, T). A prediction is the kernel to the samples, times these.
    """

    def __init__(self, gram: Tensor, targets: Tensor, noise: Tensor) -> None:
        self._inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram + noise.diag()))
        self.weights = self._inverse @ targets

    def weights_without(self, left_out: Tensor) -> Tensor:
        """Exactly those of a fit without the samples that the mask `left_out` marks, by block inversion."""
        columns = self._inverse[:, left_out]
        return self.weights - columns @ torch.linalg.solve(columns[left_out], self.weights[left_out])
