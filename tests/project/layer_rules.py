"""The state machine's rules that are about details, relations and nested mentions."""

import json
import re
from itertools import combinations
from unittest.mock import patch

from pal.learning.models.training import Trainer
from tests.project import figures
from tests.project.annotator import edited, some_layers, some_marking, some_relation, some_spans
from tests.project.clone import log, new_sentence
from tests.project.marking import ATTRIBUTE, CODES, NOTES, RELATION
from tests.project.stand_ins import stock_model
from tests.project.steps import NOTHING_TO_LEARN, NOTHING_TO_SELECT, action
from tests.project.tool_files import ann_lines, declare, short_name, write_brat


class LayerRules:
    """A part of ProjectMachine."""

    # What must always hold

    def layers_in_use(self, claimed):
        """Versions that have been overruled count too, and the model keeps none of those."""
        assert self.model.used() <= set(claimed) <= self.model.vocabulary.keys(), claimed
        return set(claimed)

    def the_corpus_is_the_models(self, rows, counted):
        model = self.model
        used = self.layers_in_use(rows[0].get("layers", ()))
        figures.in_documents(model, rows, used).must_equal(figures.modelled(model, used))
        del counted["loose_relations"]  # when PAL forgets one that has lost an end is its affair
        assert counted == (counts := figures.counts(model, used)), (counted, counts)

    @action(lambda self: self.model.corpus())
    def count_in_every_way(self, rng):
        """The audit's sample is drawn in a copy, so that the model need not know of it."""
        on_folds = patch.object(Trainer, "train", lambda trainer, _: stock_model(trainer.types))
        with self.here.copied() as copy, on_folds:
            used = self.export_brat(copy, copy.root.with_name("brat"))
            counts, folder = figures.counts(self.model, used), copy.root.with_name("figures")
            copy.pal("report", f"--figures={folder}")
            reported = figures.in_report(folder / "corpus.csv")
            assert reported == figures.as_report_rows(counts), (reported, counts)
            if copy.pal("audit", "--draw=1", unless=["unread", *NOTHING_TO_LEARN]):
                audit = json.loads(copy.run("audit", "--json")[1])
                assert audit["corpus"]["checked"] == counts["sentences"], (audit, counts)

    def export_brat(self, clone, folder):
        """Returns the layers that the export declares."""
        clone.pal("export", "--format=brat", f"--output={folder}")
        header = re.search("# Export: (.*)", (folder / "annotation.conf").read_text())
        used = self.layers_in_use(json.loads(header[1])["layers"])
        figures.in_brat(self.model, folder, used).must_equal(figures.modelled(self.model, used))
        return used

    # Documents with layers

    def add_annotated(self, rng, is_test, vocabulary):
        """Its folder is checked for the layers that it has or declares, or that the user names."""
        model, before, name = self.model, self.model.copy(), self.name("gold")
        sentences = [*self.new_text(rng), new_sentence(rng)]
        chunks = [some_spans(rng, tokens, model.types) for tokens in sentences[:-1]]
        chunks.append([(0, rng.randint(1, 4) if vocabulary else 1, min(model.types))])
        markings = [
            some_marking(rng, tokens, spans, model.types, vocabulary)
            for tokens, spans in zip(sentences, chunks, strict=True)
        ]
        for one, other in rng.sample(list(combinations(range(len(markings)), 2)), 2):
            across = some_relation(rng, markings[one], markings[other], vocabulary)
            markings[one] = markings[one]._replace(relations=markings[one].relations | across)
        (folder := self.folder / name).mkdir()
        path = write_brat(folder / name, list(zip(sentences, markings, strict=True)))
        layers = declare(folder, model.types, some_layers(rng, vocabulary, 0.3))
        stated = some_layers(rng, vocabulary, 0.2).keys() - {NOTES}
        layers = layers.union(stated, *(marking.used for marking in markings))
        options = ["--test"] * is_test + [f"--checked-for={','.join(sorted(stated))}"] * bool(
            stated
        )
        log(f"  {path.read_text()}")
        self.here.pal("add", path, *options)
        places = model.add(name, sentences)
        for place, marking in zip(places, markings, strict=True):
            model.judge((place, name), marking.checked_for(layers), model.types, is_test)
        model.holds[name] = model.units(places[0]) if is_test else set()
        self.did(before)

    @action()
    def add_document_with_layers(self, rng):
        self.add_annotated(rng, rng.random() < 0.3, some_layers(rng, self.model.vocabulary))

    # Reviews in BRAT

    def review_answer(self, rng, stamp, place, types):
        """Return a line of a review as it comes back from BRAT, which shows every layer."""
        model = self.model
        sent = next(m for (*offer, _), m in model.reviewed.items() if offer == [stamp, place])
        layers = model.batches[stamp].layers | sent.layers
        answer = sent.as_a_tool_has_it().checked_for(layers)
        offered = (model.batches[stamp].layers | layers & {CODES}) & model.vocabulary.keys()
        menus = {layer: model.vocabulary[layer] for layer in offered}
        if CODES in menus:
            menus[CODES] = ()  # with no database, BRAT can only take a code away
        answer = edited(rng, answer, types, menus)
        coded = [m for m in sent.mentions if any(layer == CODES for layer, _ in m.details)]
        return answer.having(
            m if any(map(m.overlaps, coded)) else m._replace(checked=m.checked - {CODES})
            for m in answer.mentions
        )

    @action(lambda self: self.may_change_shared_files())
    def review_and_take_back(self, rng):
        earlier = set(self.model.batches)
        self.send_review(rng)
        for stamp in self.model.batches.keys() - earlier:
            if rng.random() < 0.7:
                self.take_back(rng, stamp, brat_share=0.7)
            else:
                self.close_page()
                self.open_page(stamp)
                self.answer_on_page(seed=0)

    # Corrected exports

    @action(lambda self: self.model.corpus() and self.may_change_shared_files())
    def correct_export(self, rng):
        model, folder = self.model, self.folder / self.name("export")
        used = self.export_brat(self.here, folder)
        before, corpus = model.copy(), model.corpus()
        texts = {place.text for place in corpus if place not in model.beside}
        if not (names := [name for name, d in model.documents.items() if d.text in texts]):
            return
        (path,) = folder.rglob(f"{(name := rng.choice(names))}.ann")
        words = model.documents[name].text
        old = dict(sorted(item for item in corpus.items() if item[0].text == words))
        new = self.corrected_document(rng, old, used)
        text, lines = path.with_suffix(".txt").read_text(), path.read_text().splitlines(True)
        covers = {line.split()[0] for line in lines if line.split()[1] in figures.COVERS}
        kept = "".join(line for line in lines if covers & set(line.split()[:3]))
        shown = {p.start: m._replace(layers=m.layers & used) for p, m in new.items()}
        path.write_text(kept + ann_lines(text, shown))
        log(f"  {name} is corrected to\n{path.read_text()}")
        changed = {place for place in new if new[place] != old[place]}
        reasons = [] if changed else ["Nothing has changed"]
        assert self.here.pal("import", f"--annotated={folder}", unless=reasons) == bool(changed)
        for key in [key for key in model.opinions if key[0] in changed]:
            marking, opinion = new[key[0]], model.opinions[key]
            types = {mention.type for mention in marking.mentions}
            model.judge(key, marking, opinion.looked_for | types, opinion.is_test)
        if changed:
            self.only_changes_are_recorded(old, new, changed)
            self.did(before)

    def corrected_document(self, rng, markings, used):
        """Return them with two sentences edited in the layers that each is checked for."""
        model, new = self.model, dict(markings)
        names = set().union(*(marking.names for marking in markings.values()))

        def menus(*places):
            layers = used.intersection(*(markings[place].layers for place in places))
            return {layer: model.vocabulary[layer] for layer in layers}

        places = [place for place in markings if place not in model.beside]
        places = sorted(rng.sample(places, min(2, len(places))))
        for place in places:
            loose = {r for r in markings[place].relations if not r.ends <= names}
            shown = markings[place]._replace(relations=markings[place].relations - loose)
            marking = edited(rng, shown, model.types, menus(place))
            new[place] = markings[place].having(marking.mentions, loose | marking.relations)
        if len(places) == 2 and rng.random() < 0.4:
            first, later = (new[place] for place in places)
            across = some_relation(rng, first, later, menus(*places))
            new[places[0]] = first._replace(relations=first.relations | across)
        gone = names.difference(*(marking.names for marking in new.values()))
        return {
            place: m.having(m.mentions, [r for r in m.relations if not r.ends & gone])
            for place, m in new.items()
        }

    def only_changes_are_recorded(self, old, new, changed):
        """A sentence that a new relation points into may be recorded too."""
        added = set().union(*(new[place].relations - old[place].relations for place in new))
        pointed_at = {p for p, m in new.items() if any(r.ends & m.names for r in added)}
        event = json.loads(max(self.here.root.glob("ledger/*_imported_*.json")).read_bytes())
        recorded = {self.here.place_of(j["id"], j["tokens"]) for j in event["judgements"]}
        assert changed <= recorded <= changed | pointed_at, (changed, recorded)

    # Two versions

    @action(lambda self: not self.there)
    def two_clones_annotate_one_batch(self, rng):
        """They have the same model, so they select the same sentences."""
        self.part()
        for _ in range(2):
            earlier = set(self.model.batches)
            self.send("training", "select", unless=NOTHING_TO_SELECT)
            for stamp in self.model.batches.keys() - earlier:
                self.take_back(rng, stamp, brat_share=0.8)
            self.here.notices.check(self.model)
            self.here, self.there = self.there, self.here
        self.merge(seed=rng.randrange(1000))

    # Attributes and relation types

    @action(lambda self: not self.there and not self.page)
    def change_layer(self, rng):
        model, before = self.model, self.model.copy()
        kind = rng.choice([ATTRIBUTE, RELATION])
        if not (others := sorted(layer for layer in model.used() if layer.startswith(kind))):
            return
        old, unused = others.pop(rng.randrange(len(others))), kind + self.name("Layer")
        choices = [("--rename", unused), ("--drop", None), *(("--merge", k) for k in others)]
        how, new = rng.choice(choices)
        self.here.pal("types", how, *map(short_name, filter(None, [old, new])))
        model.vocabulary[unused] = model.vocabulary[old]
        model.retype(old, new, {old, new} if how == "--merge" else {old})
        if new:
            self.here.notices.rename(old, new)
        self.did(before)
