import numpy as np
import pytest
from scipy.stats import ttest_ind, ttest_rel

from suite.measure.significance import paired_test
from tests.suite.report.simulation import World, rejections


def test_one_seed_each_is_the_paired_t_test():
    first, second = np.random.default_rng(0).random((2, 1, 200)) < [[[0.8]], [[0.7]]]
    found, expected = paired_test(first, second, np.arange(200)), ttest_rel(1.0 * first[0], 1.0 * second[0])
    assert found.p_value == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_with_endless_views_it_is_welchs_test_over_seeds():
    chances = np.array([[0.9, 0.8, 0.86], [0.7, 0.78, 0.6]])
    first, second = np.random.default_rng(0).random((2, 3, 100_000)) < chances[..., None]
    expected = ttest_ind(first.mean(1), second.mean(1), equal_var=False).pvalue
    assert paired_test(first, second, np.arange(100_000)).p_value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("seeds", [(1, 1), (1, 4), (3, 3), (5, 2)])
def test_swapping_the_models_only_flips_the_sign(seeds):
    random = np.random.default_rng(0)
    first, second = (random.random((count, 90)) < random.uniform(0.5, 0.9, (count, 1)) for count in seeds)
    view = random.integers(40, size=90)
    one, other = paired_test(first, second, view), paired_test(second, first, view)
    assert one.difference == pytest.approx(first.mean() - second.mean()) == -other.difference
    assert one.p_value == pytest.approx(other.p_value)
    assert (one.p_value < 0.05) == (one.interval[0] > 0 or one.interval[1] < 0)


@pytest.mark.parametrize(("views", "p_value"), [(1, 1), (3, 0.25), (11, 2**-10)])
def test_when_every_view_differs_it_is_the_sign_test(views, p_value):
    right = np.ones((1, views), bool)
    assert paired_test(right, ~right, np.arange(views)).p_value == p_value
    assert paired_test(right, right, np.arange(views)).p_value == 1


@pytest.mark.parametrize(
    ("world", "seeds"),
    [
        (World(0.7), (1, 1)),
        (World(0.97), (3, 3)),
        (World(0.8, views=20, copies=20), (3, 3)),
        (World(0.7, seed_share=0.04), (3, 3)),
        (World(0.7, seed_share=0.04), (2, 5)),
        (World(0.7, seed_share=0.04), (1, 3)),
    ],
    ids=str,
)
def test_about_5_percent_of_true_ties_are_rejected(world, seeds):
    assert 0.025 <= rejections(world, seeds, trials=1000) <= 0.075  # the standard error is 0.007


def test_a_real_difference_is_found():
    assert rejections(World(0.7, seed_share=0.002), (3, 3), trials=200, gap=0.15) > 0.8
