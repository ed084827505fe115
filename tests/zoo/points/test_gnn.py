"""Each convolution against its textbook form on a dense adjacency, and its count against a closed form."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import suite
import zoo
from suite.measure.flops import count_macs

N, K, W, HEADS = 20, 5, 8, 2


def attended(scores, values, adjacency):
    """Scores (N, N, heads) and values (N, W)."""
    weights = scores.masked_fill(adjacency[..., None] == 0, -torch.inf).softmax(1)
    return torch.einsum("ijh,jhd->ihd", weights, values.view(N, HEADS, -1)).flatten(1)


def gat(conv, x, adjacency, _):
    h = conv.lin(x)
    own, other = ((h.view(N, HEADS, -1) * a).sum(2) for a in (conv.att_dst, conv.att_src))
    return attended(F.leaky_relu(own[:, None] + other, 0.2), h, adjacency) + conv.bias


def transformer(conv, x, adjacency, _):
    q, k = (layer(x).view(N, HEADS, -1) for layer in (conv.lin_query, conv.lin_key))
    scores = torch.einsum("ihd,jhd->ijh", q, k) / (W / HEADS) ** 0.5
    return attended(scores, conv.lin_value(x), adjacency) + conv.lin_skip(x)


def point(conv, x, adjacency, places):
    messages = conv.local_nn(torch.cat([x.expand(N, N, W), places - places[:, None]], 2))
    return conv.global_nn(messages.masked_fill(adjacency[..., None] == 0, -torch.inf).amax(1))


# The textbook form, and its multiply-accumulates.
FORMS = {
    "gcn": (lambda conv, x, a, _: a / K @ conv.lin(x) + conv.bias, N * W * W + N * K * W),
    "sage": (lambda conv, x, a, _: conv.lin_l(a / K @ x) + conv.lin_r(x), 2 * N * W * W),
    "gin": (lambda conv, x, a, _: conv.nn(x + a @ x), 2 * N * W * W),
    "gat": (gat, N * W * W + 2 * N * W + N * K * W),
    "transformer": (transformer, 4 * N * W * W + 2 * N * K * W),
    "point": (point, N * K * (W + 3) * W + N * W * W),
}


@pytest.mark.parametrize("conv", FORMS)
@torch.no_grad()
def test_against_the_textbook(conv):
    torch.manual_seed(0)
    (form, macs), clouds = FORMS[conv], torch.rand(3, N, 3)
    encoder = zoo.create("pc", f"gnn:conv={conv},width={W},k={K},heads={HEADS},depth=2").eval()
    for cloud, found in zip(clouds, encoder(clouds), strict=True):
        adjacency = (torch.cdist(cloud, cloud).argsort(1).argsort(1) < K).float()
        levels = [encoder.embed(cloud)]
        for layer, norm in zip(encoder.convs, encoder.norms, strict=True):
            levels.append(norm(form(layer, levels[-1], adjacency, cloud), skip=levels[-1]))
        assert_close(found, torch.cat(levels[1:], 1), rtol=1e-4, atol=1e-5)
    counted = count_macs(encoder, clouds[:1])
    assert (counted.textbook, counted.uncounted) == (3 * N * N + 3 * N * W + 2 * macs, [])


@pytest.mark.parametrize("conv", FORMS)
def test_it_trains_is_stored_and_loads(conv, echoes, here):
    data = echoes()
    (record,) = suite.bench(
        pc=f"gnn:conv={conv},width=8,depth=1,k=4", data=data, protocol="quick:lr=0.01,epochs=4"
    )
    assert record["training"]["train_loss"][-1] < record["training"]["train_loss"][0]
    assert suite.evaluate(record, data)["confusion"] == record["confusion"]
