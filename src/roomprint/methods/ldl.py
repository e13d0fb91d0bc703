"""The LDLᵀ factorisation of small systems, for use inside kernels."""

from roomprint.arrays import Floats
from roomprint.core.jit import subroutine


@subroutine
def eliminate(work: Floats, size: int, identity: int) -> None:
    """Factor Σ = L D Lᵀ in place, given the `size` rows of [Σ r], or of [Σ r I] if `identity` is 1.

    Only the upper triangle of Σ is read. D ends up on the diagonal, L⁻¹ r in place of r, and L⁻¹ in place of I.
    """
    for i in range(size):
        end = size + 1 + identity * (i + 1)
        for j in range(i + 1, size):
            factor, source, target = work[i, j] / work[i, i], work[i, j:end], work[j, j:end]
            for column in range(len(target)):
                target[column] -= factor * source[column]
