import subprocess
import sys

import numpy as np
import pytest
from drawn_crops import ball, turns

from mgc_ros.errors import InputError
from mgc_ros.features.embedding import Embedder, append_embeddings
from mgc_ros.sources.simulator.things import thing

MODEL = "facebook/dinov2-small"


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch", reason="needs the `learned` extra")
    return pytest.importorskip("transformers", reason="needs the `learned` extra")


@pytest.fixture(scope="module")
def embedder(transformers):
    return Embedder(MODEL)


def test_the_real_model_puts_a_thing_next_to_itself(embedder):
    crops = turns([thing(shape, 1) for shape in ("mug", "bottle", "box")], 2)
    vectors = embedder.embed([crop for turn in crops.values() for crop in turn])
    assert (vectors.shape, vectors.dtype) == ((6, 384), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert (vectors[::2] @ vectors[1::2].T).argmax(1).tolist() == [0, 1, 2]
    assert embedder.embed([]).shape == (0, 384)


def test_a_folder_is_the_same_model_and_the_margin_changes_nothing(transformers, embedder, tmp_path):
    transformers.AutoModel.from_pretrained(MODEL).save_pretrained(tmp_path)
    local = Embedder(str(tmp_path))
    assert local.identity == embedder.identity
    np.testing.assert_allclose(local.embed([ball(margin=0)]), embedder.embed([ball(margin=20)]), atol=1e-5)


def test_other_weights_have_another_identity(transformers, tmp_path):
    for name in "ab":
        config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
        transformers.ResNetModel(config).save_pretrained(tmp_path / name)
    assert Embedder(str(tmp_path / "a")).identity != Embedder(str(tmp_path / "b")).identity


def test_a_missing_or_wrong_model_is_named(transformers, tmp_path):
    for folder in (tmp_path / "missing", tmp_path):
        with pytest.raises(InputError, match=r"cannot load the model .*facebook/dinov2-small"):
            Embedder(str(folder))
    config = transformers.BertConfig(vocab_size=9, hidden_size=4, num_hidden_layers=1, num_attention_heads=1)
    transformers.BertModel(config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not an image model"):
        Embedder(str(tmp_path))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install '\.\[learned\]'"):
        Embedder(MODEL)


def test_importing_loads_no_model_library():
    code = "import sys, mgc_ros.features.embedding; sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_joining_keeps_the_border_between_objects_near_one():
    signatures, embeddings = np.array([[0.0], [1.0]]), np.array([[1, 0], [0.75, 0.66]])
    assert np.linalg.norm(np.subtract(*append_embeddings(signatures, embeddings))) == pytest.approx(1, abs=0.03)
