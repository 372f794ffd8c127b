"""The networks and the step of its own that quora_stack.py uses."""

from functools import partial

from sklearn.cluster import MiniBatchKMeans
from sklearn.ensemble import VotingClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, normalize
from threadpoolctl import threadpool_limits

import featurekit as fk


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


def networks(features, count, epochs):
    # No epoch meets this tolerance, so each stops on time. max_iter would stop it with a warning.
    network = partial(MLPClassifier, [96], alpha=0.05, tol=1, n_iter_no_change=epochs - 2)
    members = [(str(seed), network(random_state=seed)) for seed in range(count)]
    return fk.OutOfFold(features, VotingClassifier(members, voting="soft"))


def scaled(features, spread):
    return fk.Transformer(
        features, make_pipeline(StandardScaler(), FunctionTransformer(lambda x: x * spread))
    )
