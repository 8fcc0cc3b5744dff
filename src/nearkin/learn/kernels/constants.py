"""What the fitted vote shares with its kernel. It stands in this folder so that a change compiles the kernel again."""

TINY = 1e-12  # the least squared distance
MOST_POWER = 30.0  # the least likeness is exp(-this)
JITTER = 1e-5  # keeps the equations solvable in float32
