"""The device, the precision, the batches and the other processes of a run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import distributed, nn

from xaikit.core.threads import one_blas_thread

Item = TypeVar("Item")

FEWEST_VALUES, MOST_VALUES, GPU_VALUES = 16 * 3 * 64 * 64, 8 * 3 * 224 * 224, 64 * 3 * 224 * 224
MOST_UNFUSED_PIXELS = 256


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, *, wanted: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bfloat16(device))


def images_at_once(model: nn.Module, values: int) -> int:
    """How many images of so many values make a batch.

    A CPU is fastest with about as many values as weights: enough to share the cost of reading those,
    and no more, so that the activations stay in its cache.
    """
    weights = list(model.parameters())
    if weights and weights[0].is_cuda:
        return max(GPU_VALUES // values, 1)
    return max(min(max(sum(weight.numel() for weight in weights), FEWEST_VALUES), MOST_VALUES) // values, 1)


def fused_attention_is_slow(size: int) -> bool:
    """Without AMX, torch's fused kernel for a CPU gains nothing from bfloat16, and plain products do.

    Those hold a score for each pair of tokens, so they serve small images only.
    """
    device = best_device()
    is_plain_cpu = device.type == "cpu" and not torch.cpu._is_amx_tile_supported()
    return is_plain_cpu and has_bfloat16(device) and size <= MOST_UNFUSED_PIXELS


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Threads for torch. NumPy gets one meanwhile, as its idle threads would spin on torch's cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        with one_blas_thread():
            yield
    finally:
        torch.set_num_threads(before)


@dataclass(frozen=True)
class Team:
    """This process's place among those that `torchrun` started."""

    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()


@contextmanager
def joined_team() -> Iterator[Team]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team()
        return
    if (device := best_device()).type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
