"""Train a `Network` on examples. Needs PyTorch, which the package itself does not."""

import numpy as np
import torch
from scipy.linalg import block_diag

from fitting.segmentation.examples import Examples
from mgc_ros.segmentation.merging.network import Network

BATCH = 512
LEARNING_RATE, WEIGHT_DECAY = 6e-3, 0.1
# Both keep a model from leaning on any one input, whose fine detail may be particular to the simulator.
INPUT_NOISE, INPUT_DROPOUT = 0.25, 0.07  # standard deviations; a share


def train(parts: list[Examples], widths: tuple[int, int], steps: int, false_yes_cost: float, seed: int = 0) -> Network:
    """The network says yes, with positive log odds, where the odds are better than `false_yes_cost` to 1."""
    inputs, targets, weights = map(np.concatenate, zip(*(part for part in parts if len(part.targets)), strict=True))
    limits = np.quantile(inputs[:: len(inputs) // 30_000 + 1], (0.001, 0.999), axis=0).astype(np.float32)
    inputs = inputs.clip(*limits)
    mean, spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float) + 1e-3
    x, y, w = (torch.tensor(values, dtype=torch.float32) for values in (inputs, targets, weights / weights.mean()))
    x = (x - torch.tensor(mean).float()) / torch.tensor(spread).float()
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    layers = [torch.nn.Linear(*sizes) for sizes in zip((x.shape[1], *widths), (*widths, 1), strict=True)]
    model = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1], torch.nn.ReLU(), layers[2])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    # Drawing new noise would take longer than the step itself.
    noise, kept = INPUT_NOISE * torch.randn(40 * BATCH, x.shape[1]), torch.rand(40 * BATCH, x.shape[1]) > INPUT_DROPOUT
    for start in torch.randint(39 * BATCH, (steps,)).tolist():
        rows, window = torch.randint(len(x), (BATCH,)), slice(start, start + BATCH)
        output = model(x.index_select(0, rows) * kept[window] + noise[window])[:, 0]
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(output, y[rows], w[rows]).backward()
        optimiser.step()
        schedule.step()
    first, second, last = (np.c_[layer.weight.detach(), layer.bias.detach()] for layer in layers)
    first[:, :-1] /= spread
    first[:, -1] -= first[:, :-1] @ mean
    last[:, -1] -= np.log(false_yes_cost)
    return Network(*(np.ascontiguousarray(part, np.float32) for part in (limits, first, second, last)))


def average(networks: list[Network]) -> Network:
    """One wide network whose log odds are the mean of theirs. They must have been trained on the same examples."""
    limits, firsts, seconds, lasts = zip(*networks, strict=True)
    second, last = np.vstack(seconds), np.vstack(lasts) / len(networks)
    second = np.c_[block_diag(*(layer[:, :-1] for layer in seconds)), second[:, -1]]
    return Network(limits[0], np.vstack(firsts), second, np.append(last[:, :-1], last[:, -1].sum())[None])


def undecided() -> Network:
    """A network that always gives log odds of 0, to start from."""
    return Network(np.zeros((2, 0), np.float32), *(np.zeros((1, size), np.float32) for size in (1, 2, 2)))
