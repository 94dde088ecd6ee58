"""Damaged copies of a file's bytes. MGC_FUZZ multiplies their number."""

import os

import numpy as np

TRIES = 30 * int(os.environ.get("MGC_FUZZ", "1"))


def mutants(content):
    """The content itself, then copies cut short or with a few bytes changed, often in the header."""
    rng, content = np.random.default_rng(0), bytes(content)
    yield content
    for _ in range(TRIES):
        mutant = bytearray(content)
        reach = min(len(content), rng.choice([40, 250, len(content)]))
        for place in rng.integers(reach, size=rng.integers(1, 5)):
            mutant[place] = rng.choice([0, 255, rng.integers(256), *b"-09 \n"])
        yield bytes(mutant[: rng.integers(len(mutant))] if rng.random() < 0.2 else mutant)
