import random

import fuzzing
import pytest

PARSERS = fuzzing.parsers()


@pytest.mark.parametrize("name", PARSERS)
def test_mutated_input_is_read_or_refused(tmp_path, name):
    run, seeds = PARSERS[name]
    rng = random.Random(0)
    assert all(fuzzing.attempt(run, seed, tmp_path, rng) for seed in seeds)
    mutants = (fuzzing.mutant_of(seeds, rng) for _ in range(100))
    assert sum(fuzzing.attempt(run, mutant, tmp_path, rng) for mutant in mutants) > 0
