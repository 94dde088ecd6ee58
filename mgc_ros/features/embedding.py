"""Embed crops with a pretrained image model. It needs the `learned` extra, which is imported only when it is used."""

import hashlib
import inspect
import os
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.features.describer import trimmed
from mgc_ros.records.scene import Crop

INPUT_SIDE = 112  # pixels: about the size of a crop, at a quarter of the cost of the usual 224
MARGIN_PIXELS = 4
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's, as RGB
BATCH = 16
# The signature tells objects apart better than the model does, so it weighs more. Together the weights keep distances
# on the signature's scale.
SIGNATURE_WEIGHT, EMBEDDING_WEIGHT = 0.95, 0.4
WHERE_TO_GET_ONE = (
    "Give a name on the Hugging Face hub, such as facebook/dinov2-small, or a folder with config.json and "
    "model.safetensors, as `hf download facebook/dinov2-small --local-dir FOLDER` makes"
)


class Embedder:
    """An image model: a name on the Hugging Face hub, or a folder. `identity` depends only on its weights."""

    def __init__(self, model: str) -> None:
        self._model = _load(model)
        takes = inspect.signature(self._model.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in takes else {}
        try:
            self.size = self._run(np.zeros((1, 3, INPUT_SIDE, INPUT_SIDE), np.float32)).shape[1]
        except (AttributeError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"{model} is not an image model that can embed a crop; try facebook/dinov2-small"
            ) from error
        digest = hashlib.sha256()
        for weights in sorted(part.detach().numpy().flat[:16].tobytes() for part in self._used_weights()):
            digest.update(weights)
        self.identity = f"{self._model.config.model_type}-{self.size}-{digest.hexdigest()[:12]}"

    def embed(self, crops: Sequence[Crop]) -> np.ndarray:
        """Unit rows, (crops, size) float32. Like a signature, each depends only on what is in the mask's box."""
        vectors = np.empty((len(crops), self.size), np.float32)
        for start in range(0, len(crops), BATCH):
            vectors[start : start + BATCH] = self._run(
                np.array([_model_input(c) for c in crops[start : start + BATCH]])
            )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _run(self, pictures: np.ndarray) -> np.ndarray:
        import torch

        with torch.inference_mode():
            states = self._model(pixel_values=torch.from_numpy(pictures), **self._options).last_hidden_state.numpy()
        return states[:, 0] if states.ndim == 3 else states.mean((2, 3))  # the class token, or the mean feature map

    def _used_weights(self) -> list[Any]:
        """All weights but the pooler's, which are random if the model's file lacks them, and are never used."""
        return [weights for name, weights in self._model.named_parameters() if not name.startswith("pooler")]


def append_embeddings(signatures: np.ndarray, embeddings: np.ndarray) -> np.ndarray:
    """Signatures with their embeddings as one more block, weighted so that distances keep their meaning."""
    return np.concatenate([signatures * SIGNATURE_WEIGHT, embeddings * EMBEDDING_WEIGHT], axis=-1, dtype=np.float32)


def _load(model: str) -> Any:
    if model.startswith(("/", ".", "~")) and not os.path.isdir(model := os.path.expanduser(model)):
        raise InputError(f"cannot load the model {model}: there is no such folder. {WHERE_TO_GET_ONE}")
    try:
        import torch
        import transformers
    except ImportError as error:
        raise InputError(
            "an embedding needs the `learned` extra: in the project's folder, run pip install '.[learned]'"
        ) from error
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        # Neither pickles nor a repository's own code: a model's name must not be able to run anything.
        loaded = transformers.AutoModel.from_pretrained(model, use_safetensors=True, trust_remote_code=False)
    except Exception as error:  # the hub, the file reader and the configuration each have exceptions of their own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"cannot load the model {model}: {cause}. {WHERE_TO_GET_ONE}") from error
    return loaded.to(torch.float32).eval()


def _model_input(crop: Crop) -> np.ndarray:
    """The object's box centred in a grey square, (3, INPUT_SIDE, INPUT_SIDE). A mask would mislead the model."""
    colour = trimmed(crop).colour
    scale = (INPUT_SIDE - 2 * MARGIN_PIXELS) / max(colour.shape[:2])
    height, width = (max(round(side * scale), 1) for side in colour.shape[:2])
    colour = cv2.resize(colour, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    square = np.zeros((INPUT_SIDE, INPUT_SIDE, 3), np.float32)
    top, left = (INPUT_SIDE - height) // 2, (INPUT_SIDE - width) // 2
    square[top : top + height, left : left + width] = (colour[..., ::-1] / 255 - MEAN) / DEVIATION
    return square.transpose(2, 0, 1)
