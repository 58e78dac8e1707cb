import math

import numpy as np
import pytest
from tests import needs


@pytest.fixture
def optuna():
    needs.module("optuna", "train")
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna


@pytest.fixture
def info(optuna):
    from motorwatch_models.training import info

    return info


def bowl(trial):
    """Least away from the centre, to which INFO is drawn."""
    return sum(
        (trial.suggest_float(name, 0, 10) - at) ** 2 for name, at in zip("abc", (8, 1.5, 7), strict=True)
    )


def searched(optuna, sampler, objective, trials, **how):
    study = optuna.create_study(sampler=sampler, study_name="s", load_if_exists=True, **how)
    study.optimize(objective, trials)
    return study


def test_info_beats_random_search_tenfold(optuna, info):
    def typical(sampler):
        return np.median([searched(optuna, sampler(seed), bowl, 120).best_value for seed in range(5)])

    assert 10 * typical(lambda seed: info.InfoSampler(120, seed=seed)) < typical(
        optuna.samplers.RandomSampler
    )


def test_the_weighted_mean_follows_the_equation(info):
    three = [info.Vector(np.array([x]), cost) for x, cost in ((0.5, 1), (0.1, 2), (-0.3, 4))]
    w = [-math.cos(gap) * math.exp(-gap / 4) for gap in (1, 3, 2)]
    assert info.weighted_mean(*three) == pytest.approx((0.4 * w[0] + 0.8 * w[1] + 0.4 * w[2]) / (sum(w) + 1))


def test_a_study_resumed_from_its_database_goes_as_an_unbroken_one(optuna, info, tmp_path):
    whole = searched(optuna, info.InfoSampler(18, 4, seed=3), bowl, 18)
    for trials in (3, 8, 7):
        broken = searched(
            optuna, info.InfoSampler(18, 4, seed=3), bowl, trials, storage=f"sqlite:///{tmp_path}/s"
        )
    assert [trial.params for trial in broken.trials] == [trial.params for trial in whole.trials]


def test_workers_with_one_seed_try_different_places_and_learn_from_each_other(optuna, info):
    storage = optuna.storages.InMemoryStorage()
    workers = [searched(optuna, info.InfoSampler(150), bowl, 0, storage=storage) for _ in range(6)]
    for _ in range(25):
        running = [worker.ask() for worker in workers]
        costs = [bowl(trial) for trial in running]
        for worker, trial, cost in list(zip(workers, running, costs, strict=True))[::-1]:
            worker.tell(trial, cost)
    assert len({tuple(trial.params.values()) for trial in workers[0].trials}) == 150
    assert workers[0].best_value < 0.05


def test_maximising_is_minimising_the_opposite(optuna, info):
    down = searched(optuna, info.InfoSampler(30, 5), bowl, 30)
    up = searched(optuna, info.InfoSampler(30, 5), lambda trial: -bowl(trial), 30, direction="maximize")
    assert up.best_params == down.best_params


def test_every_kind_of_range_is_searched_inside_its_bounds(optuna, info):
    def objective(trial):
        trial.suggest_categorical("kind", ["a", "b"])
        trial.suggest_int("fixed", 3, 3)
        units, share = (
            trial.suggest_int("units", 8, 296, step=8),
            trial.suggest_float("share", 0.1, 0.5, step=0.1),
        )
        return (
            abs(units - 200) / 100
            + share
            + abs(math.log10(trial.suggest_float("rate", 1e-6, 1, log=True)) + 5)
        )

    best = searched(optuna, info.InfoSampler(200), objective, 200).best_params
    assert best["units"] in (192, 200, 208)
    assert best["share"] == pytest.approx(0.1)
    assert best["rate"] == pytest.approx(1e-5, rel=0.2)


@pytest.mark.parametrize("costs", [[0], [0, 1], [math.inf, 1], [math.inf], [math.nan, 2, 1]])
def test_tied_infinite_and_failed_trials_do_not_stop_the_search(optuna, info, costs):
    def objective(trial):
        bowl(trial)
        return costs[trial.number % len(costs)]

    trials = searched(optuna, info.InfoSampler(40, 4), objective, 40).trials
    assert all(0 <= value <= 10 for trial in trials for value in trial.params.values())
    assert len({tuple(trial.params.values()) for trial in trials}) == 40
