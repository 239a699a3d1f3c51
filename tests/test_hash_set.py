"""The set of hashes that says whether a file is there."""

import numpy as np
import pytest

from pipeline.support.hash_set import HashSet

LEAST, GREATEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


@pytest.mark.parametrize("size", [0, 1, 2, 3, 8, 100, 70_000])
@pytest.mark.parametrize("also", [[], [LEAST], [GREATEST], [-1, 0, 0, 1, 2]])
def test_it_holds_what_a_plain_set_holds(size, also):
    chance = np.random.default_rng(size)
    members = np.append(chance.integers(LEAST, GREATEST, size), np.array(also, np.int64))
    others = np.append(chance.integers(LEAST, GREATEST, 200), [LEAST, GREATEST, 0])
    wanted = np.concatenate((members, members + 1, members - 1, others))
    plain, hashes = set(members.tolist()), HashSet(members.copy())
    expected = [it in plain for it in wanted.tolist()]
    assert hashes.holds(wanted).tolist() == expected
    assert [it in hashes for it in wanted.tolist()] == expected
