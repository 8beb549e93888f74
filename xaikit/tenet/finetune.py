"""Full mode: training the backbone and both heads together, as the paper does."""

import math
import time
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from pathlib import Path

import numpy as np
import torch
from torch import nn

from xaikit.core.progress import Progress, silent
from xaikit.data.images.annotations import Photo
from xaikit.tenet.batches import images_for
from xaikit.tenet.checkpoint import read_tensors, write_tensors
from xaikit.tenet.hardware import ProcessGroup, seed_generators
from xaikit.tenet.network import TENet, loss
from xaikit.tenet.recipe import Recipe
from xaikit.tenet.vocabulary import Labels

RATE = 3e-3
PRETRAINED_RATE = 3e-5
PAPER_RATE = 1e-3
WARM_UP_SHARE = 0.05
SAVE_EVERY_SECONDS = 120


def finetune(
    network: TENet,
    photos: Sequence[Photo],
    labels: Labels,
    recipe: Recipe,
    *,
    state_file: Path,
    processes: ProcessGroup,
    progress: Progress = silent,
) -> None:
    """Train in place, from where `state_file` left off if it exists.

    Each batch and learning rate follows from the step's number alone. So a resumed run ends with
    the same weights, and several processes, which split each batch, take the same steps as one.
    """
    steps_per_epoch = math.ceil(len(photos) / recipe.batch_size)
    steps = recipe.epochs * steps_per_epoch
    heads = [*network.classification_head.parameters(), *network.caption_head.parameters()]
    rates = (PRETRAINED_RATE if recipe.pretrained else RATE, RATE)
    groups = [{"params": list(network.backbone.parameters())}, {"params": heads}]
    optimiser = (torch.optim.Adam if recipe.paper else torch.optim.AdamW)(groups, fused=True)
    if not recipe.paper:
        network.set_heads(torch.zeros(labels.width, heads[0].shape[1]), labels.frequencies().logit())
    first = _restore(state_file, network, optimiser) if state_file.exists() else 0
    if network.device.type == "cuda":
        _allow_unrepeatable_kernels_if_needed(network)
    runner = _ready_to_train(network, recipe, processes)

    batches, ahead = tee(islice(_batches(len(photos), recipe), first, None))
    # A process whose share of a short batch is empty must still join in, so it takes one image at no weight.
    paths = ([photos[position].path for position in processes.share(batch) or batch[:1]] for batch in ahead)
    saved_at = time.monotonic()
    for step, (batch, images) in enumerate(zip(batches, images_for(network, paths), strict=True), first + 1):
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = PAPER_RATE if recipe.paper else rate * _schedule(step / (steps + 1))
        seed_generators(recipe.seed * steps + step, network.device)
        mine = processes.share(batch)
        losses = loss(runner(images)[: len(mine)], labels.of(mine).to(network.device), labels.class_count)
        optimiser.zero_grad()
        (losses.sum() * processes.size / len(batch)).backward()
        optimiser.step()
        is_due = step % steps_per_epoch == 0 or time.monotonic() - saved_at > SAVE_EVERY_SECONDS
        if processes.leads and is_due:
            _save(state_file, network, optimiser, step)
            saved_at = time.monotonic()
        progress("Training the network", step / steps)
    network.eval()


def _batches(count: int, recipe: Recipe) -> Iterator[list[int]]:
    for epoch in range(recipe.epochs):
        order = np.random.default_rng([recipe.seed, epoch]).permutation(count).tolist()
        yield from (order[start : start + recipe.batch_size] for start in range(0, count, recipe.batch_size))


def _schedule(done: float) -> float:
    return min(done / WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * done)) / 2


def _allow_unrepeatable_kernels_if_needed(network: TENet) -> None:
    """A few backbones have a layer that torch cannot differentiate repeatably on a GPU. It then warns."""
    images = torch.zeros(1, 3, network.design.size, network.design.size, device=network.device)
    try:
        network.eval()(images).sum().backward()
    except RuntimeError as error:
        if "deterministic" not in str(error):
            raise
        torch.use_deterministic_algorithms(True, warn_only=True)


def _ready_to_train(network: TENet, recipe: Recipe, processes: ProcessGroup) -> nn.Module:
    network.train()
    if recipe.pretrained and not recipe.paper:
        # Fixed statistics make a step independent of how its batch is split between processes.
        for module in network.modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
                module.eval()
    return nn.parallel.DistributedDataParallel(network) if processes.size > 1 else network


def _save(path: Path, network: TENet, optimiser: torch.optim.Optimizer, step: int) -> None:
    moments = {
        f"{number}/{name}": value
        for number, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    write_tensors(path, network.state_dict() | moments, step=str(step))


def _restore(path: Path, network: TENet, optimiser: torch.optim.Optimizer) -> int:
    tensors, notes = read_tensors(path)
    network.load_state_dict({name: tensors.pop(name) for name in network.state_dict()})
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in tensors.items():
        number, name = key.split("/")
        state.setdefault(int(number), {})[name] = value.clone()
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(notes["step"])
