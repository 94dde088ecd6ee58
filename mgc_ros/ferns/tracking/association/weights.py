"""The fitted weights of the appearance model and the continuity check. fitting/tracker.py writes them."""

import json
from pathlib import Path

import numpy as np

PATH = Path(__file__).with_suffix(".json")
WEIGHTS = {name: np.array(values) for name, values in json.loads(PATH.read_text("utf-8")).items()}


def network(weights: dict[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """The continuity check's log odds for each row of `features`."""
    hidden = np.maximum(features @ weights["hidden"] + weights["hidden_bias"], 0)
    return hidden @ weights["output"] + weights["output_bias"]
