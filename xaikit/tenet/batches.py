"""Images from disk to the network, a few at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

from xaikit.core.threads import slices
from xaikit.data.images.pixels import Source, read_pixels
from xaikit.tenet.hardware import images_at_once
from xaikit.tenet.network import TENet

GPU_READERS = 8


def batch_size(network: TENet) -> int:
    return images_at_once(network, 3 * network.design.size**2)


def images_for(network: TENet, batches: Iterable[Sequence[Source]]) -> Iterator[torch.Tensor]:
    """Each batch as the network takes it. Threads read ahead for a GPU; a CPU has no core to spare."""
    size = network.design.size

    def as_input(pixels: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(pixels).to(network.device).permute(0, 3, 1, 2) / 255

    ahead = GPU_READERS if network.device.type == "cuda" else 0
    with ThreadPoolExecutor(max(ahead, 1)) as pool:
        waiting: deque[Future[np.ndarray]] = deque()
        for batch in batches:
            waiting.append(pool.submit(read_pixels, batch, size, bilinear=network.design.paper))
            if len(waiting) > ahead:
                yield as_input(waiting.popleft().result())
        yield from (as_input(future.result()) for future in waiting)


def in_batches(network: TENet, sources: Sequence[Source]) -> Iterator[torch.Tensor]:
    return images_for(network, (sources[part] for part in slices(len(sources), batch_size(network))))
