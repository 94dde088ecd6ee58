"""The machinery round the two fitted models: their weights, their inputs, and the graph that they work on."""

import numpy as np
import pytest
from numba import njit

from mgc_ros.segmentation.merging.grouping import merge_regions
from mgc_ros.segmentation.merging.inputs import pair_inputs
from mgc_ros.segmentation.merging.network import MAX_WIDTH, fitted_models, log_odds
from mgc_ros.segmentation.merging.selection import find_candidates, measure_contacts, object_inputs
from mgc_ros.segmentation.objects import region_graph
from mgc_ros.segmentation.segmenter import Segmenter
from mgc_ros.sources.simulator.layouts import picking_scene


def graph_of(seed):
    return region_graph(Segmenter().measure(picking_scene("heap", seed).frame))[1]


@pytest.mark.parametrize("network", fitted_models())
def test_a_network_is_a_perceptron_on_clipped_inputs(network):
    inputs = np.random.default_rng(0).normal(size=MAX_WIDTH).astype(np.float32)
    values = inputs[: network.limits.shape[1]].clip(*network.limits)
    for layer in (network.first, network.second):
        values = (layer[:, : len(values)] @ values + layer[:, -1]).clip(0)
    expected = network.last[0] @ np.append(values, 1)
    assert log_odds(network, inputs, np.empty_like(inputs)) == pytest.approx(expected, abs=1e-3)


def test_the_weights_were_fitted_on_as_many_inputs_as_the_code_gives():
    graph, models, inputs = graph_of(0), fitted_models(), np.zeros(MAX_WIDTH, np.float32)
    assert njit(pair_inputs)(graph, 1, inputs) == models.same_object.limits.shape[1]
    roots, scores = merge_regions(graph, models.same_object)
    candidates, contacts = njit(find_candidates)(graph, roots), njit(measure_contacts)(graph, scores)
    count = njit(object_inputs)(graph, candidates[0], candidates, contacts, inputs)
    assert count == models.is_object.limits.shape[1]
    assert np.isfinite(inputs).all()


@pytest.mark.parametrize("seed", range(3))
def test_merging_keeps_every_pixel_and_stops_when_no_pair_is_one_object(seed):
    graph, network = graph_of(seed), fitted_models().same_object
    pixels = graph.regions["pixels"].copy()
    roots, _ = merge_regions(graph, network)
    assert (roots[roots] == roots).all() and len(set(roots)) < len(roots)
    assert (np.bincount(roots, pixels)[roots] == graph.regions["pixels"][roots]).all()
    left = graph.pairs[graph.pairs[:, 0] > 0, :2]
    assert (roots[left] == left).all() and len({frozenset(pair) for pair in left.tolist()}) == len(left)
    assert (merge_regions(graph, network)[0] == np.arange(len(roots))).all()
