import math
from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn import functional

from lowsky.models.blocks import Cbam, Conv, Ese, RdC3, Residual, Spp, repeat_edges
from lowsky.models.box_loss import CUT_OFF, Targets, box_loss
from lowsky.models.box_net import BoxNet, Level, surest
from lowsky.models.designs import DESIGNS
from lowsky.models.inference import fold_norms, halve
from lowsky.models.patch_net import PatchNet


def published(name, classes=80):
    """At full size, without the memory or the work."""
    design = DESIGNS[name]
    with torch.device("meta"):
        return BoxNet(design, classes, [[10, 10]] * (design.anchors or 6))


def count(network, kind):
    return sum(isinstance(module, kind) for module in network.modules())


@pytest.mark.parametrize(
    ("name", "grids", "anchors"),
    [
        ("ms-net", [52, 26, 13], 3),
        ("yolov3-small", [104, 52, 26], 3),
        ("aerial-yolov2", [26, 13], 3),
        ("yolov2", [13], 5),
    ],
)
def test_heads_at_416(name, grids, anchors):
    levels = published(name, 3).levels(torch.zeros(1, 416, 416, 3, dtype=torch.uint8, device="meta"))
    assert [level.logits.shape for level in levels] == [(1, grid, grid, anchors, 8) for grid in grids]


@pytest.mark.parametrize(
    ("name", "in_backbone", "parameters"), [("yolov3", 52, 61_949_149), ("yolov2", 18, 50_962_889)]
)
def test_baselines_have_as_many_weights_as_darknets(name, in_backbone, parameters):
    network = published(name)
    assert count(network.backbone, nn.Conv2d) == in_backbone
    assert sum(p.numel() for p in network.parameters()) == parameters


@pytest.mark.parametrize(
    ("name", "blocks"),
    [("yolov3", (0, 0, 0)), ("yolov3-spp", (1, 0, 0)), ("yolov3-spp-cbam", (1, 3, 0)), ("ms-net", (1, 0, 3))],
)
def test_ablation_switches(name, blocks):
    network = published(name)
    assert tuple(count(network, kind) for kind in (Spp, Cbam, Ese)) == blocks


def test_a_small_target_head_is_two_residual_units_and_two_conv_blocks_in_place_of_six():
    def head(name):
        neck = published(name).neck
        return [type(block) for block in (*neck.trunks["8"], *neck.heads["8"][1:])]

    assert head("yolov3") == [Conv] * 6
    assert head("yolov3-small") == [Conv, Residual, Residual, Conv]


def test_aerial_backbone_has_no_pools_and_halves_its_last_two_modules():
    aerial, plain = published("aerial-yolov2").backbone, published("yolov2").backbone
    assert (count(aerial, nn.MaxPool2d), count(aerial, RdC3), count(plain, nn.MaxPool2d)) == (0, 4, 5)
    assert [plain.channels[stride] / aerial.channels[stride] for stride in (4, 8, 16, 32)] == [1, 1, 2, 2]


def test_ese_splits_in_halves_and_squeezes_by_16():
    shapes = [tuple(m.weight.shape) for m in Ese(256).modules() if isinstance(m, nn.Conv2d)]
    assert shapes == [(128, 128, 3, 3), (128, 128, 5, 5), (16, 256, 1, 1), (256, 16, 1, 1)]


