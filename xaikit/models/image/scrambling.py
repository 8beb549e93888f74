"""A network that has learned nothing, for the randomisation check (Adebayo et al., 2018)."""

import numpy as np
import torch
from torch import nn

from xaikit.core.errors import XaikitError
from xaikit.models.image.outputs import ImageOutputs
from xaikit.models.torch_module import blaming

CALIBRATION_IMAGES = 4


@torch.no_grad()
def scrambled(module: ImageOutputs, images: np.ndarray, seed: int) -> ImageOutputs:
    """A copy with each layer's weights shuffled, which still responds to the images.

    Shuffling alone leaves batch norm with the statistics of other activations. A ResNet's logits then
    reach 60,000, its probabilities are exactly 0 or 1, and every explanation of them is blank. So batch
    norm measures the new activations, and the scores are scaled to a spread of 1.
    """
    copy = module.copied()
    assert isinstance(copy, ImageOutputs)
    weights = [weight for weight in copy.model.parameters() if weight.ndim > 1]
    if not weights:
        raise XaikitError(f"the model {type(module.model).__name__} has no weights to shuffle")
    generator = torch.Generator(copy.weight.device).manual_seed(seed)
    for weight in weights:
        order = torch.randperm(weight.numel(), generator=generator, device=generator.device)
        weight.copy_(weight.flatten()[order.to(weight.device)].view(weight.shape))
    some = copy.tensor(images[: CALIBRATION_IMAGES - 1])
    # One is half hidden, as the explainers will show it.
    half_hidden = some[:1].clone()
    half_hidden[..., some.shape[3] // 2 :] = some.mean()
    norms = [layer for layer in copy.model.modules() if isinstance(layer, nn.modules.batchnorm._BatchNorm)]
    hooks = [layer.register_forward_pre_hook(_measure) for layer in norms if layer.running_mean is not None]
    with blaming(copy.model):
        scores = copy.scores(torch.cat([some, half_hidden]))
    for hook in hooks:
        hook.remove()
    gives_probabilities = copy.link == "identity" and scores.shape[1] > 1
    if not gives_probabilities and (spread := float(scores.std())) > 0:
        copy.shift, copy.gain = float(scores.mean()), 1 / spread
    return copy


def _measure(norm: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    variance, mean = torch.var_mean(inputs[0].float().transpose(0, 1).flatten(1), dim=1)
    # A few images may leave one channel idle, which would then magnify any other image.
    statistics = {"running_mean": mean, "running_var": variance + 0.1 * variance.mean()}
    norm.load_state_dict(statistics, strict=False)
