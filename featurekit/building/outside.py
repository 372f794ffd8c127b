"""What features take from outside their keys: stored with each entry, and checked at each use.

An entry never changes. When one no longer holds, its definition moves on to a new generation,
which is part of the keys of all its entries.
"""

from collections.abc import Callable
from dataclasses import dataclass

from featurekit.building.jobs import Jobs
from featurekit.core.digests import digest
from featurekit.errors import FeaturekitError
from featurekit.keys import versions
from featurekit.keys.observed import MEMO, Observer
from featurekit.keys.watching import Seen
from featurekit.recipe.plan import Node
from featurekit.store.records import Entry


@dataclass
class Outdated(Exception):
    node: Node
    reasons: list[str]


class Outside:
    def __init__(self, jobs: Jobs, observer: Observer) -> None:
        self._jobs, self._observer = jobs, observer
        self._generations: dict[Node, int] = {}
        self._likenesses: dict[str, str] = {}
        self._held: list[tuple[Node, dict[str, str]]] = []
        self.observed: dict[Node, dict[str, str]] = {}
        """From all of a node's entries, since code may read a file only at its first call."""
        self.reasons: dict[Node, list[str]] = {}

    def generation(self, node: Node) -> int:
        """The store remembers it only to save time: an earlier one would be found outdated."""
        if node not in self._generations:
            found = self._jobs.find(_key(node)) if node.definition.keyed.is_watched else None
            self._generations[node] = found.generation if found else 0
            if found:
                self._jobs.entries[found.key] = found
                now = self._observer.memos(found.observed)
                if edited := [label for label in now if now[label] != found.observed[label]]:
                    self.renew(Outdated(node, [f"{label} changed" for label in edited]))
        return self._generations[node]

    def renew(self, outdated: Outdated) -> None:
        node = outdated.node
        self._generations[node] += 1
        self.observed.pop(node, None)
        self.reasons.setdefault(node, outdated.reasons)
        self._note(node, {})

    def settle(self) -> None:
        """Note how this build leaves each memo file, so that the next one can tell an edit."""
        for node, record in self.observed.items():
            if memos := self._observer.memos(k for k, found in record.items() if found == MEMO):
                self._note(node, memos)

    def _note(self, node: Node, memos: dict[str, str]) -> None:
        note = Entry(_key(node), {}, observed=memos, generation=self._generations[node])
        if self._jobs.entries.get(note.key) != note:
            self._jobs.entries[note.key] = note
            self._jobs.session.add(note)

    def require_own_version(self, node: Node, recipe: str) -> None:
        """Two functions of one name and version have one key. Only an edit in place is the same."""
        definition = node.definition
        if not (definition.reached.is_versioned and definition.reached.defined):
            return
        key, own = digest("versioned", definition.key), versions.likeness(definition.reached)
        known = found.notes if (found := self._jobs.find(key)) else []
        is_stranger = known and not {own, f"in {recipe}"} & {*known}
        if is_stranger or self._likenesses.setdefault(key, own) != own:
            raise FeaturekitError(
                f"{node.who} has the name and version of other code that this cache has results "
                "of, and would get those. Give it another name or version.",
                node.site,
            )
        self._jobs.entries[key] = Entry(key, {}, sorted({*known, own, f"in {recipe}"}))
        if self._jobs.entries[key] != found:
            self._jobs.session.add(self._jobs.entries[key])

    def changes(self, node: Node, entry: Entry) -> list[str]:
        """What has changed since a stored entry was computed. If nothing has, it is taken up."""
        if not node.definition.keyed.is_watched or (node, entry.observed) in self._held:
            return []
        changed = list(self._observer.changed(entry.observed, node.definition.keyed))
        if not changed:
            self._held.append((node, entry.observed))
            memos = {label: found for label, found in entry.observed.items() if found == MEMO}
            self.observed[node] = entry.observed | self.observed.get(node, {}) | memos
        return [f"{label} changed" for label in changed]

    def recorder(self, node: Node) -> Callable[[Seen], dict[str, str]]:
        """Call it before the code runs, and what it gives afterwards. That updates `observed`."""
        reached = node.definition.keyed
        before = self._observer.named(reached) if reached.is_watched else None

        def record(seen: Seen) -> dict[str, str]:
            if before is not None:
                earlier = self.observed.get(node, {})
                self.observed[node] = self._observer.record(reached, before, seen, earlier)
            return self.observed.get(node, {})

        return record


def _key(node: Node) -> str:
    return digest("generation", node.definition.key)
