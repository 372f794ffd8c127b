"""Quora: the features of quora.py, with first-level models and neighbours on top of them.

It takes the same parameters, and needs at least one set of vectors.
"""

from functools import partial

import polars as pl
from quora import recipe as base
from sklearn.cluster import MiniBatchKMeans
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, normalize
from threadpoolctl import threadpool_limits

import featurekit as fk
from featurekit import text, typography

# An insincere question tends to name a group, and to say something sweeping or scornful of it.
THEMES = {
    "faith": """
        muslim muslims islam islamic hindu hindus hinduism christian christians christianity
        jew jews jewish zionist zionists atheist atheists catholic catholics sikh sikhs
        brahmin brahmins dalit dalits mormons allah muhammad prophet quran bible jesus god
        religious
    """,
    "people": """
        americans indians chinese pakistanis arabs asians africans europeans russians
        israelis palestinians mexicans turks brits canadians australians germans bengalis
        tamils tamilians gujaratis punjabis biharis kashmiris iranians koreans filipinos
        blacks whites black white race races immigrants refugees westerners foreigners
        hispanics latinos
    """,
    "party": """
        liberal liberals democrat democrats republican republicans conservative
        conservatives leftist leftists progressives feminist feminists feminism sjw sjws
        bhakts trump hillary clinton obama modi bjp rahul supporters voters nazi nazis
        hitler communists
    """,
    "gender": """
        women men girls boys females males gay gays homosexual homosexuals lesbian lesbians
        transgender transgenders trans lgbt lgbtq
    """,
    "scorn": """
        stupid dumb idiot idiots idiotic moron morons ignorant ugly lazy dirty filthy rude
        arrogant selfish evil hypocrites hypocritical hypocrisy racist racists inferior
        superior losers loser pathetic disgusting cowards coward retarded brainwashed
        delusional obsessed jealous liars liar crazy insane useless annoying shameless suck
        sucks smell hate hateful intolerant terrorists whine stupidity gullible uneducated
        barbaric
    """,
    "sex": """
        sex sexual sexually penis dick vagina boobs breasts naked nude horny masturbate porn
        incest rape raped raping castrated castration castrate fuck fucking fword ass anal
        seduce pedophile pedophiles
    """,
    "family": """
        mom mother sister daughter son brother dad father aunt cousin
    """,
    "sweeping": """
        so all always most many such every never just even really actually realize admit
        ever still
    """,
    "oneself": "i me my",
}
ASKS = {
    "why": "why",
    "how": "how",
    "what": "what which where",
    "whether": "is are do does did should will would can",
}


class Topics(fk.Step):
    """An embedding in which a word's vector says how near it lies to each cluster of words."""

    embedding: fk.Fitted
    count: int = 500

    def fit(self, rows):
        vocabulary, vectors = (rows.state("embedding")[part] for part in ("vocabulary", "matrix"))
        usable = (vocabulary["found"] & (vocabulary["count"] > 1)).to_numpy()
        directions = normalize(vectors - vectors[usable].mean(axis=0))
        clusters = MiniBatchKMeans(min(self.count, usable.sum() // 2), random_state=0)
        with threadpool_limits(1):
            clusters.fit(
                directions[usable], sample_weight=vocabulary["count"].filter(usable).sqrt()
            )
            cosines = directions @ normalize(clusters.cluster_centers_).T
        return {"vocabulary": vocabulary, "matrix": (2 * cosines - 0.6).clip(0) ** 2}


def linear(features, c):
    model = LogisticRegression(C=c, solver="liblinear", dual=True, tol=0.1)
    return fk.OutOfFold(features, model, "decision_function")


def networks(features, count, epochs):
    # No epoch meets this tolerance, so each stops on time. max_iter would stop it with a warning.
    network = partial(MLPClassifier, [96], alpha=0.05, tol=1, n_iter_no_change=epochs - 2)
    members = [(str(seed), network(random_state=seed)) for seed in range(count)]
    return fk.OutOfFold(features, VotingClassifier(members, voting="soft"))


def scaled(features, spread):
    return fk.Transformer(
        features, make_pipeline(StandardScaler(), FunctionTransformer(lambda x: x * spread))
    )


words = pl.col("clean").str.to_lowercase().str.extract_all(r"\w+").fill_null([])
tfidf = partial(fk.Tfidf, min_df=2, sublinear_tf=True)
near = fk.Neighbors("stems", ranks=(1, 5, 30))

features = base.features | {
    "words": tfidf("tokens", ngram_range=(1, 2)),
    "chars": tfidf("clean", analyzer="char_wb", ngram_range=(2, 5), min_df=5),
    "stems": tfidf(text.stem("clean")),
    "peaks": fk.Pooled("tokens", "embedding", "max"),
    "topics": fk.Pooled("tokens", Topics("embedding"), "max"),
    "themes": fk.Columns(
        {name: words.list.set_intersection(of.split()).list.len() for name, of in THEMES.items()},
        {name: words.list.first().is_in(of.split()).fill_null(False) for name, of in ASKS.items()},
    ),
    "style": fk.Columns(typography.profile("question_text")),
    "rarity": fk.WordFrequencies("clean"),
    "near": near,
    "near_labels": fk.NeighborLabels(near),
    "score": linear(["words", "chars", scaled(["pooled", "peaks", "themes"], 0.05)], 1.5),
    "bayes_score": linear(fk.NaiveBayes(["words", "chars"]), 1),
    "stem_score": linear("stems", 4),
    "vector_score": networks(scaled(["pooled", "peaks", "themes"], 1), count=1, epochs=10),
    "topic_score": networks(
        ["topics", scaled(["pooled", "themes"], 0.5), scaled(["peaks", "style"], 0.2)], 3, epochs=7
    ),
}

recipe = base.replace(features=features)
