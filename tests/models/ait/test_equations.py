"""Each block against a literal transcription of its definition, one pair, head and proposal at a time."""

import math

import pytest
import torch
from torch.nn.functional import conv2d, layer_norm
from torch.testing import assert_close
from torchvision.ops import roi_align

from ait_osd.models import ait
from ait_osd.models.ait.pooling import pool_at_once, pool_by_axis


def randomised(module):
    """In eval mode and double precision, with no parameter left at a value that could hide a mistake."""
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return module.double().eval()


def randn(*shape):
    return torch.randn(*shape, dtype=torch.double)


def cells(features):
    return features.flatten(1).T


def affine(layer, x):
    return x @ layer.weight.T + layer.bias


def norm(layer, x):
    return layer_norm(x, x.shape[-1:], layer.weight, layer.bias, eps=1e-6)


def spa(block, x, y, causal=False):
    size = x.shape[1] // block.num_heads
    heads = []
    for h in range(block.num_heads):
        rows = slice(h * size, (h + 1) * size)
        logits = (x @ block.query.weight[rows].T) @ (y @ block.key.weight[rows].T).T / math.sqrt(size)
        if causal:
            logits[torch.ones_like(logits).triu(1) > 0] = -1e9
        heads.append(logits.softmax(1) @ y @ block.value.weight[rows].T)
    gates = affine(block.gate, sum(heads).mean(0)).view(block.num_heads, size).softmax(0)
    fused = sum(gate * head for gate, head in zip(gates, heads, strict=True))
    return norm(block.norm, x + fused @ block.output.weight.T)


@pytest.mark.parametrize("causal", [False, True])
def test_spa(causal):
    block, x, y = randomised(ait.SelectiveParallelAttention(16, 4)), randn(2, 6, 16), randn(2, 6, 16)
    assert_close(block(x, y, causal=causal), torch.stack([spa(block, x[i], y[i], causal) for i in range(2)]))


def test_mca():
    neck, target, query = randomised(ait.MultiHeadCoAttention(12, 8, 2)), randn(2, 12, 3, 5), randn(2, 12, 2, 2)
    mixed_target, mixed_query = neck(target, query)
    for i in range(2):
        t, s = affine(neck.target_in, cells(target[i])), affine(neck.query_in, cells(query[i]))
        assert_close(cells(mixed_target[i]), affine(neck.target_out, spa(neck.target_attention, t, s)))
        assert_close(cells(mixed_query[i]), affine(neck.query_out, spa(neck.query_attention, s, t)))


def test_mca_as_the_paper_writes_it():
    neck, target, query = randomised(ait.ConcatenatedCoAttention(12, 8, 2)), randn(1, 12, 3, 5), randn(1, 12, 2, 2)

    def parallel_attention(block, source, asking):
        weights = block.in_proj_weight.view(3, 2, 4, 8).unbind(1)
        heads = [((asking @ q.T) @ (source @ k.T).T / 2).softmax(1) @ source @ v.T for q, k, v in weights]
        return torch.cat(heads, 1) @ block.out_proj.weight.T

    t, s = affine(neck.target_in, cells(target[0])), affine(neck.query_in, cells(query[0]))
    mixed_target, mixed_query = neck(target, query)
    assert_close(cells(mixed_target[0]), affine(neck.target_out, parallel_attention(neck.target_attention, s, t)))
    assert_close(cells(mixed_query[0]), affine(neck.query_out, parallel_attention(neck.query_attention, t, s)))


def test_non_local_co_attention():
    neck, target, query = (
        ait.NonLocalCoAttention(dict(type="GN", num_groups=2), 12, 8),
        randn(1, 12, 3, 5),
        randn(1, 12, 2, 2),
    )
    assert_close(neck.double()(target, query), (target, query))  # it starts as the identity
    randomised(neck)
    t, s = cells(target[0]), cells(query[0])
    m = affine(neck.theta, s) @ affine(neck.phi, t).T
    expected_target = target + neck.target_out(((m.T / 4) @ affine(neck.g, s)).T.reshape(1, 8, 3, 5))
    expected_query = query + neck.query_out(((m / 15) @ affine(neck.g, t)).T.reshape(1, 8, 2, 2))
    assert_close(neck(target, query), (expected_target, expected_query))


NECKS = [
    ait.MultiHeadCoAttention(12, 8, 2),
    ait.ConcatenatedCoAttention(12, 8, 2),
    ait.NonLocalCoAttention(dict(type="BN"), 12, 8),
]


@pytest.mark.parametrize("neck", NECKS)
def test_padding_does_not_reach_real_cells(neck):
    padded, query, mask = randn(1, 12, 4, 6), randn(1, 12, 2, 2), torch.zeros(1, 4, 6, dtype=torch.bool)
    mask[:, :3, :5] = True
    mixed_target, mixed_query = randomised(neck)(padded, query, mask.flatten(1))
    assert_close((mixed_target[..., :3, :5], mixed_query), neck(padded[..., :3, :5], query))


@pytest.mark.parametrize("neck", NECKS)
def test_one_target_serves_several_queries(neck):
    target, queries = randn(1, 12, 3, 5), randn(3, 12, 2, 2)
    assert_close(randomised(neck)(target, queries), neck(target.repeat(3, 1, 1, 1), queries))


BOXES = [torch.tensor([[0, 0, 6, 5], [1.2, 0.7, 3.9, 4.1], [4, 3, 6, 5]], dtype=torch.double)] * 2


def pool(features):
    return roi_align(features, BOXES, 3, aligned=True).unflatten(0, (2, 3))


