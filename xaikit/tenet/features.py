"""A frozen network's features, computed once and kept on disk in chunks."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from xaikit.core.errors import XaikitError
from xaikit.core.progress import Progress, silent
from xaikit.core.threads import slices
from xaikit.data.cache import cache_folder
from xaikit.data.images.annotations import Photo
from xaikit.tenet.batches import in_batches
from xaikit.tenet.checkpoint import read_tensors, write_tensors
from xaikit.tenet.hardware import ProcessGroup, fused_attention_is_slow, has_bfloat16
from xaikit.tenet.network import TENet

CHUNK_IMAGES = 128
PROTOTYPE_CHUNKS = 12
PROTOTYPE_CELLS = 40_000
ALONE = ProcessGroup()


def chunks_of(count: int, most: int | None = None) -> list[range]:
    """Runs of positions that cover `count` images, or `most` of those runs, evenly spaced."""
    chunks = [range(count)[part] for part in slices(count, CHUNK_IMAGES)]
    if most is None or len(chunks) <= most:
        return chunks
    return [chunks[place] for place in np.linspace(0, len(chunks) - 1, most).astype(int)]


def fingerprint(settings: object, photos: Iterable[Photo] = (), weights: Iterable[torch.Tensor] = ()) -> str:
    """A name that changes when a setting, an image file or a weight does."""
    digest = hashlib.sha256(repr(settings).encode())
    for photo in photos:
        try:
            status = photo.path.stat()
        except OSError as error:
            raise XaikitError(f"cannot read the image {photo.path}: {error.strerror}") from error
        digest.update(repr((str(photo.path.absolute()), status.st_size, status.st_mtime_ns)).encode())
    for weight in weights:
        digest.update(weight.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()[:24]


class FeatureStore:
    """What the heads of one network read, for one list of photos."""

    def __init__(self, network: TENet, photos: Sequence[Photo]) -> None:
        self.network, self.photos = network, photos
        design = network.design
        rounding = network.mixed and (has_bfloat16(network.device), fused_attention_is_slow(design.size))
        settings = (design.backbone, design.size, rounding)
        weights = network.backbone.state_dict().values()
        self._folder = cache_folder() / "features" / fingerprint(settings, weights=weights)
        self._pooling = self._pooling_name()

    def read(self, chunks: Iterable[range]) -> Iterator[tuple[range, torch.Tensor]]:
        """Each chunk with its features, which are computed if they are not on disk."""
        for chunk in chunks:
            yield chunk, read_tensors(self._filled(chunk))[0]["features"]

    def fill(
        self, chunks: Sequence[range], processes: ProcessGroup = ALONE, progress: Progress = silent
    ) -> None:
        for done, chunk in enumerate(mine := processes.share(chunks), start=1):
            self._filled(chunk)
            progress("Computing features", done / len(mine))
        processes.wait()

    def learn_prototypes(self, processes: ProcessGroup = ALONE, progress: Progress = silent) -> None:
        """Fit the network's prototypes. The sample's grids wait on disk, to spare it a second pass."""
        prototypes = self.network.prototypes
        sample = chunks_of(len(self.photos), PROTOTYPE_CHUNKS)
        photos = [self.photos[position] for chunk in sample for position in chunk]
        path = self._folder / f"prototypes-{fingerprint(len(prototypes.directions), photos)}.safetensors"
        if not path.exists():
            for done, chunk in enumerate(mine := processes.share(sample), start=1):
                if not (grid := self._path("grid", chunk)).exists():
                    summaries, grids = zip(*((s, c.bfloat16()) for s, c in self._look(chunk)), strict=True)
                    write_tensors(grid, {"summary": torch.cat(summaries), "cells": torch.cat(grids)})
                progress("Looking at the images", done / len(mine))
            processes.wait()
            if processes.leads:
                prototypes.fit(self._some_cells(sample).to(self.network.device))
                write_tensors(path, prototypes.state_dict())
            processes.wait()
        prototypes.load_state_dict(read_tensors(path)[0])
        self._pooling = self._pooling_name()

    def _pooling_name(self) -> str:
        return fingerprint("pooling", weights=self.network.prototypes.state_dict().values())

    def _path(self, kind: str, chunk: range) -> Path:
        return self._folder / f"{kind}-{fingerprint('', self.photos[chunk.start : chunk.stop])}.safetensors"

    def _some_cells(self, sample: list[range]) -> torch.Tensor:
        generator, picked = torch.Generator().manual_seed(0), []
        for chunk in sample:
            cells = read_tensors(self._path("grid", chunk))[0]["cells"].flatten(2).mT.flatten(0, 1)
            share = PROTOTYPE_CELLS * len(chunk) // sum(map(len, sample))
            picked.append(cells[torch.randperm(len(cells), generator=generator)[:share]])
        cells = torch.cat(picked)
        return cells[torch.randperm(len(cells), generator=generator)].float()

    @torch.no_grad()
    def _look(self, chunk: range) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        if (grid := self._path("grid", chunk)).exists():
            stored = {name: value.to(self.network.device) for name, value in read_tensors(grid)[0].items()}
            for part in slices(len(chunk), 16):
                yield stored["summary"][part], stored["cells"][part].float()
        else:
            paths = [self.photos[position].path for position in chunk]
            yield from map(self.network.look, in_batches(self.network, paths))

    def _filled(self, chunk: range) -> Path:
        if not (path := self._path(self._pooling, chunk)).exists():
            features = torch.cat([self.network.pool(*seen) for seen in self._look(chunk)])
            write_tensors(path, {"features": features})
            self._path("grid", chunk).unlink(missing_ok=True)
        return path
