"""The device, the precision, the batches and the other processes of a run."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed, nn
from torch.overrides import TorchFunctionMode

from xaikit.core.threads import one_blas_thread

Item = TypeVar("Item")

PHOTOGRAPH = 3 * 224 * 224
FEWEST_VALUES, MOST_VALUES, MOST_GRADIENT_VALUES = 16 * 3 * 64 * 64, 8 * PHOTOGRAPH, 4 * PHOTOGRAPH
GPU_BYTES_PER_VALUE, GPU_BYTES_PER_GRADIENT_VALUE = 1000, 2500
"""A gradient holds every layer's activations. A ResNet-50 needs under a third of these."""
MOST_GPU_VALUES = 256 * PHOTOGRAPH
MOST_UNFUSED_PIXELS = 256
FEWEST_ONEDNN_PRODUCTS = 10**7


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


class OneDnnLinear(TorchFunctionMode):
    """Sends large float32 linear layers on a CPU through oneDNN. MKL is 2.5 times slower on AMD's."""

    def __torch_function__(self, function: Any, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        if function is nn.functional.linear and not kwargs and _suits_onednn(*args[:2]):
            return function(args[0].contiguous().to_mkldnn(), *args[1:]).to_dense()
        return function(*args, **(kwargs or {}))


def _suits_onednn(inputs: torch.Tensor, weight: torch.Tensor) -> bool:
    is_float32 = inputs.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_large = inputs.numel() * len(weight) > FEWEST_ONEDNN_PRODUCTS
    return inputs.is_cpu and is_float32 and is_large and torch.backends.cpu.get_cpu_capability() == "AVX512"


def images_at_once(model: nn.Module, values: int, *, gradients: bool = False) -> int:
    """How many images of so many values make a batch.

    A CPU is fastest with about as many values as weights: enough to share the cost of reading those,
    and no more, so that the activations stay in its cache. A GPU's batch follows its whole memory, not
    what is free, so that one machine always gives one result.
    """
    first = next(model.parameters(), None)
    if first is not None and first.is_cuda:
        each = GPU_BYTES_PER_GRADIENT_VALUE if gradients else GPU_BYTES_PER_VALUE
        fitting = min(torch.cuda.get_device_properties(first.device).total_memory // each, MOST_GPU_VALUES)
    else:
        weights = sum(weight.numel() for weight in model.parameters())
        fitting = min(max(weights, FEWEST_VALUES), MOST_GRADIENT_VALUES if gradients else MOST_VALUES)
    return max(fitting // values, 1)


def in_fitting_batches(
    work: Callable[[slice, int], Item], count: int, size: int
) -> Iterator[tuple[slice, Item]]:
    """Each part of `count` things with `work(part, size)`. The size halves when a GPU's memory runs out."""
    start = 0
    while start < count:
        part = slice(start, min(start + size, count))
        try:
            done = work(part, size)
        except torch.OutOfMemoryError:
            if size == 1:
                raise
            size //= 2
        else:
            start = part.stop
            yield part, done


@contextmanager
def repeatable_convolutions(*, cudnn: bool = True) -> Iterator[None]:
    """cuDNN's usual gradients add in no fixed order. Its `flags` would also reset the user's precision."""
    settings = torch.backends.cudnn
    before = settings.enabled, settings.deterministic, settings.benchmark
    settings.enabled, settings.deterministic, settings.benchmark = settings.enabled and cudnn, True, False
    try:
        yield
    finally:
        settings.enabled, settings.deterministic, settings.benchmark = before


@contextmanager
def repeatable_training(device: torch.device) -> Iterator[None]:
    """On a GPU, only kernels that give the same result each time. Random generators are restored after."""
    if device.type != "cuda":
        with torch.random.fork_rng([]):
            yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # which older releases of torch insist on
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True)
    try:
        with torch.random.fork_rng([device]), repeatable_convolutions():
            yield
    finally:
        torch.use_deterministic_algorithms(was_on, warn_only=only_warned)


def seed_generators(seed: int, device: torch.device) -> None:
    """Those of the CPU and of one device. `torch.manual_seed` would reseed every GPU of the user's."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)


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
class ProcessGroup:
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
def joined_processes() -> Iterator[ProcessGroup]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ProcessGroup()
        return
    if (device := best_device()).type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
