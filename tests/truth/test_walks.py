"""Random walks of the real pipeline and store, with the rules of alerts checked after each step.

`steps.py` has what can happen, `model.py` what must come of it, and `rules.py` compares that with the API.
By default, a few fixed seeds are walked. This walks seed after seed for twenty minutes, two thirds of them on
one server, and goes on after a failure:

    TRUTH_SEED=1000 TRUTH_MINUTES=20 pytest -s tests/truth/test_walks.py

A failure prints its seed and its steps. `TRUTH_SEED` alone walks that one seed, and also shrinks the steps,
which can then be pasted into `test_found.py`.
"""

import itertools
import os
import time
from functools import partial

from tests.truth.rules import BrokenRuleError
from tests.truth.walk import drawn, shrunk, walk

_DRAWS = 40  # With the waits between them, that is about 65 steps.
_SHRINK_S = 20


def test_one_server_keeps_the_rules(one_server):
    assert not _failures(one_server, usual_seeds=[8, 12], share=2 / 3)


def test_an_edge_and_two_replicas_on_postgresql_keep_the_rules(edge_and_cloud):
    assert not _failures(edge_and_cloud, usual_seeds=[14], share=1 / 3)


def _failures(new_rig, usual_seeds, share):
    first, minutes = os.environ.get("TRUTH_SEED"), float(os.environ.get("TRUTH_MINUTES", 0))
    deadline, seeds = time.monotonic() + 60 * minutes * share, [int(first)] if first else usual_seeds
    if minutes:
        seeds = itertools.takewhile(lambda _: time.monotonic() < deadline, itertools.count(seeds[0]))
    failures, walks, steps = [], 0, 0
    for seed in seeds:
        taken = []
        try:
            walk(new_rig, partial(drawn, seed, _DRAWS), taken)
        except Exception as error:
            is_rule = isinstance(error, BrokenRuleError)
            route, shown = (
                shrunk(new_rig, taken, error, _SHRINK_S) if is_rule and not minutes else (taken, error)
            )
            failures.append(seed)
            print(f"\nSeed {seed}: {shown!r}\n{route}", flush=True)
        walks, steps = walks + 1, steps + len(taken)
    print(f"\n{walks} walks, {steps} steps, {len(failures)} failed.")
    return failures
