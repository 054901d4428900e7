"""Long sums in float32, which left alone make 9,998.6 of 100,000 times 0.1."""

from jax import Array


def add(total: Array, excess: Array, term: Array) -> tuple[Array, Array]:
    """The new total, and how much rounding has put in it too many (Kahan, 1965)."""
    term = term - excess
    grown = total + term
    return grown, (grown - total) - term
