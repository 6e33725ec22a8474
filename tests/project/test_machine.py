"""Every action, hand edit and merge in any order, against the model in model.py.

For a long run with new examples: PAL_MACHINE_EXAMPLES=500 pytest tests/project/test_machine.py
"""

import json
import os
import re
import shutil
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant

from pal.errors import PalError
from pal.learning.models.resuming import Resumer
from pal.learning.models.training import Trainer
from pal.project.folders import locate
from pal.project.store.lock import serving
from pal.text.sentences import Sentence, Span
from pal.web import supply
from tests.helpers import json_lines
from tests.page import HeldWorker, Tab, trained_desk
from tests.project.annotator import VOCABULARY, corrected_spans, some_layers, some_marking
from tests.project.clone import FOLDERS, Clone, new_sentence
from tests.project.layer_rules import LayerRules
from tests.project.marking import CODES, NESTED, Marking
from tests.project.model import Batch, Place
from tests.project.stand_ins import repeatable, stock_model
from tests.project.steps import NOTHING_TO_LEARN, NOTHING_TO_SELECT, action
from tests.project.tool_files import extent, write_brat, write_label_studio

COMMON = [("Seen", "again", "today", "."), ("Nothing", "else", "to", "report", ".")]
SETTINGS = "nr_of_samples = 3\nuse_pool_vectors = False\n"
POOL = "unlabelled/unlabelled.csv"


@dataclass
class Page:
    tab: Tab
    stamp: str | None  # of its batch
    types: frozenset  # when it was opened
    name: str
    lock: ExitStack
    steps: int = 0  # that can be undone; earlier ones may be another clone's
    replaced: dict = field(default_factory=dict)  # by answer: what each undo would bring back
    undone: dict = field(default_factory=dict)  # likewise, for a redo


