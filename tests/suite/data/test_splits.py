import numpy as np
import pytest

import suite
from suite.data.splits import few_shot, make_split
from suite.data.summary import summarise_split
from zoo import ZooError


def sides_of(split):
    sides = np.full(len(split.view), -1)
    for side, rows in enumerate((split.train, split.val, split.test)):
        assert (sides[rows] == -1).all()
        sides[rows] = side
    return sides


def noise(count, **columns):
    return suite.Dataset(
        np.random.default_rng(0).random((count, 8)), **{"label": np.arange(count) % 2} | columns
    )


def test_the_papers_angles():
    pec3 = suite.load_dataset("pec3")
    split = make_split(pec3, "angle:90")
    angles = [sorted(set(pec3.aspect_deg[rows])) for rows in (split.train, split.val, split.test)]
    assert angles == [
        [*range(51), *range(91, 141)],
        [*range(51, 71), *range(141, 161)],
        [*range(71, 91), *range(161, 181)],
    ]
    for block in (9, 18, 36, 45, 90, 180):
        split = make_split(pec3, f"angle:{block}")
        assert (len(split.train), len(split.val), len(split.test), split.moved) == (303, 120, 120, 0)


@pytest.mark.parametrize(("block", "mirrored"), [(9, 21), (90, 39), (180, 40)])
def test_the_cylinders_mirror_views_show_as_near_duplicates(block, mirrored):
    pec3 = suite.load_dataset("pec3")
    found = summarise_split(pec3, make_split(pec3, f"angle:{block}"))["near_duplicates"]["found"]
    assert found[pec3.classes.index("cylinder")] == mirrored


def test_angles_wrap_and_survive_float32():
    aspect = np.float32([0, 0.5, 0.7, 0.9, 1.4, -0.1, 360.1, 0.1])
    assert sides_of(make_split(noise(8, aspect_deg=aspect), "angle:0.9")).tolist() == [0, 0, 1, 2, 0, 2, 0, 0]


@pytest.mark.parametrize("spec", ["angle:9", "angle:45", "random", "given"])
@pytest.mark.parametrize("seed", range(5))
def test_no_view_crosses_a_split(spec, seed):
    random, count = np.random.default_rng(seed), 600
    group = random.integers(0, 900, count)
    hrrp, points = random.random((count, 8)), random.random((count, 4, 3))
    hrrp[:30], points[30:60] = hrrp[100:130], points[200:230]
    given = random.choice(["train", "train", "test"], count)
    dataset = suite.Dataset(
        hrrp, points, label=group % 3, group=group, aspect_deg=random.uniform(0, 360, count), split=given
    )
    sides = sides_of(make_split(dataset, spec))
    assert set(sides) == {0, 1, 2}
    assert all(len(set(sides[group == each])) == 1 for each in set(group))
    assert (sides[:30] == sides[100:130]).all() and (sides[30:60] == sides[200:230]).all()
    assert spec != "given" or (given[sides == 2] == "test").all()


def test_random_is_stratified_and_fixed():
    dataset = noise(300, label=np.repeat([0, 1], [200, 100]))
    split = make_split(dataset)
    assert [np.bincount(dataset.label[rows]).tolist() for rows in (split.train, split.val, split.test)] == [
        [140, 70],
        [30, 15],
        [30, 15],
    ]
    assert (
        split.name == "random" and split.test[:4].tolist() == make_split(dataset, "Random").test[:4].tolist()
    )


def test_long_sequences_are_cut_in_time():
    label = np.repeat([0, 1], 100)
    split = make_split(noise(200, label=label, sequence=label, aspect_deg=np.arange(200.0)))
    assert split.name == "random"  # blocks of aspect would scatter them
    assert sides_of(split).tolist() == ([0] * 70 + [1] * 15 + [2] * 15) * 2
    assert len(set(split.view[split.test])) == 6


def test_short_sequences_stay_whole():
    sequence = np.arange(400) // 10
    sides = sides_of(make_split(noise(400, label=sequence % 2, sequence=sequence))).reshape(40, 10)
    assert (sides == sides[:, :1]).all() and np.bincount(sides[:, 0]).tolist() == [28, 6, 6]


def test_validation_comes_from_the_end_of_a_training_sequence():
    sequence = np.arange(160) // 40
    dataset = noise(160, label=sequence % 2, sequence=sequence, split=np.where(sequence < 2, "Train", "TEST"))
    assert sides_of(make_split(dataset)).tolist() == ([0] * 34 + [1] * 6) * 2 + [2] * 80


def test_shots(echoes):
    dataset = echoes()
    whole = make_split(dataset)
    first, again, other = (few_shot(dataset, whole, 4, seed) for seed in (0, 0, 1))
    assert np.bincount(dataset.label[first.train]).tolist() == [4, 4, 4] and set(first.train) < set(
        whole.train
    )
    assert first.train.tolist() == again.train.tolist() != other.train.tolist()
    assert first.test is whole.test
    with pytest.raises(ZooError, match="more than the 20 training samples of class 'narrow'"):
        few_shot(dataset, whole, 21, 0)


@pytest.mark.parametrize(
    ("columns", "spec", "message"),
    [
        ({}, "angle:9", "no aspect angles"),
        ({}, "given", "no split of its own"),
        ({}, "randon", "Did you mean 'random'"),
        ({}, "angle:0", "block size"),
        ({}, "angle:nan", "block size"),
        ({"aspect_deg": np.arange(40)}, "angle:360", "no validation samples"),
        ({"split": [0, 1] * 20, "label": np.arange(40) // 20}, None, "no test samples"),
        ({"split": [0, 2, 1, 2] * 10}, None, "class '1' no training samples"),
        ({"group": np.arange(40) % 2}, None, "38 of its 40 rows are copies"),
        ({"label": np.zeros(40)}, None, "one class only"),
        (
            {"split": [0, 0, 2, 2] * 10, "sequence": np.arange(40) % 2},
            None,
            "scatters the rows of one sequence",
        ),
    ],
)
def test_a_split_that_cannot_be_made(columns, spec, message):
    with pytest.raises(ZooError, match=message):
        make_split(noise(40, **columns), spec)
