import itertools
import pickle

import numpy as np
import polars as pl
import pytest

import featurekit as fk

RANDOM = np.random.default_rng(0)
IDS = [RANDOM.integers(1, 99, length).tolist() for length in RANDOM.integers(0, 30, 205)]


def table(ids):
    flags = [[word % 16 for word in row] for row in ids]
    schema = {"ids": pl.List(pl.Int32), "flags": pl.List(pl.UInt8)}
    return pl.DataFrame({"ids": ids, "flags": flags}, schema)


def order(batches):
    return [batch.rows.tolist() for batch in batches]


@pytest.mark.parametrize(
    ("truncate", "pad", "bucket"),
    list(itertools.product(["end", "start"], ["end", "start"], [False, True])),
)
def test_each_row_comes_once_with_its_own_tokens(truncate, pad, bucket):
    batches = fk.Batches(table(IDS), 20, percentile=95, truncate=truncate, pad=pad, bucket=bucket)
    assert sorted(itertools.chain(*order(batches))) == list(range(205))
    for rows, ids, flags, lengths in batches:
        width = max(1, np.percentile([len(IDS[row]) for row in rows], 95, method="inverted_cdf"))
        kept = [IDS[row][:width] if truncate == "end" else IDS[row][-width:] for row in rows]
        zeros = [[0] * (width - len(row)) for row in kept]
        halves = zip(*((kept, zeros) if pad == "end" else (zeros, kept)), strict=True)
        assert ids.tolist() == [left + right for left, right in halves]
        assert lengths.tolist() == list(map(len, kept))
        assert np.array_equal(flags @ [1, 2, 4, 8], ids % 16)


def test_buckets_save_padding_and_come_in_a_random_order():
    plain, bucketed = (list(fk.Batches(table(IDS), 10, bucket=b)) for b in (False, True))
    padding = [sum((batch.ids == 0).sum() for batch in each) for each in (plain, bucketed)]
    assert padding[1] < padding[0] / 10
    widths = [batch.ids.shape[1] for batch in bucketed]
    assert widths != sorted(widths)


@pytest.mark.parametrize("bucket", [False, True])
def test_the_seed_and_the_epoch_decide_the_order(bucket):
    one, same, other = (fk.Batches(table(IDS), 10, bucket=bucket, seed=seed) for seed in (1, 1, 2))
    first = order(one)
    assert first == order(one) == order(same) != order(other)
    one.set_epoch(1)
    assert sorted(order(one)) != sorted(first)


def test_chosen_rows_keep_their_places_in_the_split():
    sequences = table([[1], [], [2, 3], []])
    assert order(fk.Batches(sequences, 2, rows=[3, 0, 2], shuffle=False)) == [[3, 0], [2]]
    assert order(fk.Batches(sequences, rows=[True, False, True, False], shuffle=False)) == [[0, 2]]
    assert order(fk.Batches(sequences, rows=[])) == order(fk.Batches(table([]))) == []
    assert fk.Batches(sequences, rows=[1, 3])[0].ids.tolist() == [[0], [0]]
    with pytest.raises(fk.FeaturekitError, match="a mask of 4 rows"):
        fk.Batches(sequences, rows=[4])
    with pytest.raises(fk.FeaturekitError, match=r'train\.table\("sequences"\)'):
        fk.Batches(sequences["ids"])


def test_a_worker_process_can_be_sent_the_batches_and_index_them():
    batches = fk.Batches(table(IDS), 50)
    sent = pickle.loads(pickle.dumps(batches))
    assert order(sent[index] for index in range(len(sent))) == order(batches)