def test_spp_pools_by_5_9_and_13():
    spp, features = Spp(16), torch.randn(1, 8, 15, 15)
    spp.reduce = spp.join = nn.Identity()
    pools = [functional.max_pool2d(features, size, 1, size // 2) for size in (1, 5, 9, 13)]
    assert torch.equal(spp(features), torch.cat(pools, 1))


def test_patch_net_as_published():
    network = PatchNet(1).eval()
    kinds = (nn.Conv2d, nn.Linear, nn.ReLU, nn.BatchNorm2d, nn.MaxPool2d)
    assert [count(network, kind) for kind in kinds] == [5, 3, 7, 3, 3]
    features, normed, work = torch.zeros(1, 3, 65, 65), [], 0
    for layer in network.backbone:
        features = layer(features)
        if isinstance(layer, nn.Conv2d):
            work += features.numel() * layer.weight[0].numel()
        if isinstance(layer, nn.BatchNorm2d):
            normed.append(features.shape[1:])
    assert normed == [(64, 17, 17), (128, 17, 17), (128, 5, 5)]
    assert work == pytest.approx(6.5e7, rel=0.02)
    assert [layer.out_features for layer in network.head if isinstance(layer, nn.Linear)] == [512, 512, 2]


@pytest.mark.parametrize(
    ("name", "backbone"),
    [("ms-net", "darknet53"), ("yolov2", "darknet19"), ("yolov3-small", "timm/mobilenetv4_conv_small")],
)
def test_empty_sky_gives_the_same_answer_in_a_crop_and_in_a_large_picture(name, backbone):
    torch.manual_seed(0)
    design = replace(DESIGNS[name], backbone=backbone, width=0.03)
    network = BoxNet(design, 1, [[10, 10]] * design.anchors).eval()
    crop, frame = (
        network.levels(torch.full((1, side, side, 3), 220, dtype=torch.uint8))[-1].logits
        for side in (32, 288)
    )
    torch.testing.assert_close(frame, crop[:, :1, :1].expand_as(frame), atol=1e-5, rtol=0)


def test_a_box_is_decoded_as_published():
    logits = torch.zeros(1, 3, 4, 2, 6)
    logits[0, 2, 1, 1, :4] = torch.tensor([math.log(3), 0, math.log(2), 0])
    boxes = Level(logits, torch.tensor([[5.0, 5], [10, 30]]), 8).boxes()
    assert boxes[0, 2, 1, 1].tolist() == pytest.approx([(0.75 + 1) * 8, (0.5 + 2) * 8, 20, 30])


def objectness_gradients(label, box):
    anchors = torch.tensor([[[6.0, 6], [12, 12]], [[14, 14], [40, 40]]])
    logits = [torch.zeros(2, 32 // stride, 32 // stride, 2, 7, requires_grad=True) for stride in (8, 16)]
    levels = [Level(*parts) for parts in zip(logits, anchors, (8, 16), strict=True)]
    box_loss(levels, Targets(torch.tensor([1]), torch.tensor([label]), torch.tensor([box]))).backward()
    return [level.grad[..., 4] for level in logits]


def test_only_the_best_anchor_answers_and_near_misses_are_let_be():
    fine, coarse = objectness_gradients(1, [23.0, 8, 12.5, 12.5])
    assert (fine < 0).nonzero().tolist() == [[1, 1, 2, 1]]
    assert not (coarse < 0).any()
    assert (coarse == 0).nonzero().tolist() == [[1, 0, 1, 0]]
    assert (fine[0] > 0).all()


def test_a_thing_that_is_cut_off_is_neither_wanted_nor_background():
    fine, _ = objectness_gradients(CUT_OFF, [20.0, 12, 12, 12])
    assert (fine <= 0).nonzero().tolist() == [[1, 1, 2, 1]]
    assert fine[1, 1, 2, 1] == 0


@pytest.mark.parametrize(("channels", "dtype"), [(3, torch.float32), (8, torch.float32), (16, torch.half)])
def test_edges_are_repeated_with_the_channels_kept_last(channels, dtype):
    features = torch.randn(2, channels, 5, 7).to(dtype, memory_format=torch.channels_last)
    padded = repeat_edges(features, 2)
    assert torch.equal(padded, functional.pad(features, (2, 2, 2, 2), "replicate"))
    assert padded.is_contiguous(memory_format=torch.channels_last)


def test_the_surest_rows_are_kept_whole():
    rows = torch.rand(2, 50, 7, generator=torch.Generator().manual_seed(0))
    for kept, every in zip(surest(rows, 5).tolist(), rows.tolist(), strict=True):
        assert sorted(kept) == sorted(sorted(every, key=lambda row: row[4] * max(row[5:]))[-5:])


@pytest.mark.parametrize("backbone", ["rd-c3", "timm/mobilenetv4_conv_small"])
def test_folded_and_halved_a_network_answers_alike_with_boxes_in_32_bits(backbone):
    torch.manual_seed(0)
    network = BoxNet(replace(DESIGNS["ms-net"], backbone=backbone, width=0.06), 2, [[10.3, 2049]] * 3)
    pictures = torch.randint(256, (4, 64, 96, 3), dtype=torch.uint8)
    with torch.no_grad():
        torch.optim.swa_utils.update_bn([pictures], network)
        expected = network.eval()(pictures)
        fold_norms(network)
        assert count(network, nn.BatchNorm2d) <= 1  # but for the stem of timm's
        torch.testing.assert_close(network(pictures), expected, atol=1e-3, rtol=1e-3)
        halve(network)
        torch.testing.assert_close(network(pictures), expected, atol=0.1, rtol=0.03)
    assert network.anchors_wh.dtype == torch.float32
