"""An epoch of the papers' networks against PyTorch, each on one thread and in batches of 32."""

from typing import NamedTuple

import numpy as np
import pytest

from oilpaper.networks import fit

pytestmark = pytest.mark.slow

TARGET, ROUNDS, OUTPUTS = 2.2, 7, 52
HEAD = ["flatten", {"dropout": 0.1}, "output"]
BLOCK = {"residual": {"layers": [{"lstm": 64}], "projection": True}}


class Case(NamedTuple):
    name: str
    rows: int
    steps: int
    outputs: int
    optimizer: str
    layers: list


CASES = [
    Case("BiLSTM", 13_912, 24, 1, "rmsprop", [{"bidirectional": {"lstm": 32}}, "output"]),
    Case("residual LSTM", 2400, 60, OUTPUTS, "adam", [BLOCK, BLOCK, *HEAD]),
    Case(
        "CNN",
        2400,
        60,
        OUTPUTS,
        "adam",
        [{"conv1d": {"filters": 64, "activation": "relu"}}, {"max_pooling": 2}, *HEAD],
    ),
]


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def work(request, benchmark):
    case, rng = request.param, np.random.default_rng(0)
    benchmark.group = f"epoch of the {case.name}: {case.rows:,} windows of {case.steps}"
    x = rng.standard_normal((case.rows, case.steps, 1), np.float32)
    return case, x, rng.standard_normal((case.rows, case.outputs), np.float32)


def test_epoch(benchmark, work):
    """Ours also checks its input and draws the initial weights in every round."""
    case, x, y = work
    benchmark.extra_info.update(who="hipot")
    options = {"epochs": 1, "optimizer": case.optimizer}
    benchmark.pedantic(fit, (case.layers, x, y), options, rounds=ROUNDS, warmup_rounds=1)


def in_pytorch(torch, name):
    """The modules that hold the weights, and the forward pass through them."""
    nn = torch.nn

    def head(width):
        return nn.Sequential(nn.Flatten(), nn.Dropout(0.1), nn.Linear(width, OUTPUTS))

    if name == "BiLSTM":
        lstm, last = nn.LSTM(1, 32, batch_first=True, bidirectional=True), nn.Linear(64, 1)
        return [lstm, last], lambda x: last(torch.cat(tuple(lstm(x)[1][0]), 1))
    if name == "CNN":
        filters = nn.ConstantPad1d((2, 0), 0.0), nn.Conv1d(1, 64, 3), nn.ReLU(), nn.MaxPool1d(2)
        whole = nn.Sequential(*filters, head(30 * 64))
        return [whole], lambda x: whole(x.transpose(1, 2))
    first, second = nn.LSTM(1, 64, batch_first=True), nn.LSTM(64, 64, batch_first=True)
    skip, last = nn.Linear(1, 64, bias=False), head(60 * 64)

    def forward(x):
        states = first(x)[0] + skip(x)
        return last(second(states)[0] + states)

    return [first, second, skip, last], forward


def test_epoch_by_pytorch(benchmark, work):
    torch = pytest.importorskip("torch", reason="needs PyTorch: tox -e bench-torch")
    torch.set_num_threads(1)
    case, x, y = work[0], *map(torch.from_numpy, work[1:])
    benchmark.extra_info.update(who="PyTorch", target=TARGET)
    modules, forward = in_pytorch(torch, case.name)
    weights = torch.nn.ModuleList(modules).parameters()
    if case.optimizer == "adam":
        optimizer = torch.optim.Adam(weights, fused=True)
    else:
        optimizer = torch.optim.RMSprop(weights, lr=0.001)

    def epoch():
        for rows in torch.randperm(len(x)).split(32):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(forward(x[rows]), y[rows]).backward()
            optimizer.step()

    benchmark.pedantic(epoch, rounds=ROUNDS, warmup_rounds=1)
