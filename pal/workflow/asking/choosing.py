"""Which sentences to ask an LLM about, within a budget."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from pal.learning.selection.batch import Budget, train_and_select
from pal.learning.selection.seeding import select_seed_set
from pal.project.contents import Contents
from pal.project.events import Ref
from pal.text.characters import hashes_of
from pal.text.corpus import Array, Corpus
from pal.workflow.training.resources import first_pass, project_trainer

_ENOUGH_FOR_TRUST = 300  # labelled sentences; on a budget, more come after the pool
_REFS_AT_ONCE = 5_000


@dataclass(frozen=True, eq=False)
class Choice:
    test: list[Ref]
    labelled: list[Ref]
    waiting: list[Ref]  # out in a batch, or skipped
    pool: Array  # positions
    left: int  # that are not chosen, and have not been asked about

    def __len__(self) -> int:
        return len(self.test) + len(self.labelled) + len(self.waiting) + len(self.pool)

    def refs(self, contents: Contents) -> Iterator[Ref]:
        runs = np.split(self.pool, range(_REFS_AT_ONCE, len(self.pool), _REFS_AT_ONCE))
        pooled = chain.from_iterable(contents.pool.refs(run.tolist()) for run in runs)
        return chain(self.test, self.labelled, pooled, self.waiting)

    def tokens(self, contents: Contents) -> int:
        others = (*self.test, *self.labelled, *self.waiting)
        return sum(len(ref.tokens) for ref in others) + int(
            contents.pool.corpus.lengths[self.pool].sum()
        )


def choose(contents: Contents, asked: set[int], budget: int | None) -> Choice:
    """Return distinct sentences whose hashes are not among the `asked`.

    The test set gets up to half of a budget, and labelled sentences, which show how far to trust
    the LLM, up to half of the rest. Both are taken at random, and the pool's as a round would.
    """
    view, ledger, taken = contents.view, contents.ledger, set(asked)
    rng = np.random.default_rng([contents.project.settings.random_seed, len(asked)])

    def new(given: Iterable[Ref]) -> list[Ref]:
        refs = list(given)
        by_hash = dict(
            zip(hashes_of(Corpus.of(r.tokens for r in refs)).tolist(), refs, strict=True)
        )
        fresh = [ref for hash_, ref in by_hash.items() if hash_ not in taken]
        taken.update(by_hash)
        return [fresh[number] for number in rng.permutation(len(fresh))]

    test = new((*view.test.judgements, *ledger.waiting("evaluation")))
    labelled = new(view.training.judgements)
    waiting = new((*ledger.waiting("training"), *ledger.skipped))
    hashes, firsts = np.unique(hashes_of(contents.pool.corpus), return_index=True)
    pool = np.sort(firsts[~np.isin(hashes, np.fromiter(taken, np.uint64))])
    sizes = [len(test), len(labelled), len(pool), len(waiting)]
    if budget is None or budget >= sum(sizes):
        return Choice(test, labelled, waiting, pool, 0)
    lacking = _ENOUGH_FOR_TRUST - (len(view.training.judgements) - len(labelled))
    shares = [min(sizes[0], (budget + 1) // 2), 0, 0, 0]
    shares[1] = max(min(sizes[1], lacking, (budget - shares[0]) // 2), 0)
    for part in (2, 0, 1, 3):
        shares[part] = min(sizes[part], budget - sum(shares) + shares[part])
    if shares[2] < len(pool):
        pool = np.array(_worth_most(contents, pool, shares[2], rng) if shares[2] else [], int)
    chosen = test[: shares[0]], labelled[: shares[1]], waiting[: shares[3]], pool
    return Choice(*chosen, sum(sizes) - sum(shares))


def _worth_most(contents: Contents, among: Array, size: int, rng: np.random.Generator) -> list[int]:
    pool, budget = contents.pool.corpus, Budget(size)
    if not contents.labelled.chunks:
        varied = select_seed_set(pool, among, budget, rng, first_pass(contents))
        return [*varied, *np.setdiff1d(among, varied)[: size - len(varied)].tolist()]
    trainer = project_trainer(contents).with_resources(encoder=None)
    return train_and_select(
        trainer, contents.for_training(), pool, budget, rng, among=among
    ).positions