@pytest.mark.parametrize(("height", "width"), [(1, 2), (7, 14), (38, 63)])
@pytest.mark.parametrize("products", [pool_at_once, pool_by_axis])
def test_roi_align_by_products_equals_torchvisions(products, height, width):
    features, corners = randn(2, 3, height, width), torch.rand(2, 40, 2, 2).double().sort(2).values
    corners[:, 0] = torch.tensor([[0, 0], [1, 1]])
    rois = (corners * torch.tensor([width + 0.9, height + 0.9])).flatten(2)  # DINOv2 drops a last part of a cell
    expected = roi_align(features, list(rois), 7, aligned=True)
    assert_close(products(features, rois, 7).flatten(0, 1).permute(0, 3, 1, 2), expected)


@pytest.mark.parametrize(("causal", "layers"), [(False, 1), (True, 1), (True, 3)])
def test_the_transformer_equals_its_unhoisted_form(causal, layers):
    module = randomised(ait.AdaptiveImageTransformer(12, 8, 2, 16, causal=causal, num_layers=layers))
    assert len(module.further_encoders) == len(module.further_decoders) == layers - 1
    target, query = randn(2, 12, 5, 6), randn(2, 12, 4, 4)
    waves = [math.sin, math.cos]
    table = torch.tensor([[waves[c % 2](t / 10000 ** (c // 2 * 2 / 8)) for c in range(8)] for t in range(16)])

    def ffn(block, x):
        return norm(block.norm, x + affine(block.layers[2], affine(block.layers[0], x).relu()))

    translated = module(target, query, pool)[0].unflatten(0, (2, 3))
    for i in range(2):
        for r in range(3):
            e = norm(module.proposal_positions.norm, affine(module.proposal_in, cells(pool(target)[i, r])) + table[:9])
            e = ffn(module.encoder_ffn, spa(module.encoder_attention, e, e))
            for layer in module.further_encoders:
                e = ffn(layer.ffn, spa(layer.attention, e, e))
            d = norm(module.query_positions.norm, affine(module.query_in, cells(query[i])) + table)
            d = spa(module.decoder_attention, d, d, causal)
            d = ffn(module.decoder_ffn, spa(module.cross_attention, d, e))
            for layer in module.further_decoders:
                d = ffn(layer.ffn, spa(layer.cross_attention, spa(layer.attention, d, d, causal), e))
            assert_close(cells(translated[i, r]), affine(module.output, d), atol=1e-6, rtol=0)


def test_co_excitation():
    module, target, query = randomised(ait.CoExcitation(12, 4)), randn(2, 12, 5, 6), randn(2, 12, 4, 4)
    proposals, scaled = module(target, query, pool)
    for i in range(2):
        pooled = cells(query[i]).mean(0), cells(query[i]).max(0).values
        w = sum(affine(module.mlp[2], affine(module.mlp[0], x).relu()) for x in pooled).sigmoid()[:, None, None]
        assert_close((proposals[3 * i : 3 * i + 3], scaled[i]), (pool(target)[i] * w, query[i] * w))


def test_sca():
    block, x = randomised(ait.SelectiveChannelAttention(32)), randn(1, 32, 4, 4)
    f1 = conv2d(x, block.narrow.weight, block.narrow.bias, groups=8).relu()
    f3 = conv2d(x, block.wide.weight, block.wide.bias, padding=1, groups=8).relu()
    a1, a3 = affine(block.gate[1], affine(block.gate[0], (f1 + f3).mean((0, 2, 3)))).view(2, 32, 1, 1).softmax(0)
    assert_close(block(x), a1 * f1 + a3 * f3)


def test_the_ranking_loss():
    scores, labels = torch.rand(2, 7), torch.randint(2, (2, 7))
    hinges = [
        max(0, abs(s[i] - s[j]) - 0.3) if y[i] == y[j] else max(0, 0.7 - abs(s[i] - s[j]))
        for s, y in zip(scores.tolist(), labels.tolist(), strict=True)
        for i in range(7)
        for j in range(7)
    ]
    assert ait.MarginRankingLoss()(scores, labels).item() == pytest.approx(3 * sum(hinges) / len(hinges))


def test_the_hinge_on_proposals_worked_by_hand():
    scores, labels = torch.tensor([[0.9, 0.4, 0.5, 0.1]]), torch.tensor([[1, 1, 0, 0]])
    assert ait.MarginRankingLoss(proposal_hinge=True)(scores, labels).item() == pytest.approx(0.6 + 3 * (0.3 + 0.2) / 4)


@pytest.mark.parametrize(
    ("scores", "labels", "loss"),
    [([0.9, 0.4, 0.5, 0.1], [1, 1, 0, 0], 0.6), ([0.5] * 128, [1] * 32 + [0] * 96, 0.7875)],
)
def test_the_ranking_loss_worked_by_hand(scores, labels, loss):
    assert ait.MarginRankingLoss()(torch.tensor([scores]), torch.tensor([labels])).item() == pytest.approx(loss)


@pytest.mark.parametrize(
    ("module", "count"),
    [
        (ait.SelectiveParallelAttention, 853_504),
        (ait.MultiHeadCoAttention, 3_807_232),
        (ait.AdaptiveImageTransformer, 8_338_944),
        (ait.SelectiveChannelAttention, 1_312_768 + 198_720),
        (lambda: ait.NonLocalCoAttention(dict(type="BN")), 2_629_120),
    ],
)
def test_the_size_equals_the_authors(module, count):
    assert sum(parameter.numel() for parameter in module().parameters()) == count
