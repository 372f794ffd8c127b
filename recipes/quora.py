"""Quora Insincere Questions: token sequences, their embedding matrix, and features of each row.

    featurekit build recipes/quora.py --data DIR --set glove=FILE

`paragram` and `wiki` take files too, and Kaggle's embeddings.zip serves for all three.
`--set fasttext=64` adds vectors of that size, trained on the questions.
"""

from pathlib import Path

from quora_words import MEANINGS

import featurekit as fk
from featurekit import text, typography

SAMPLE = Path(__file__).parent / "samples/quora"
TOYS = {"glove": "glove.txt", "paragram": "paragram.txt", "wiki": "wiki.vec"}
IN_ZIP = {"glove": "glove", "paragram": "sl999.txt", "wiki": "wiki-news"}

files = {name: file for name in TOYS if (file := fk.param(name, type=Path))}
if not files and fk.data_folder(SAMPLE).resolve() == SAMPLE.resolve():
    files = {name: SAMPLE / toy for name, toy in TOYS.items()}
sets: dict[str, fk.Step] = {name: fk.Vectors(file, IN_ZIP[name]) for name, file in files.items()}
if size := fk.param("fasttext", 0):
    sets["fasttext"] = fk.TrainedVectors("tokens", size)
blend = {name: weight for name, weight in {"glove": 0.64, "paragram": 0.36}.items() if name in sets}

recipe = fk.Recipe(
    data=SAMPLE,
    splits={"train": fk.read("train.csv"), "test": fk.read("test.csv")},
    id="qid",
    target="target",
    fit_on=["train", "test"],
    folds=fk.Folds(5),
    features={
        "clean": text.strip_html("question_text")
        .pipe(text.strip_latex, "FORMULA")
        .pipe(text.mask_urls)
        .pipe(text.normalize)
        .pipe(text.normalize_quotes)
        .pipe(text.mask_fwords)
        .pipe(text.squeeze_repeats)
        .pipe(text.expand_contractions),
        "tokens": text.tokens("clean"),
        **sets,
        "embedding": fk.Embedding(
            "tokens",
            [blend, *(name for name in sets if name not in blend)],
            lookup=[*fk.Embedding.lookup, MEANINGS],
            composites={"FWORD": ["fuck", "shit", "*"]},
            unknown="shared",
            spare_words=0,
        ),
        "sequences": fk.Sequences("tokens", "embedding", max_length=70),
        **({"pooled": fk.Pooled("tokens", "embedding", "idf")} if sets else {}),
        "counts": fk.Columns(
            words=typography.words("question_text"),
            unique_words=typography.unique_words("question_text"),
            characters=typography.length("question_text"),
            capitals=typography.capitals("question_text"),
        ),
    },
)
