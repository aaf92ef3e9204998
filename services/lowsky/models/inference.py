"""Changes that make a trained network faster, and unfit for further training."""

from itertools import pairwise

import torch
from torch import nn

# timm's blocks that, like a Sequential, run their layers in the order that they list them.
IN_ORDER = {"ConvNormAct", "ConvBnAct", "ConvBNAct", "DepthwiseSeparableConv", "InvertedResidual"}


def fold_norms(network: nn.Module) -> None:
    """Merges each batch norm into the convolution right before it."""
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) or type(block).__name__ in IN_ORDER:
            for (name, layer), (norm_name, norm) in pairwise(list(block.named_children())):
                if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(block, name, nn.utils.fuse_conv_bn_eval(layer, norm))
                    setattr(block, norm_name, getattr(norm, "act", nn.Identity()))  # timm's norms hold one


def halve(network: nn.Module) -> None:
    """Runs the layers in 16 bits. Norms, and the arithmetic on pixels and on boxes, stay in 32."""
    for layer in network.modules():
        if not isinstance(layer, nn.BatchNorm2d):
            for weights in layer.parameters(recurse=False):
                weights.data = weights.data.half()
        if isinstance(layer, nn.Conv2d):
            layer.register_forward_pre_hook(lambda _, given: given[0].to(torch.half))
