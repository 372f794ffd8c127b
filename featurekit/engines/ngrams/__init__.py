"""The counting engine: texts in, arrays out. It knows no recipe and no store.

`reading` turns texts into symbols. `learning` picks the n-grams to keep, by `tallying` them in each
partition and `ranking` the sums. `vocabulary` finds them in texts, and `matrix` counts and weighs
them. No string is made for an n-gram that is not kept.
"""
