"""Standard test functions, each with its least value, 0, moved to a random place or left at the centre."""

import numpy as np
from benchmarks.search.methods import search
from niapy import problems

SIZE = 5  # As many settings as `tune` searches for the IInception network.
POPULATION = 10
_FARTHEST = 0.8  # Of the optimum from the centre, as a share of the box; the CEC suites do the same.

# The function, half the width of its usual box, and each coordinate of its optimum.
FUNCTIONS = {
    "sphere": (problems.Sphere, 5.12, 0),
    "Rosenbrock": (problems.Rosenbrock, 2.048, 1),
    "Zakharov": (problems.Zakharov, 5, 0),
    "Rastrigin": (problems.Rastrigin, 5.12, 0),
    "Ackley": (problems.Ackley, 32.768, 0),
    "Griewank": (problems.Griewank, 600, 0),
}


def costs(name: str, shifted: bool, budget: int, method: str, seed: int) -> list[float]:
    kind, half_width, optimum = FUNCTIONS[name]
    function = kind(SIZE)
    # A stream of its own: from the bare seed, NiaPy's first member would start beside the optimum.
    place = np.random.default_rng([seed, 1]).uniform(-_FARTHEST, _FARTHEST, SIZE) * shifted
    return search(
        method,
        lambda x: function.evaluate((x - place) * half_width + optimum),
        SIZE,
        budget,
        POPULATION,
        seed,
    )