class ProjectMachine(LayerRules, RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.folder = Path(self.stack.enter_context(TemporaryDirectory()))
        self.here = Clone(self.folder / "first")
        self.there = None  # the other clone, while there are two
        self.base = None  # the model when they parted
        self.shared_files = set()
        self.page = None
        self.absorbed = set()
        self.reviewed_tokens = {}  # by each answer to a review
        self.history = []  # for undo: the model before and after each command, and its step
        self.on_record = set()  # places that have ever left the pool
        self.examined = None  # the files and the model when they were last found to agree
        self.steps = 0
        self.numbers = count()
        self.worker = HeldWorker()
        self.stack.enter_context(repeatable())
        for kind in (Trainer, Resumer):
            self.stack.enter_context(patch.object(kind, "train", lambda *given: self.train(*given)))
        self.stack.enter_context(patch.object(supply, "worker_process", lambda: self.worker))

    def teardown(self):
        self.close_page()
        self.stack.close()

    @property
    def model(self):
        return self.here.model

    def name(self, noun):
        return f"{noun}{next(self.numbers)}"

    def did(self, before):
        self.history.append((before, self.model.copy(), self.steps))

    # What must always hold

    def train(self, trainer, labelled):
        """All that may be is trained on, and nothing else."""
        assert Counter((line.tokens, line.spans) for line in labelled) == self.model.trainable()
        return stock_model(trainer.types)

    @invariant()
    def the_next_command_finds_the_project_as_the_model_has_it(self):
        """It looks at a copy, so that hand edits and answers can pile up unseen in the project."""
        if (state := (self.here.files(), self.model.copy())) == self.examined:
            return
        self.examined = state
        with self.here.copied() as copy:
            failed, said = copy.run("status", "--json")
            assert not failed, said
            status, files = json.loads(said), copy.files()
            assert not self.here.notices.untold("\n".join(status["notes"]))
            self.each_sentence_has_one_state(copy, status)
            self.no_judgement_is_lost_or_altered(copy)
            failed, said = copy.run("export", "--format=documents", f"--output={copy.root}.jsonl")
            assert not failed, said
            rows = json_lines(copy.root.with_suffix(".jsonl"))
            self.documents_have_their_labels({row["id"]: row for row in rows})
            self.the_corpus_is_the_models(rows, status["corpus"])
            self.removed_text_is_nowhere(files)
            assert not copy.run("status")[0]
            assert copy.files() == files, "a second status changed a file"

    def each_sentence_has_one_state(self, copy, status):
        model = self.model
        states = Counter(map(model.state, model.sentences))
        assert Counter(copy.pool()) == model.tokens("pool")
        assert Counter(copy.pool("unlabelled_skipped")) == model.tokens("skipped")
        assert status["pool"]["sentences"] == states["pool"]
        assert status["labelled"]["sentences"] == states["labelled"]
        assert status["evaluation"]["sentences"] == states["test"]
        assert status["held_out"] == states["held out"] + states["labelled, held out"]
        assert status["disputed"] == sum(not model.is_settled(place) for place in model.beside)
        assert status["skipped"] == states["skipped"]
        assert status["deleted"] == sum(not place.is_bare for place in model.places("deleted"))
        assert status["documents"] == len(model.documents)
        assert {batch["name"]: batch["sentences"] for batch in status["open_batches"]} == {
            f"brat_tolabel_{stamp}": len(model.waiting(stamp)) for stamp in model.open_batches()
        }

    def in_files(self, clone):
        labelled_files = (
            (labelled_file, is_test)
            for is_test in FOLDERS
            for labelled_file in clone.labelled_files(is_test).values()
        )
        return Counter(
            (s.tokens, s.spans, is_test)
            for labelled_file, is_test in labelled_files
            for s in labelled_file
        )

    def as_filed(self, opinions):
        sentences = self.model.sentences
        return Counter(
            (sentences[key[0]], opinion.spans, opinion.is_test) for key, opinion in opinions.items()
        )

    def no_judgement_is_lost_or_altered(self, copy):
        filed, modelled = self.in_files(copy), self.as_filed(self.model.opinions)
        assert filed == modelled, (filed - modelled, modelled - filed)
        beside = copy.ledger().opinions if self.model.beside else ()
        assert Counter((opinion.tokens, opinion.spans) for opinion in beside) >= Counter(
            (self.model.sentences[place], opinion.spans)
            for place, opinion in self.model.beside.items()
        )

    def documents_have_their_labels(self, rows):
        model = self.model
        for name, (text, _) in model.documents.items():
            places = {p for p, _ in model.opinions if p.text == text and not p.is_bare}
            if not (places := set(filter(model.is_settled, places))):
                assert not rows.get(name, {}).get("checked")
                continue
            row = rows[name]
            assert tuple(row["text"].split()) == text
            assert row["split"] == "test" or not any(map(model.is_held, places))
            for place in (p for p in model.sentences if p.text == text and not p.is_bare):
                start, opinions = extent(*place)[0], model.opinions_on(place)
                assert any(a <= start < b for a, b in row["checked"]) == (place in places)
                unknown = {
                    t for a, b, types in row["unchecked_types"] if a <= start < b for t in types
                }
                if place in places:
                    assert unknown == set(model.types) - opinions[0].looked_for, place

    def removed_text_is_nowhere(self, files):
        for path, content in files.items():
            assert not [word for word in self.model.removed if word.encode() in content], path

    # Bringing text in, and taking it out

    @initialize(seed=st.integers(0, 999))
    def init(self, seed):
        """The first two documents stay, so that no test set has to make do with stretches."""
        rng = Random(seed)
        self.model.types = {"drug": True, "disorder": True}
        self.model.vocabulary = dict(VOCABULARY)
        path = self.table({self.name("first"): (self.new_text(rng), "") for _ in range(2)})
        self.here.pal("init", "--types=drug,disorder", f"--text={path}")
        with (self.here.root / "settings.py").open("a") as file:
            file.write(SETTINGS)
        self.here.git("init", "--initial-branch=main")
        self.add_raw(rng, 4)
        self.add_annotated(rng, False, some_layers(rng, VOCABULARY, rng.choice([0, 0.7, 1, 1])))
        self.append_bare(rng)
        self.here.notices.check(self.model)

    def new_text(self, rng):
        sentences = [new_sentence(rng) for _ in range(rng.randint(2, 3))]
        for _ in range(rng.choice([0, 0, 1, 2])):
            sentences.insert(rng.randint(0, len(sentences)), rng.choice(COMMON))
        return sentences

    def table(self, documents):
        path = self.folder / self.name("table") / "rows.jsonl"
        path.parent.mkdir()
        with path.open("w") as file:
            for name, (sentences, group) in documents.items():
                self.model.add(name, sentences, group)
                text = "\n".join(map(" ".join, sentences))
                print(json.dumps({"id": name, "text": text, "patient": group}), file=file)
        return path

    def add_raw(self, rng, number):
        groups = ["anna", "bert", "cleo"] if rng.random() < 0.5 else [""]
        texts = [self.new_text(rng) for _ in range(number)]
        self.add_rows({self.name("note"): (text, rng.choice(groups)) for text in texts})

    def add_rows(self, documents, before=None):
        """It asks for the groups by name, since one that has been removed would stay out."""
        before, groups = before or self.model.copy(), {group for _, group in documents.values()}
        again = [f"--again={group}" for group in sorted(groups) if group]
        self.here.pal("add", self.table(documents), *["--group=patient"] * bool(again), *again)
        self.did(before)

    def append_bare(self, rng):
        texts = [new_sentence(rng) for _ in range(3)]
        places = [Place(tokens, 1) for tokens in texts] + [Place(texts[0], 2)]
        self.here.write_pool([*self.here.pool(), *(place.text for place in places)])
        self.model.sentences |= {place: place.text for place in places}

    @action()
    def add_documents(self, rng):
        self.add_raw(rng, 2)

    @action()
    def add_annotated_document(self, rng):
        self.add_annotated(rng, rng.random() < 0.4, vocabulary={})

    @action(lambda self: not self.there)
    def add_twin(self, rng):
        text, group = rng.choice(list(self.model.documents.values()))
        sentences = [tuple(line.split()) for line in re.findall(r"[^.]+\.", " ".join(text))]
        self.add_rows({self.name("twin"): (sentences, group)})

    @action(lambda self: not self.there and not self.page)
    def add_document_that_absorbs_a_bare_sentence(self, rng):
        model, before = self.model, self.model.copy()
        bare = [p for p in model.places("pool") if p.is_bare and p not in self.on_record]
        # Once only, or an undone document would share it, and rightly keep it through a removal.
        bare = [place for place in bare if model.sentences[place] not in self.absorbed]
        if bare := [place for place in bare if model.is_unique(place)]:
            text = [new_sentence(rng), model.sentences.pop(rng.choice(bare))]
            self.absorbed.add(text[1])
            self.add_rows({self.name("note"): (text, "")}, before)

    @action(lambda self: not self.there)
    def append_bare_sentences(self, rng):
        """The model cannot merge them. test_merges.py has those that one clone types."""
        self.append_bare(rng)

    @action(lambda self: self.may_change_shared_files())
    def remove(self, rng):
        model = self.model
        names = [
            n for name, document in model.documents.items() for n in (name, document.group or name)
        ]
        if not (names := [name for name in names if not name.startswith("first")]):
            return
        name = rng.choice(names)
        if self.runs_unless_page_is_open("remove", name, "--yes"):
            words = {word for document in model.documents.values() for word in document.text}
            model.documents = {n: d for n, d in model.documents.items() if name not in (n, d.group)}
            model.erase_orphans()
            words -= {word for document in model.documents.values() for word in document.text}
            model.removed |= dict.fromkeys(words.difference(*COMMON), True)
            self.here.notices.excuse(model)
            self.history.clear()

    def runs_unless_page_is_open(self, *command):
        done = self.here.pal(*command, unless=["Stop pal annotate"] if self.page else [])
        assert done == (not self.page)
        return done

    # Rounds

    def send(self, purpose, *command, unless):
        model, before = self.model, self.model.copy()
        if not self.here.pal(*command, unless=unless):
            return
        sent = self.here.latest_round()
        stamp, offers = sent["stamp"], {}
        for offer in sent["offers"]:
            place, tokens = self.here.place_of(offer["id"], offer["tokens"]), tuple(offer["tokens"])
            assert model.sentences[place] == tokens
            offers[place] = tokens
            if purpose == "review":
                self.review_copies(stamp, place, offer)
            else:
                assert model.state(place) == "pool"
        self.on_record.update(offers)
        layers = sent.get("shown_layers", ())
        assert model.used() - {CODES} <= set(layers) <= model.vocabulary.keys() - {CODES}
        model.batches[stamp] = Batch(purpose, offers, frozenset(model.types), frozenset(layers))
        if purpose == "evaluation":
            model.holds[stamp] = {u for p in offers if not p.is_bare for u in model.units(p)}
        self.did(before)

    def review_copies(self, stamp, place, offer):
        """One sentence of a review stands for all its copies that are labelled alike."""
        model, (shown,) = self.model, self.model.opinions_on(place)
        assert shown.spans == tuple(map(tuple, offer.get("before", ())))
        for key, (marking, _, is_test, _) in model.opinions.items():
            is_copy = model.sentences[key[0]] == model.sentences[place]
            if is_copy and (marking.content, is_test) == (shown.marking.content, shown.is_test):
                model.reviewed[stamp, place, key] = shown.marking

    @action()
    def select(self, rng):
        self.send("training", "select", unless=NOTHING_TO_SELECT)

    @action()
    def select_and_import(self, rng):
        self.send("training", "select", unless=NOTHING_TO_SELECT)
        self.import_open_batch(rng)

    @action()
    def select_test_set(self, rng):
        self.send("evaluation", "select", "--evaluation=2", unless=NOTHING_TO_SELECT)

    @action(lambda self: self.may_change_shared_files())
    def review_for_new_type(self, rng):
        self.send_review(rng)

    def send_review(self, rng):
        if not self.there and rng.random() < 0.5:
            self.list_new_type()
        command = ["check", "--new-types", "--batch", "--limit=3"]
        if not self.model.beside:
            self.send("review", *command, unless=["nothing to review", *NOTHING_TO_LEARN])

    @action(lambda self: self.model.open_batches())
    def import_batch(self, rng):
        self.import_open_batch(rng)

    def import_open_batch(self, rng):
        if stamps := list(filter(self.may_import, self.model.open_batches())):
            self.take_back(rng, rng.choice(stamps))

    @action(lambda self: self.model.imported)
    def import_newer_correction(self, rng):
        stamp = rng.choice(list(self.model.imported))
        if self.may_import(stamp) and self.model.batches[stamp].purpose != "review":
            self.take_back(rng, stamp, "--replace")

    def take_back(self, rng, stamp, *options, brat_share=0.5):
        """All of a batch through BRAT, or some of it through Label Studio."""
        model, before, batch = self.model, self.model.copy(), self.model.batches[stamp]
        places = [p for p in batch.offers if (stamp, p) not in model.answered]
        places = [p for p in places if not self.is_corrected_elsewhere(stamp, p)]
        places = [p for p in places if (stamp, p) not in model.surfaced]  # see test_identity.py
        is_whole = rng.random() < brat_share and len(places) == len(batch.offers)
        if not is_whole:  # the file that stands in for Label Studio's has no inner mentions
            shown = {
                p for (sent, p, _), was in model.reviewed.items() if sent == stamp and was.inner
            }
            places = [p for p in places if p not in shown]
        if not (places := [p for p in places if not self.is_removed(p)]):
            return
        places = places if is_whole else rng.sample(places, rng.randint(1, len(places)))
        types = batch.types & set(model.types) or model.types
        is_review = batch.purpose == "review"
        if is_whole and is_review:
            new = {p: (batch.offers[p], self.review_answer(rng, stamp, p, types)) for p in places}
        else:
            new = self.answers(rng, stamp, places, types, is_whole)
        stem = self.folder / self.name("back") / f"brat_tolabel_{stamp}"
        stem.parent.mkdir()
        rows = list(new.values())
        path = write_brat(stem, rows) if is_whole else write_label_studio(stem, rows, stamp)
        note(f"  {path.read_text()}")
        if is_review:
            reasons = self.against_review(stamp, new, is_whole)
        else:
            reasons = self.against_import(stamp, new)
        done = self.here.pal("import", f"--annotated={path}", *options, unless=reasons)
        assert done == (not reasons), reasons
        if not done:
            return
        earlier = {key: model.opinions.pop(key) for key in list(model.opinions) if key[1] == stamp}
        marked = {mention.type for _, marking in rows for mention in marking.mentions}
        for place, (tokens, marking) in new.items():
            for key in model.under_review(stamp, place):
                fitting = model.reviewed[stamp, place, key].content, marking.content
                if model.opinions[key].marking.content in fitting:
                    model.correct(key, marking.as_a_tool_has_it(), batch.types)
            if not is_review:
                if old := earlier.get((place, stamp)):
                    new[place] = tokens, (marking := marking.over(old.marking))
                is_test = batch.purpose == "evaluation"
                model.judge((place, stamp), marking, batch.types | marked, is_test)
                model.sentences[place] = tokens
                model.skipped.pop(place, None)
        model.imported[stamp] = new
        self.did(before)
        self.fold_copies()  # two clones may each have sent a sentence out

    def answers(self, rng, stamp, places, types, is_brat):
        """In BRAT they are checked for what its menus had, and for what the file has or had."""
        model, batch, markings = self.model, self.model.batches[stamp], {}
        vocabulary = some_layers(rng, model.vocabulary, rng.choice([0, 0.7]) * is_brat)
        for place in places:
            tokens = batch.offers[place]
            spans = self.chunks_for(rng, place, tokens, types)
            markings[place] = some_marking(rng, tokens, spans, types, vocabulary)
        earlier = model.imported.get(stamp, {})
        had = (m.layers for place, (_, m) in earlier.items() if (place, stamp) in model.opinions)
        layers = batch.layers.union(*had, *(marking.used for marking in markings.values()))
        if not is_brat:  # a review shows Label Studio's user that spans may overlap
            layers = batch.layers & {NESTED} if batch.purpose == "review" else ()
        markings = {place: marking.checked_for(layers) for place, marking in markings.items()}
        return {place: (batch.offers[place], marking) for place, marking in markings.items()}

    def chunks_for(self, rng, place, tokens, types):
        """They are often the other clone's, so that two versions differ in their layers alone."""
        for rival in self.there.model.opinions_on(place) if self.there else ():
            if rng.random() < 0.7 and all(span[2] in types for span in rival.spans):
                return rival.spans
        present = [opinion.spans for opinion in self.model.opinions_on(place)] or [()]
        is_usable = all(span[2] in types for span in present[0])
        return corrected_spans(rng, tokens, present[0] * is_usable, types)

    def is_corrected_elsewhere(self, stamp, place):
        """Whether it was in another batch too, and has been corrected or recut since.

        That leaves its annotator an overruled version, of which the model knows nothing.
        """
        model = self.model
        batches = [
            s for s, b in model.batches.items() if place in b.offers and b.purpose != "review"
        ]
        is_corrected = place not in model.sentences or any(p == place for p, _ in model.corrected)
        return is_corrected and stamp in batches and len(batches) > 1

    def is_removed(self, place):
        return not place.is_bare and not self.model.units(place)

    def against_import(self, stamp, new):
        """A newer correction overrides no later one, and doubles no sentence."""
        model = self.model
        reasons = ["split or joined" for place in new if place not in model.sentences]
        if stamp not in model.imported:
            return reasons
        for (place, origin), opinion in model.opinions.items():
            known = filter(None, (model.imported[stamp].get(place), new.get(place)))
            now = model.sentences[place], opinion.marking.content
            if origin == stamp and now not in [(tokens, m.content) for tokens, m in known]:
                reasons.append("has been corrected since")
        for place in (place for place in new if (place, stamp) not in model.opinions):
            if model.opinions_on(place) or model.state(place) == "out":
                reasons.append("handed out again")
        return reasons

    def against_review(self, stamp, new, is_brat):
        model, reasons = self.model, []
        for place, (tokens, answer) in new.items():
            keys = model.under_review(stamp, place)
            if not (keys := [key for key in keys if model.sentences[key[0]] == tokens]):
                reasons.append("is not in the labelled data")
            for key in keys:
                sent, present = model.reviewed[stamp, place, key], model.opinions[key].marking
                shown = sent.as_a_tool_has_it() if is_brat else Marking.flat(tokens, sent.spans)
                is_clash = present.content not in (sent.content, answer.content)
                if is_clash and answer.content != shown.content:
                    reasons.append("has changed since")
        return reasons

    @action(lambda self: self.history)
    def undo(self, rng):
        """It may refuse only if something has happened since. It never takes later work away."""
        before, after, step = self.history[-1]
        reasons = ["could be lost"] if step < self.steps - 1 else []
        if self.here.pal("undo", unless=reasons + ["Stop pal annotate"] * bool(self.page)):
            self.history.pop()
            deleted = self.model.tokens("deleted")
            for key in (
                before.opinions.keys() & after.opinions.keys()
            ) - self.model.opinions.keys():
                del before.opinions[key], after.opinions[key]  # a hand has deleted it since
            self.here.model = self.model.merged(after, before)
            absorbed = before.sentences.keys() - after.sentences.keys()
            self.model.deleted |= {place: True for place in absorbed if place.text in deleted}
            opinions = len(self.model.opinions)
            self.model.erase_orphans()
            assert len(self.model.opinions) == opinions
            self.here.notices.excuse(self.model)

    # Types

    def list_new_type(self):
        path, new = self.here.root / "settings.py", self.name("kind")
        text = path.read_text()
        path.write_text(text.replace("classes = [", f"classes = ['B-{new}', 'I-{new}', "))
        self.model.types[new] = True
        self.here.unseen.add(new)

    @action(lambda self: not self.there)
    def add_type(self, rng):
        self.list_new_type()

    @action(lambda self: not self.there)
    def change_type(self, rng):
        before, others = self.model.copy(), sorted(self.model.types)
        old = others.pop(rng.randrange(len(others)))
        how, new = "--rename", self.name("kind")
        if others:
            how, new = rng.choice([(how, new), ("--merge", rng.choice(others)), ("--drop", None)])
        if how == "--merge" and self.model.has_both(old, new):
            return  # the model has no way to make one mention of two
        if self.runs_unless_page_is_open("types", how, old, *filter(None, [new])):
            self.model.retype(old, new, {old, new} if how == "--merge" else {old})
            self.did(before)

    # The page, which stays open while other things happen

    @action()
    def answer_on_page(self, rng):
        if not self.page:
            self.open_page(rng.choice([None, *filter(self.may_answer, self.model.open_batches())]))
        for _ in range(rng.randint(1, 3) if self.page else 0):
            if self.worker.jobs and rng.random() < 0.5:
                self.retrain()
            self.on_page(rng, "look")
            self.on_page(rng, rng.choice(["answer", "answer", "skip"]))

    @action(lambda self: self.page and self.page.steps)
    def undo_on_page(self, rng):
        self.page.steps -= 1
        if self.on_page(rng, "undo") and rng.random() < 0.3:
            self.on_page(rng, "redo")
        self.on_page(rng, "resume")

    @action(lambda self: self.page and self.may_change_shared_files())
    def revise_on_page(self, rng):
        for _ in range(rng.randint(1, 3)):
            self.on_page(rng, "back")
        self.on_page(rng, rng.choice(["answer", "answer", "skip"]))
        self.on_page(rng, "resume")

    @action(lambda self: self.page)
    def stop_page(self, rng):
        self.close_page()

    def open_page(self, stamp):
        project, lock = locate(str(self.here.root)), ExitStack()
        note(f"  the page opens on {stamp or 'the pool'}")
        try:
            desk = trained_desk(self.here.root, self.worker, stamp)
        except PalError as error:
            assert any(reason in str(error) for reason in NOTHING_TO_SELECT), error
            return
        lock.enter_context(serving(project, "It is served already."))
        tab = Tab(desk, mode="correct")
        self.here.notices.hear(tab.view["notice"])
        self.page = Page(tab, stamp, frozenset(self.model.types), self.name("page"), lock)

    def close_page(self):
        """As if it were killed, so it does not tidy the pool."""
        if self.page:
            self.page.lock.close()
        self.page = None
        self.worker.jobs.clear()

    def retrain(self):
        """The page keeps the types that it was opened with, and the model has today's only."""
        future = self.worker.jobs[0][0]
        if set(self.model.types) == self.page.types:
            self.worker.finish()
            with suppress(PalError):
                future.result()

    def on_page(self, rng, action):
        page = self.page
        if action in ("answer", "skip") and (not page.tab.task or self.is_doubled(page.tab.tokens)):
            return None
        details = {}
        if action == "answer":
            tokens = page.tab.tokens
            place = self.here.place_of(page.tab.line["id"], tokens)
            details["spans"] = self.chunks_for(rng, place, tokens, page.types)
        earlier = {line["key"] for line in self.here.page_log()}
        try:
            self.here.notices.hear(page.tab.send(action, **details)["notice"])
        except PalError as error:
            assert "no longer in the" in str(error), error
            return None
        new = [line for line in self.here.page_log() if line["key"] not in earlier]
        assert len(new) == (action in ("answer", "skip")) or action in ("undo", "redo")
        for line in new:
            spans = tuple(Span(*span) for span in line["spans"])
            assert spans == tuple(details.get("spans", spans))
            page.steps += action != "undo" and line["status"] != "superseded"
            note(f"  {action} on the page: {line['tokens']} {spans} is {line['status']}")
            place = self.here.place_of(line["sentence"], line["tokens"])
            before, marking = dict(self.model.opinions), Marking.flat(line["tokens"], spans)
            if line.get("opinions") and not line.get("judgements"):
                self.answered_second(place, marking)
                continue
            self.answered(line["id"], line["status"], line["batch"], place, marking)
            self.remember_or_reverse(action, line["id"], before)
        return new

    def answered_second(self, place, marking):
        """An answer to a test sentence that has been imported meanwhile is a second version."""
        (first,) = self.model.opinions_on(place)
        self.model.beside[place] = first._replace(marking=marking, looked_for=self.page.types)
        self.page.steps = 0

    def remember_or_reverse(self, action, id_, before):
        """An undo or a redo brings back the very opinions that were there."""
        page, model = self.page, self.model
        if action in ("undo", "redo"):
            if page.stamp in model.batches and model.batches[page.stamp].purpose == "review":
                model.opinions = dict(before)  # a step that changed no label brings none back
            for key, old in (page.replaced if action == "undo" else page.undone)[id_].pop().items():
                model.opinions.pop((key[0], page.name), None)
                model.opinions[key] = old
            self.here.notices.excuse(model)
        replaced = {key: old for key, old in before.items() if model.opinions.get(key) is not old}
        (page.undone if action == "undo" else page.replaced).setdefault(id_, []).append(replaced)

    def answered(self, id_, status, stamp, place, marking):
        """Follow a line of the page's log. One with an earlier one's id takes its place."""
        model, page = self.model, self.page
        stamp = page.stamp if status == "superseded" else stamp
        is_open = place in (model.waiting(stamp) if stamp else model.places("pool", "held out"))
        purpose = model.batches[stamp].purpose if stamp in model.batches else ""
        if status == "superseded":
            assert not is_open or purpose == "review" or (model.is_held(place) and not stamp)
            return
        was, model.statuses[id_] = model.statuses.get(id_, "withdrawn"), status
        assert is_open or was != "withdrawn", f"{place} was not open"
        self.on_record.add(place)
        model.answered[stamp, place] = True
        if status == "withdrawn":
            del model.answered[stamp, place]
        if purpose == "review":
            for copy in model.under_review(stamp, place):
                if status == "labelled":
                    model.overwritten.setdefault((id_, copy), model.opinions[copy])
                    model.correct(copy, marking.as_a_tool_has_it(), page.types)
                    model.left_by_review[id_, copy] = model.opinions[copy]
                    self.reviewed_tokens[id_] = model.sentences[copy[0]]
                elif was == "labelled" and self.is_as_reviewed(id_, copy):
                    old = model.overwritten[id_, copy]
                    restored = old.marking.over(model.opinions[copy].marking)
                    model.opinions[copy] = old._replace(marking=restored)
            return
        key = next((key for key in model.opinions if key[0] == place), (place, page.name))
        if status == "labelled" and key in model.opinions:
            model.correct(key, marking, page.types)
        elif status == "labelled":
            model.judge(key, marking, page.types, purpose == "evaluation" or model.is_held(place))
        elif status == "skipped" or was == "labelled":
            model.opinions.pop(key, None)
        model.skipped.pop(place, None)
        if status == "skipped":
            model.skipped[place] = True

    def is_as_reviewed(self, id_, key):
        model = self.model
        is_spelt_alike = model.sentences[key[0]] == self.reviewed_tokens[id_]
        return is_spelt_alike and model.opinions[key].spans == model.left_by_review[id_, key].spans

    # Hand edits. Which of two lines that are just alike a hand has meant, nobody can tell.

    def editable_files(self):
        for is_test in FOLDERS:
            for path, sentences in self.here.labelled_files(is_test).items():
                if self.may_change_shared_files() or path.name not in self.shared_files:
                    yield path, sentences, is_test

    def key_of(self, line, is_test):
        """The opinion that a line is. None if that is unclear, or a copy has just been edited."""
        keys = [
            key
            for key, opinion in self.model.opinions.items()
            if (self.model.sentences[key[0]], opinion.spans) == (line.tokens, line.spans)
            and opinion.is_test == is_test
        ]
        is_clear = len(keys) == 1 and line.tokens not in self.here.unseen
        return keys[0] if is_clear and not self.is_doubled(line.tokens) else None

    def edit(self, rng, change, fits=lambda key: True, width=1):
        """Put `change(*keys, *lines)` in the place of some lines that follow each other."""
        choices = []
        for path, sentences, is_test in self.editable_files():
            keys = [self.key_of(line, is_test) for line in sentences]
            for run in (slice(n, n + width) for n in range(len(keys) - width + 1)):
                if all(keys[run]) and fits(*keys[run]):
                    choices.append((path, sentences, run, keys[run]))
        if choices:
            path, sentences, run, keys = rng.choice(choices)
            note(f"  {path.name}: {keys} edited")
            new = change(*keys, *sentences[run])
            self.here.unseen.update(line.tokens for line in sentences[run])
            self.here.unseen.update(tokens for tokens, _ in new)
            sentences[run] = [
                Sentence(tokens, tuple(map(Span._make, spans))) for tokens, spans in new
            ]
            self.here.write_labelled(path, sentences)

    def may_recut(self, key):
        """Not what has copies, nor what the other clone may be labelling as it was cut before."""
        model, place = self.model, key[0]
        if self.there and not (key in self.base.opinions and self.may_change_shared_files()):
            return False
        is_alone = model.is_unique(place) and len(model.opinions_on(place)) == 1
        return is_alone and model.sentences[place] not in COMMON

    def recut(self, keys, lines):
        """The new lines are what the old ones were in their document. Bare ones are new."""
        model, (first, origin) = self.model, keys[0]
        old = [model.opinions.pop(key) for key in keys]
        looked_for, start = (
            frozenset.intersection(*(opinion.looked_for for opinion in old)),
            first.start,
        )
        for place, _ in keys:
            if place.is_bare:
                model.deleted[place] = True
            else:
                del model.sentences[place]
        for tokens, marking in lines:
            place = Place(first.text, start, start := start + len(tokens))
            place = Place(tokens, self.next_copy(tokens)) if first.is_bare else place
            model.sentences[place] = tokens
            model.judge((place, origin), marking, looked_for, old[0].is_test)
            self.on_record.add(place)
        return [(tokens, marking.spans) for tokens, marking in lines]

    def next_copy(self, tokens):
        return 1 + sum(place.is_bare and place.text == tokens for place in self.model.sentences)

    @action()
    def relabel(self, rng):
        self.edit(rng, partial(self.relabelled, rng))

    @action()
    def relabel_sentence_with_layers(self, rng):
        self.edit(rng, partial(self.relabelled, rng), lambda k: self.model.opinions[k].marking.used)

    def relabelled(self, rng, key, line):
        types = self.model.types.keys() - self.here.unseen
        spans = corrected_spans(rng, line.tokens, line.spans, types)
        marked = [span[2] for span in spans if span not in line.spans]
        self.model.correct(key, Marking.flat(line.tokens, spans), marked)
        return [(line.tokens, spans)]

    @action()
    def delete_labelled_sentence(self, rng):
        def change(key, line):
            del self.model.opinions[key]
            if key[0].is_bare and not self.model.opinions_on(key[0]):
                self.model.deleted[key[0]] = True
            return []

        self.edit(rng, change, fits=lambda key: self.is_settled() or not key[0].is_bare)

    @action()
    def split(self, rng):
        def change(key, line):
            earlier, later = self.model.opinions[key].marking.split(2)
            return self.recut([key], [(line.tokens[:2], earlier), (line.tokens[2:], later)])

        def fits(key):
            marking = self.model.opinions[key].marking
            is_between = not any(m.start < 2 < m.end for m in marking.mentions)
            return is_between and self.may_recut(key) and len(marking.widths) > 3

        self.edit(rng, change, fits)

    @action()
    def join(self, rng):
        def change(one, other, first, second):
            marking = self.model.opinions[one].marking.joined(self.model.opinions[other].marking)
            return self.recut([one, other], [(first.tokens + second.tokens, marking)])

        def fits(one, other):
            are_neighbours = (one[0].text, one[0].end) == (other[0].text, other[0].start)
            return are_neighbours and self.may_recut(one) and self.may_recut(other)

        self.edit(rng, change, fits, width=2)

    @action()
    def fix_typo(self, rng):
        def change(key, line):
            word, *rest = line.tokens
            tokens = f"{word[:3]}Q{word[4:]}", *rest
            return self.recut([key], [(tokens, self.model.opinions[key].marking)])

        def fits(key):
            """The model has one spelling for a sentence, so no other batch may be out with it."""
            model, (place, origin) = self.model, key
            others = model.batches.keys() - model.imported.keys() - {origin}
            is_out = any(
                place in model.batches[stamp].offers and model.batches[stamp].purpose != "review"
                for stamp in others
                if (stamp, place) not in model.answered
            )
            return not is_out and self.may_recut(key) and model.sentences[place][0][3:4].islower()

        self.edit(rng, change, fits)

    @action()
    def rename_file(self, rng):
        if paths := [path for path, _, _ in self.editable_files()]:
            path = rng.choice(paths)
            note(f"  {path.name} is renamed")
            path.rename(path.with_stem(self.name("renamed")))

    @action(lambda self: self.is_settled())
    def delete_from_pool(self, rng):
        if places := [p for p in self.in_pool_file() if not (p.is_bare and self.page)]:
            self.delete(rng.choice(places))

    def in_pool_file(self):
        model, pool = self.model, self.here.pool()
        return [
            p for p in model.places("pool") if model.is_unique(p) and model.sentences[p] in pool
        ]

    def delete(self, place):
        note(f"  {place} is deleted from the pool")
        self.here.write_pool(
            [tokens for tokens in self.here.pool() if tokens != self.model.sentences[place]]
        )
        self.model.deleted[place] = True

    @action(lambda self: self.model.skipped and self.is_settled())
    def unskip(self, rng):
        model, skipped = self.model, self.here.pool("unlabelled_skipped")
        places = [
            p for p in model.places("skipped") if model.tokens("skipped")[model.sentences[p]] == 1
        ]
        if places := [place for place in places if model.sentences[place] in skipped]:
            del model.skipped[place := rng.choice(places)]
            note(f"  {place} is unskipped")
            skipped.remove(model.sentences[place])
            self.here.write_pool(skipped, "unlabelled_skipped")

    @action()
    def status(self, rng):
        self.here.pal("status")

    @action()
    def delete_dot_folder(self, rng):
        self.close_page()
        shutil.rmtree(self.here.root / ".pal", ignore_errors=True)

    # Two clones. Only the first edits what both have, since git would rightly find a conflict.

    def may_change_shared_files(self):
        return not self.there or self.here.root.name == "first"

    def is_settled(self):
        """After a merge, the next command repairs the pool and the skipped, edited or not."""
        return not self.there and "merge" not in self.here.unseen

    def is_doubled(self, tokens):
        """Such a sentence is left alone here. Tests of teams go on with it."""
        return any(self.model.sentences[place] == tokens for place in self.model.beside)

    def may_import(self, stamp):
        if any(map(self.is_doubled, self.model.batches[stamp].offers.values())):
            return False
        return self.may_change_shared_files() or stamp not in self.base.batches

    def may_answer(self, stamp):
        return self.may_change_shared_files() or self.model.batches[stamp].purpose != "review"

    @action()
    def go_to_other_clone(self, rng):
        if not self.there:
            self.part()
            self.work_a_little(rng)
        self.close_page()
        self.history.clear()
        self.here, self.there = self.there, self.here
        self.work_a_little(rng)

    def part(self):
        self.close_page()
        self.history.clear()
        self.here.commit()
        self.base = self.model.copy()
        self.there = Clone(self.folder / self.name("clone"), self.model.copy())
        self.there.unseen |= self.here.unseen
        self.there.notices = self.here.notices.copy()
        self.here.git("clone", ".", self.there.root)
        self.shared_files = {path.name for path in self.here.root.glob("*/*.csv")}

    def work_a_little(self, rng):
        rng.choice([self.select, self.select_and_import, self.answer_on_page])(seed=0)

    @action(lambda self: self.there)
    def merge(self, rng):
        self.close_page()
        self.history.clear()
        untouched = [p for p in self.in_pool_file() if not p.is_bare and p not in self.on_record]
        if untouched and rng.random() < 0.3:
            self.delete(rng.choice(untouched))
            self.here.pal("status")  # or the other side's pool might bring it back
        here, there = self.here, self.there
        here.commit()
        there.commit()
        here.git("pull", "--no-rebase", "--no-edit", there.root, "main", check=False)
        conflicts = here.git("diff", "--name-only", "--diff-filter=U").split()
        assert set(conflicts) <= {POOL}
        here.git("checkout", side := rng.choice(["--ours", "--theirs"]), POOL)
        note(f"  merged into {here.root.name} with {side} of {conflicts}")
        here.commit()
        here.git("merge-base", "--is-ancestor", "FETCH_HEAD", "HEAD")
        here.model = here.model.merged(self.base, there.model)
        here.model.erase_orphans()
        here.notices.merge(there.notices, here.model)
        here.unseen |= there.unseen | {"merge"}
        shutil.rmtree(there.root)
        here.root = here.root.rename(self.folder / "first")
        self.there = None
        self.fold_copies()

    def fold_copies(self):
        """Of two labels for a sentence, either may stay in the files, but a test set's first."""
        model = self.model
        places = [place for place in model.sentences if len(model.opinions_on(place)) > 1]
        if not places:
            return
        self.here.pal("status")
        self.history.clear()
        filed = self.in_files(self.here)
        keys = [[key for key in model.opinions if key[0] == place] for place in places]
        keys = [
            [
                k
                for k in rivals
                if model.opinions[k].is_test <= all(model.opinions[o].is_test for o in rivals)
            ]
            for rivals in keys
        ]
        fitting = (
            choice
            for choice in product(*keys)
            if self.as_filed({k: o for k, o in model.opinions.items() if k not in choice}) == filed
        )
        # Two with the same chunks look alike in the files, but not in their inner mentions.
        nested = {
            self.here.place_of(label.id, label.tokens): sorted(
                m.type for m in label.mentions if m.is_inner
            )
            for label in self.here.ledger().standing.values()
            if label.file
        }
        displaced = min(
            fitting,
            key=lambda choice: sum(
                sorted(m.type for m in opinion.marking.inner) != nested.get(key[0])
                for key, opinion in model.opinions.items()
                if key[0] in places and key not in choice
            ),
        )
        model.beside |= {key[0]: model.opinions.pop(key) for key in displaced}
        for place, _ in displaced:
            if (place, model.beside[place].spans) in model.corrected and self.is_overruled(place):
                model.overruled[place] = True

    def is_overruled(self, place):
        """A correction holds against the other clone too if that has the very version corrected."""
        ledger = self.here.ledger()
        labels = (j for j in ledger.standing.values() if j.file and j.settles)
        return any(
            {opinion.key for opinion in ledger.opinions.on(label.id)} <= set(label.settles)
            for label in labels
            if self.here.place_of(label.id, label.tokens) == place
        )


EXAMPLES = int(os.environ.get("PAL_MACHINE_EXAMPLES", 0))
TestProject = ProjectMachine.TestCase
TestProject.settings = settings(
    max_examples=EXAMPLES or 10,
    stateful_step_count=30,
    derandomize=not EXAMPLES,
    phases=[Phase.generate],  # shrinking would take many minutes
    suppress_health_check=list(HealthCheck),
)
