import shutil

import numpy as np
import polars as pl
import pytest

import featurekit as fk

TEXTS = ["The cat sat", None, "dogs", "a dog sat", "the cat " * 8, "", "語 a"]
FILLED = [text or "" for text in TEXTS]


@pytest.fixture
def encoded(tiny_model, tmp_path):
    def build(*arguments, texts=TEXTS, step=fk.Encoder, cache="cache", **options):
        features = {"e": step("text", tiny_model, *arguments, **options)}
        recipe = fk.Recipe(splits={"train": pl.DataFrame({"text": texts})}, features=features)
        return fk.build(recipe, cache=tmp_path / cache, progress=False)

    return build


def vectors(built):
    return built["train"].array("e")


def test_it_equals_sentence_transformers_and_says_what_was_cut(encoded, tiny_model):
    from sentence_transformers import SentenceTransformer

    built, expected = encoded(), SentenceTransformer(str(tiny_model)).encode(FILLED)
    np.testing.assert_allclose(vectors(built), expected, atol=1e-5)
    assert encoded().outcome.features["e"].remarks == ["1 of 7 rows were cut at 12 tokens in train"]
    fast = encoded("fast")
    assert fast.outcome.features["e"].status == "built"
    np.testing.assert_allclose(vectors(fast), expected, atol=0.1)


def test_a_row_has_the_same_bytes_in_any_batch(encoded):
    built = encoded(texts=[f"{a} {b}" for a in ("cat", "dog", "the") for b in ("a", "sat", "cats")])
    assert built.transform({"text": "dog sat"}).array("e").tobytes() == vectors(built)[4].tobytes()


@pytest.mark.extras
def test_layers_pooling_and_a_prefix(encoded, tiny_model):
    from transformers import AutoModel, AutoTokenizer

    found = vectors(encoded(layers=[1, -1], pooling="max", prefix="query: "))
    given = AutoTokenizer.from_pretrained(tiny_model)("query: dogs", return_tensors="pt")
    states = AutoModel.from_pretrained(tiny_model)(**given, output_hidden_states=True).hidden_states
    expected = np.concatenate([states[layer][0].detach().numpy().max(0) for layer in (1, 3)])
    np.testing.assert_allclose(found[2], expected, atol=1e-5)


def test_windows_are_averaged_by_their_tokens(encoded):
    parts = vectors(encoded(texts=["the cat sat", "a dog"]))
    built = encoded(texts=["the cat sat a dog", "the cat sat " * 3], max_tokens=5, windows=2)
    np.testing.assert_allclose(vectors(built), [parts.T @ [5 / 9, 4 / 9], parts[0]], atol=1e-6)
    assert built.outcome.features["e"].remarks == ["1 of 2 rows were cut at 10 tokens in train"]


def test_the_way_that_a_gpu_takes_gives_the_same_on_the_processor(encoded, tiny_model, monkeypatch):
    from featurekit.engines.encoders import encoding, runtimes

    def runtime(folder, settings, home, is_fast):
        return runtimes.on_device(folder, settings, is_fast, "cpu")

    expected = vectors(encoded())
    monkeypatch.setattr(encoding, "runtime", runtime)
    np.testing.assert_allclose(vectors(encoded(cache="other")), expected, atol=1e-5)


def test_a_folder_counts_by_its_content_and_goes_into_a_saved_recipe(project, tiny_model):
    shutil.copytree(tiny_model, "models/tiny")
    project.recipe('{"e": fk.Encoder("text", "models/tiny")}')
    built = project.build()
    code = "import sys, featurekit as fk; fk.build('recipe.py'); print(*sys.modules)"
    imported = project.python("-c", code).out.split()
    assert "featurekit" in imported and not {"torch", "openvino", "tokenizers"} & set(imported)
    built.save("saved")
    project.edit("models/tiny/tokenizer.json", '"cat"', '"d"')
    assert fk.status("recipe.py").features["e"].status == "build"
    shutil.rmtree("models")
    new = fk.restore("saved").transform(fk.read("test.csv"))
    assert np.array_equal(new.array("e"), built["test"].array("e"))


def test_subwords_are_padded_as_the_tokeniser_pads(tiny_model, tmp_path):
    from transformers import AutoTokenizer

    rows = pl.DataFrame({"a": TEXTS, "b": TEXTS[::-1]})
    recipe = fk.Recipe(splits={"train": rows}, features={"s": fk.Subwords(["a", "b"], tiny_model)})
    (batch,) = fk.Batches(fk.build(recipe, cache=tmp_path)["train"].table("s"), shuffle=False)
    expected = AutoTokenizer.from_pretrained(tiny_model)(
        FILLED, FILLED[::-1], padding=True, truncation=True
    )
    assert batch.ids.tolist() == expected["input_ids"]
    assert batch.mask.tolist() == expected["attention_mask"]
    assert batch.types.tolist() == expected["token_type_ids"]


def test_new_adds_an_encoder(project, tiny_model):
    rows = "".join(f"the {word} sat down there,{word}\n" for word in ["cat", "dog"] * 10)
    project.write("train.csv", "text,label\n" + rows)
    project.command("new", "usual", "--train", "train.csv", "--encoder")
    assert "all-MiniLM-L6-v2" in (project.root / "recipes/usual.py").read_text()
    project.command("new", "mine", "--train", "train.csv", "--encoder", tiny_model)
    assert project.command("predict", "recipes/mine.py", "--json").json["score"]["mean"] == 1
    assert fk.load("mine")["train"].array("vectors").shape == (20, 16)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": [4]}, "no layer 4"),
        ({"max_tokens": 17}, "at most 16"),
        ({"pooling": "sum"}, "mean"),
    ],
)
def test_misuse(encoded, options, message):
    with pytest.raises(fk.FeaturekitError, match=message):
        encoded(**options)
