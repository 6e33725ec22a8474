"""Rounds that go out to Label Studio and doccano."""

import json
import zipfile
from xml.etree import ElementTree

import pytest

from pal.annotation.layers import Usage
from pal.annotation.schema import Schema
from pal.formats.exports.batches import write_doccano, write_label_studio
from pal.formats.standoff import label_studio
from pal.formats.standoff.tasks import Outgoing
from tests.helpers import everywhere, pool_of, read, sentence
from tests.tools import latest_batch, submitted

EMOJI = sentence("😀 took [drug tea]")


def test_label_studio_counts_code_points_and_its_names_match_the_configuration():
    ((task,),) = map(json.loads, write_label_studio(Outgoing([EMOJI], ["drug"], "1")).values())
    (result,) = task["predictions"][0]["result"]
    assert result["value"] == {"start": 7, "end": 10, "text": "tea", "labels": ["drug"]}
    (view,) = map(
        ElementTree.fromstring,
        label_studio.configuration(["drug", "<a&b>"], Usage(), Schema()).values(),
    )
    assert view.find("Labels").attrib == {"name": result["from_name"], "toName": result["to_name"]}
    assert [label.get("value") for label in view.iter("Label")] == ["drug", "<a&b>"]


def test_doccano_counts_utf16_units():
    (row,) = map(json.loads, write_doccano(Outgoing([EMOJI], ["drug"], "1")).values())
    assert row["label"] == [[8, 11, "drug"]]


@pytest.fixture
def tasks(project, pal):
    pal("select", project, "--format", "label-studio")
    return json.loads(next(project.glob("tolabel/*.json")).read_text())


@pytest.fixture
def export(project, pal, tmp_path):
    def run(rows, *flags, fails=False):
        (tmp_path / "export.json").write_text(json.dumps(rows))
        return pal("import", project, "--annotated", tmp_path / "export.json", *flags, fails=fails)

    return run


def test_skipped_drafted_and_untouched_tasks_return_to_the_pool(project, tasks, export):
    before, batch = everywhere(project), latest_batch(project).sentences
    draft = tasks[3] | {"drafts": submitted(tasks[3])["annotations"]}
    export(
        [
            submitted(tasks[0]),
            submitted(tasks[1], result=[]),
            submitted(tasks[2], was_cancelled=True),
            draft,
        ]
    )
    assert read(next(project.glob("labelled/brat*"))) == [batch[0], batch[1].with_spans(())]
    assert pool_of(project)[-3:] == [s.tokens for s in batch[2:]]
    assert everywhere(project) == before


def test_an_export_that_holds_earlier_batches_too_adds_only_the_new(project, pal, tasks, export):
    before = everywhere(project)
    export(list(map(submitted, tasks)))
    pal("select", project, "--format", "label-studio")
    later = json.loads(max(project.glob("tolabel/*.json")).read_text())
    assert export(list(map(submitted, tasks + later))).out.count("Imported 5") == 1
    assert everywhere(project) == before


def test_annotations_that_differ_are_refused_unless_resolved(tasks, export):
    task = submitted(next(task for task in tasks if task["predictions"]))
    task["annotations"].append({"result": [], "updated_at": "2026-01-01"})
    assert "2 annotations that differ" in export([task], fails=True).err
    assert "with 0 chunks" in export([task], "--resolve").out


def test_files_that_are_no_export_are_refused(tasks, export):
    assert "no submitted task" in export(tasks, fails=True).err
    assert "no field 'text'" in export([{"a": 1}], fails=True).err


def test_a_name_inside_an_export_cannot_lead_out_of_the_folder(project, export):
    export([{"data": {"text": "a", "pal_batch": "../../x"}, "annotations": [{"result": []}]}])
    assert len(list(project.glob("labelled/*"))) == 2


@pytest.mark.parametrize("form", ["plain", "old", "entities", "zip"])
def test_each_form_of_doccanos_export_is_read(project, pal, tmp_path, form):
    pal("select", project, "--format", "doccano")
    rows = list(map(json.loads, next(project.glob("tolabel/*.jsonl")).read_text().splitlines()))[:4]
    for row in rows:
        if form == "old":
            row["data"] = row.pop("text")
            del row["pal_batch"]
        if form == "entities":
            keys = ("start_offset", "end_offset", "label")
            row["entities"] = [dict(zip(keys, span, strict=True)) for span in row.pop("label")]
    path, content = tmp_path / "all.jsonl", "\n".join(map(json.dumps, rows))
    path.write_text(content)
    if form == "zip":
        with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
            archive.writestr("all.jsonl", content)
    assert "1 sentence not annotated" in pal("import", project, "--annotated", path).out
    assert read(next(project.glob("labelled/brat*"))) == latest_batch(project).sentences[:4]


def test_a_returned_sentence_that_went_out_again_is_not_counted_twice(project, pal, tasks, export):
    before = everywhere(project)
    export(list(map(submitted, tasks[:2])))
    with (project / "settings.py").open("a") as settings:
        settings.write("nr_of_samples = 99")
    pal("select", project)
    assert "handed out again" in export(list(map(submitted, tasks)), "--replace", fails=True).err
    export(list(map(submitted, tasks)), "--replace", "--resolve")
    assert everywhere(project) == before
