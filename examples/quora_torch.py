"""Quora: the winners' networks, on the cached sequences, flags, row features and embedding matrix.

    pip install torch
    python examples/quora_torch.py --data DIR --glove FILE --preset gru --out submission.csv

It trains on all folds but the first, and is scored on that one.
"""

import argparse
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import nn
from torch.optim import lr_scheduler

import featurekit as fk
from featurekit.modelling import best_f1_threshold, rank_average, ranks

RECIPE = Path(__file__).parents[1] / "recipes/quora.py"
WIDTH = 64


@dataclass(frozen=True)
class Preset:
    recurrent: type[nn.RNNBase] = nn.GRU
    convolution: bool = False
    projection: bool = False
    """Bring the sets of vectors that lie side by side down to one, by Dense and ReLU."""
    dropout: float = 0.1
    focus: float = 0
    """The exponent of the focal loss. At 0 it is cross-entropy."""
    optimizer: type[torch.optim.Optimizer] = torch.optim.Adam
    weight_decay: float = 0
    cyclic: bool = False
    """Otherwise the rate is multiplied by 0.8 after each epoch."""
    percentile: float = 100
    epochs: int = 6
    seeds: int = 1
    checkpoints: int = 1
    """How many of the last epochs' predictions are averaged."""


PRESETS = {
    "lstm-conv": Preset(nn.LSTM, True, optimizer=torch.optim.NAdam, cyclic=True, percentile=95),
    "gru": Preset(),
    "seeds": Preset(seeds=3),
    "checkpoints": Preset(checkpoints=3),
    "dropout": Preset(dropout=0.4, checkpoints=3),
    "projection": Preset(projection=True),
    "adamw": Preset(optimizer=torch.optim.AdamW, weight_decay=0.1),
    "focal": Preset(focus=2),
}


class Network(nn.Module):
    def __init__(self, matrix: np.ndarray, row_features: int, preset: Preset) -> None:
        super().__init__()
        size = WIDTH if preset.projection else matrix.shape[1]
        projection = [nn.Linear(matrix.shape[1], size), nn.ReLU()] if preset.projection else []
        table = nn.Embedding.from_pretrained(torch.tensor(matrix))
        self.embed = nn.Sequential(table, nn.Dropout(preset.dropout), *projection)
        self.read = preset.recurrent(size + 4, WIDTH, batch_first=True, bidirectional=True)
        convolution = [nn.Conv1d(2 * WIDTH, 2 * WIDTH, 1), nn.ReLU()] if preset.convolution else []
        self.mix = nn.Sequential(*convolution)
        self.decide = nn.Sequential(
            nn.Linear(4 * WIDTH + row_features, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )

    def forward(self, batch, row_features: torch.Tensor) -> torch.Tensor:
        rows, ids, flags, lengths = map(torch.from_numpy, batch)
        states, _ = self.read(torch.cat([self.embed(ids), flags], dim=2))
        states, padding = self.mix(states.transpose(1, 2)), (ids == 0)[:, None]
        peak = states.masked_fill(padding, -1).amax(dim=2)
        mean = states.masked_fill(padding, 0).sum(dim=2) / lengths.clamp(min=1)[:, None]
        return self.decide(torch.cat([peak, mean, row_features[rows]], dim=1))[:, 0]


def training(network, preset, batches, row_features, target):
    """Yields after each epoch."""
    optimizer = preset.optimizer(network.parameters(), lr=0.004, weight_decay=preset.weight_decay)
    if preset.cyclic:
        rate = lr_scheduler.CyclicLR(optimizer, 2e-4, 6e-3, len(batches), cycle_momentum=False)
    else:
        rate = lr_scheduler.StepLR(optimizer, len(batches), 0.8)
    for epoch in range(preset.epochs):
        network.train()
        batches.set_epoch(epoch)
        for batch in batches:
            logits = network(batch, row_features)
            loss = nn.BCEWithLogitsLoss(reduction="none")(logits, target[batch.rows])
            optimizer.zero_grad()
            (loss * (1 - torch.exp(-loss)) ** preset.focus).mean().backward()
            optimizer.step()
            rate.step()
        yield epoch


@torch.no_grad()
def predicted(network, sequences, row_features) -> np.ndarray:
    network.eval()
    scores = np.zeros(len(sequences))
    for batch in fk.Batches(sequences, shuffle=False, bucket=True):
        scores[batch.rows] = network(batch, row_features).numpy()
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the competition's folder; the default is the sample")
    parser.add_argument("--glove", help="needed with --data")
    parser.add_argument("--preset", choices=PRESETS, default="gru")
    parser.add_argument("--epochs", type=int, default=Preset.epochs)
    parser.add_argument("--no-buckets", action="store_true", help="batch rows of any length")
    parser.add_argument("--out", help="write a submission here")
    parser.add_argument("--cache")
    options = parser.parse_args()
    if options.data and not options.glove:
        parser.error("--data needs --glove")
    preset = replace(PRESETS[options.preset], epochs=options.epochs)

    params = {"glove": options.glove} if options.glove else {}
    features = fk.build(RECIPE, options.data, options.cache, params=params)
    train, test, matrix = features["train"], features["test"], features.state("embedding", "matrix")
    (fit, held), target = train.folds()[0], torch.tensor(train.target, dtype=torch.float32)
    sequences, counts = train.table("sequences"), torch.tensor(train.array("counts"))
    counts = counts.nan_to_num().log1p() / 4
    # The rows to score come first, then the rows to submit.
    asked, asked_counts = sequences[held], counts[held]
    if options.out:
        asked = pl.concat([asked, test.table("sequences")])
        test_counts = torch.tensor(test.array("counts")).nan_to_num().log1p() / 4
        asked_counts = torch.cat([asked_counts, test_counts])

    started, predictions = time.perf_counter(), []
    for seed in range(preset.seeds):
        torch.manual_seed(seed)
        network = Network(matrix, counts.shape[1], preset)
        cut = {"bucket": not options.no_buckets, "percentile": preset.percentile}
        batches = fk.Batches(sequences, 128, rows=fit, seed=seed, **cut)
        for epoch in training(network, preset, batches, counts, target):
            if epoch >= preset.epochs - preset.checkpoints:
                predictions.append(predicted(network, asked, asked_counts))
    validation, submitted = np.split(rank_average(predictions), [len(held)])
    threshold, f1 = best_f1_threshold(train.target[held], ranks(validation))
    print(f"{options.preset}: F1 {f1:.4f} on the first fold, {time.perf_counter() - started:.1f} s")
    if options.out:
        answers = (ranks(submitted) >= threshold).astype(int)
        pl.DataFrame({"qid": test.ids, "prediction": answers}).write_csv(options.out)


if __name__ == "__main__":
    main()
