"""Fine-tune a small transformer on a recipe's folds, from the ids of fk.Subwords.

python examples/fine_tune.py --data DIR --model distilbert/distilbert-base-uncased
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from transformers import AutoModelForSequenceClassification

import featurekit as fk

SAMPLE = Path(__file__).parents[1] / "recipes/samples/quora"


def logits(network, batch):
    return network(torch.from_numpy(batch.ids), torch.from_numpy(batch.mask)).logits[:, 0]


def fitted(model, subwords, labels, rows, epochs):
    torch.manual_seed(0)
    network = AutoModelForSequenceClassification.from_pretrained(model, num_labels=1).train()
    optimizer = torch.optim.AdamW(network.parameters(), 5e-5)
    batches = fk.Batches(subwords, 32, rows=rows, bucket=True)
    for epoch in range(epochs):
        batches.set_epoch(epoch)
        for batch in batches:
            optimizer.zero_grad()
            loss = torch.nn.functional.binary_cross_entropy_with_logits
            loss(logits(network, batch), labels[batch.rows]).backward()
            optimizer.step()
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default=SAMPLE, help="Quora's folder; the default is the sample")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--folds", type=int, default=5, help="how many of the five to run")
    options = parser.parse_args()

    recipe = fk.Recipe(
        splits={"train": fk.read("train.csv")},
        target="target",
        folds=fk.Folds(5),
        features={"subwords": fk.Subwords("question_text", options.model, max_tokens=64)},
    )
    train = fk.build(recipe, options.data)["train"]
    subwords, labels = train.table("subwords"), torch.from_numpy(train.target).float()
    for fit, held in train.folds()[: options.folds]:
        network, scores = (
            fitted(options.model, subwords, labels, fit, options.epochs),
            np.zeros(len(train)),
        )
        with torch.inference_mode():
            for batch in fk.Batches(subwords, 128, rows=held, bucket=True):
                scores[batch.rows] = logits(network, batch).numpy()
        print(f"AUC {roc_auc_score(train.target[held], scores[held]):.4f}")


if __name__ == "__main__":
    main()
