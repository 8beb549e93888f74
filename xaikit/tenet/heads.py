"""Fast mode: fitting both heads to cached features."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from xaikit.core.progress import Progress, silent
from xaikit.tenet.features import FeatureStore, chunks_of
from xaikit.tenet.vocabulary import Labels

# Chosen by cross-validation on training images. A label's penalty is this times its standard deviation.
PENALTY = 0.4
REMEMBERED_STEPS = 5


def fit_heads(store: FeatureStore, labels: Labels, epochs: int, progress: Progress = silent) -> None:
    """Minimise binary cross-entropy plus a ridge penalty by L-BFGS, in about `epochs` passes.

    With the backbone frozen each output is a problem of its own, so the weights of the two losses
    do not matter. The search runs in coordinates where the curvature at the start is the same in
    every direction, which is why it needs so few passes and no learning rate.
    """
    device, chunks = store.network.device, chunks_of(len(labels))
    mean, axes, energy = (part.to(device) for part in _principal_axes(store, chunks))
    frequency = labels.frequencies().to(device)
    variance = frequency * (1 - frequency)
    penalty = PENALTY * variance.sqrt()
    step_size = (variance * energy[:, None] + penalty).rsqrt()
    free = torch.zeros_like(step_size, requires_grad=True)
    free_bias = torch.zeros_like(frequency, requires_grad=True)
    passes = 0

    def heads() -> tuple[torch.Tensor, torch.Tensor]:
        weight = axes @ (free * step_size)
        return weight, frequency.logit() + free_bias * (variance * len(labels)).rsqrt() - mean @ weight

    def objective() -> torch.Tensor:
        nonlocal passes
        optimiser.zero_grad()
        weight, bias = heads()
        weight_slope, bias_slope = torch.zeros_like(weight), torch.zeros_like(bias)
        ridge = (penalty * (free * step_size) ** 2).sum() / 2
        total = ridge.detach().double()
        with torch.no_grad():
            for chunk, features in store.read(chunks):
                features, truth = features.to(device), labels.of(chunk).to(device)
                logits = torch.addmm(bias, features, weight)
                total += binary_cross_entropy_with_logits(logits, truth, reduction="sum")
                misses = logits.sigmoid() - truth
                weight_slope.addmm_(features.T, misses)
                bias_slope += misses.sum(dim=0)
        torch.autograd.backward([weight, bias, ridge], [weight_slope, bias_slope, torch.ones_like(ridge)])
        passes += 1
        progress("Training the heads", min(passes / epochs, 1))
        return total

    optimiser = torch.optim.LBFGS(
        [free, free_bias],
        max_iter=epochs,
        max_eval=epochs + 1,
        history_size=REMEMBERED_STEPS,
        line_search_fn="strong_wolfe",
    )
    optimiser.step(objective)
    weight, bias = heads()
    store.network.set_heads(weight.detach().T, bias.detach())


def _principal_axes(store: FeatureStore, chunks: list[range]) -> tuple[torch.Tensor, ...]:
    """The features' mean, the axes of the standardised features, and the sum of squares along each."""
    width, count = store.network.caption_head.in_features, sum(map(len, chunks))
    total, products = torch.zeros(width).double(), torch.zeros(width, width).double()
    for _, features in store.read(chunks):
        total += features.double().sum(dim=0)
        products.addmm_(features.double().T, features.double())
    mean = total / count
    products -= count * mean.outer(mean)
    spread = (products.diag().clamp(min=0) / count).sqrt()
    # Rows get unit length on average, so that one penalty suits every backbone.
    scale = 1 / ((spread + 1e-3 * spread.mean() + 1e-12) * width**0.5)
    energy, axes = torch.linalg.eigh((products * scale.outer(scale)).float())
    return mean.float(), scale.float()[:, None] * axes, energy.clamp(min=0)
