"""Each format as its own tool writes it. None of this uses the code under test."""

import csv
import io
import json
import re
from xml.sax.saxutils import escape, quoteattr

from tests.formats.readers.reading import lines


def utf16(text, at):
    return len(text[:at].encode("utf-16-le")) // 2


def as_csv(rows, **options):
    out = io.StringIO(newline="")
    csv.writer(out, **options).writerows(rows)
    return out.getvalue()


def brat(text, spans):
    ann = "".join(
        f"T{n}\t{type_} {a} {b}\t{text[a:b]}\n" for n, (a, b, type_) in enumerate(spans, 1)
    )
    return {"a.txt": text, "a.ann": ann}


def doccano(text, spans):
    label = [[utf16(text, a), utf16(text, b), type_] for a, b, type_ in spans]
    return {"a.jsonl": lines({"id": 1, "text": text, "label": label, "Comments": []})}


def doccano_with_data(text, spans):
    label = [[utf16(text, a), utf16(text, b), type_] for a, b, type_ in spans]
    return {"a.jsonl": lines({"id": 1, "data": text, "label": label})}


def doccano_with_relations(text, spans):
    entities = [
        {"id": n, "label": type_, "start_offset": utf16(text, a), "end_offset": utf16(text, b)}
        for n, (a, b, type_) in enumerate(spans)
    ]
    return {"a.jsonl": lines({"id": 1, "text": text, "entities": entities, "relations": []})}


def quoting_spans(text, spans):
    listed = [{"begin": a, "end": b, "type": type_, "text": text[a:b]} for a, b, type_ in spans]
    return {"a.csv": as_csv([["text", "mentions"], [text, repr(listed)]])}


def prodigy(text, spans):
    listed = [{"start": a, "end": b, "label": type_} for a, b, type_ in spans]
    row = {"text": text, "spans": listed, "_task_hash": -5, "_view_id": "spans_manual"}
    return {"a.jsonl": json.dumps(row | {"answer": "accept"})}


def exported(text, spans):
    row = {"id": "a", "text": text, "label": spans, "split": "train", "checked": [[0, len(text)]]}
    return {"a.jsonl": lines(row)}


def regions(text, spans, count=lambda text, at: at):
    return [
        {
            "start": count(text, a),
            "end": count(text, b),
            "text": re.sub("[\r\n]", r"\\n", text[a:b]),
            "labels": [type_],
        }
        for a, b, type_ in spans
    ]


def results(values, to_name="text"):
    link = {"from_name": "ner", "to_name": to_name, "type": "labels"}
    return [{"id": f"r{n}", **link, "value": value} for n, value in enumerate(values)]


def label_studio(text, spans):
    annotations = [{"result": results(regions(text, spans))}]
    return {"a.json": json.dumps([{"id": 4, "data": {"body": text}, "annotations": annotations}])}


def old_label_studio(text, spans):
    completions = [{"result": results(regions(text, spans, utf16))}]
    task = {"id": 4, "data": {"text": text}, "completions": completions}
    return {"a.json": json.dumps(task, indent=2)}


def label_studio_min(text, spans):
    row = {"body": text, "id": 4, "ner": regions(text, spans), "annotator": 1, "annotation_id": 9}
    return {"a.json": json.dumps([row])}


def label_studio_csv(text, spans):
    header = ["annotation_id", "annotator", "body", "id", "ner"]
    return {"a.csv": as_csv([header, [9, 1, text, 4, json.dumps(regions(text, spans))]])}


def pubtator(text, spans):
    mentions = "".join(f"7\t{a}\t{b}\t{text[a:b]}\t{type_}\tD1\n" for a, b, type_ in spans)
    return {"a.txt": f"7|t|{text}\n{mentions}\n"}


def webanno(text, spans):
    def escaped(value):
        value = re.sub(r"[\\\[\]|_;*]|->", r"\\\g<0>", value)
        return value.replace("\t", "\\t").replace("\r", "\\r")

    out = ["#FORMAT=WebAnno TSV 3.3", "#T_SP=webanno.custom.Finding|kind", "", ""]
    out += [f"#Text={escaped(line)}" for line in text.split("\n")]
    for number, word in enumerate(re.finditer(r"\S+", text), 1):
        over = [f"{t}[{n}]" for n, (a, b, t) in enumerate(spans, 1) if a <= word.start() < b]
        place = f"{utf16(text, word.start())}-{utf16(text, word.end())}"
        out.append(f"1-{number}\t{place}\t{escaped(word[0])}\t{'|'.join(over) or '_'}\t")
    return {"a.tsv": "\n".join(out) + "\n"}


def xml(name, *inside, **attributes):
    given = "".join(f" {key}={quoteattr(str(value))}" for key, value in attributes.items())
    return f"<{name}{given}>{''.join(inside)}</{name}>\n"


def words(text):
    return escape(text, {"\r": "&#13;"})


def bioc_xml(text, spans, count=len):
    annotations = (
        xml(
            "annotation",
            xml("infon", type_, key="type"),
            xml("location", offset=count(text[:a]), length=count(text[a:b])),
            xml("text", words(text[a:b])),
            id=n,
        )
        for n, (a, b, type_) in enumerate(spans)
    )
    passage = xml("passage", xml("offset", "0"), xml("text", words(text)), *annotations)
    return {"a.xml": xml("collection", xml("source"), xml("document", xml("id", "7"), passage))}


def bioc_in_bytes(text, spans):
    return bioc_xml(text, spans, lambda part: len(part.encode()))


def bioc_annotation(id_, type_, quoted, *places, **infons):
    locations = [{"offset": a, "length": b - a} for a, b in places]
    return {"id": id_, "infons": {"type": type_, **infons}, "text": quoted, "locations": locations}


def bioc_json(text, spans):
    listed = [bioc_annotation(n, t, text[a:b], (a, b)) for n, (a, b, t) in enumerate(spans)]
    passage = {"offset": 0, "text": text, "annotations": listed}
    return {"a.json": lines({"documents": [{"id": "7", "passages": [passage]}]})}


def i2b2(text, spans):
    tags = (
        xml("PHI", id=f"P{n}", start=a, end=b, text=text[a:b], TYPE=type_, comment="")
        for n, (a, b, type_) in enumerate(spans)
    )
    return {"a.xml": xml("deIdi2b2", xml("TEXT", words(text)), xml("TAGS", *tags))}


def knowtator(id_, type_, places, *slots, annotator="Ann", quoted="", comment=""):
    annotation = xml(
        "annotation",
        xml("mention", id=id_),
        xml("annotator", annotator),
        *(xml("span", start=a, end=b) for a, b in places),
        xml("spannedText", words(quoted)),
        xml("annotationComment", comment),
    )
    has = (xml("hasSlotMention", id=slot) for slot in slots)
    return annotation + xml("classMention", *has, xml("mentionClass", id=type_), id=id_)


def ehost(text, spans):
    annotations = (
        knowtator(n, type_, [(utf16(text, a), utf16(text, b))], quoted=" ".join(text[a:b].split()))
        for n, (a, b, type_) in enumerate(spans)
    )
    saved = xml("annotations", *annotations, textSource="a.txt")
    return {"corpus/a.txt": text, "saved/a.txt.knowtator.xml": saved}


def xmi(text, *structures):
    packages = {"cas": "uima/cas", "custom": "webanno/custom"}
    names = {f"xmlns:{prefix}": f"http:///{path}.ecore" for prefix, path in packages.items()}
    sofa = structure("cas:Sofa", 1, sofaID="_InitialView", sofaString=text)
    return xml("xmi:XMI", *structures, sofa, **names, **{"xmlns:xmi": "http://www.omg.org/XMI"})


def structure(name, id_, **features):
    return xml(name, **{"xmi:id": id_}, **features)


def uima_xmi(text, spans):
    structures = (
        structure("custom:Span", n, sofa=1, begin=utf16(text, a), end=utf16(text, b), label=type_)
        for n, (a, b, type_) in enumerate(spans, 2)
    )
    return {"a.xmi": xmi(text, *structures)}


def uima_json(text, spans):
    listed = [{"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaString": text}]
    for n, (a, b, type_) in enumerate(spans, 2):
        place = {"@sofa": 1, "begin": utf16(text, a), "end": utf16(text, b)}
        listed.append({"%ID": n, "%TYPE": "custom.Span", **place, "label": type_})
    return {"a.json": lines({"%FEATURE_STRUCTURES": listed})}


def tei(body):
    header = xml("teiHeader", xml("persName", "An Editor"))
    return {"a.xml": xml("TEI", header, xml("text", body), xmlns="http://www.tei-c.org/ns/1.0")}


def concept(id_, text, start, end, user="ann", **others):
    place = {"start": start, "end": end, "value": text[start:end]}
    return {"id": id_, "user": user, "cui": f"C{id_}", **place, "validated": True, **others}


def medcat(text, *projects, **others):
    """Each project is a list of the annotations of the same document."""
    documents = [{"name": "a", "text": text, "annotations": made, **others} for made in projects]
    listed = [{"name": f"p{n}", "documents": [document]} for n, document in enumerate(documents)]
    return {"a.json": lines({"projects": listed})}


def ner_annotator(text, spans):
    entities = [[utf16(text, a), utf16(text, b), type_] for a, b, type_ in spans]
    return {"a.json": lines({"classes": [], "annotations": [[text, {"entities": entities}], None]})}


def argilla_spans(spans):
    return [{"label": type_, "start": a, "end": b} for a, b, type_ in spans]


def argilla(text, spans):
    responses = {"ner": [{"value": argilla_spans(spans), "user_id": "u1"}]}
    record = {"id": "r", "fields": {"body": text}, "responses": responses, "status": "completed"}
    return {"a.json": lines([record])}


def argilla_flat(text, spans):
    answers = {"ner.responses": [argilla_spans(spans)], "ner.responses.users": ["u1"]}
    answers |= {"ner.responses.status": ["submitted"], "ner.suggestion": None}
    return {"a.jsonl": lines({"id": "r", "status": "pending", "text": text, **answers})}


def first_argilla(text, spans):
    answer = {"annotation": argilla_spans(spans), "annotation_agent": "u1", "status": "Validated"}
    return {
        "a.jsonl": lines({"text": text, "prediction": None, "prediction_agent": None, **answer})
    }


def docbin(text, spans):
    import spacy

    doc = spacy.blank("en")(text)
    doc.ents = [doc.char_span(*span) for span in spans]
    return spacy.tokens.DocBin(docs=[doc]).to_bytes()


def gliner(sentences):
    rows = [
        {"tokenized_text": each.tokens, "ner": [[a, b - 1, type_] for a, b, type_ in each.spans]}
        for each in sentences
    ]
    return {"a.json": lines(rows)}


def spert(sentences):
    rows = [
        {"tokens": each.tokens, "entities": argilla_spans(each.spans), "relations": []}
        for each in sentences
    ]
    return {"a.json": lines(rows)}


def pairs(sentence):
    tags = ["O"] * len(sentence.tokens)
    for start, end, type_ in sentence.spans:
        tags[start:end] = [f"{'I' if at > start else 'B'}-{type_}" for at in range(start, end)]
    return list(zip(sentence.tokens, tags, strict=True))


def in_blocks(line, above=lambda number: ""):
    """A writer of a line for each token, and an empty line after each sentence."""
    return lambda sentences: {
        "a.txt": "".join(
            above(number)
            + "".join(line(n, *pair) for n, pair in enumerate(pairs(sentence), 1))
            + "\n"
            for number, sentence in enumerate(sentences)
        )
    }


def in_rows(header, row, between=(), **options):
    """A writer of a table, from each token's sentence, place, text and tag."""

    def write(sentences):
        rows = list(header)
        for number, sentence in enumerate(sentences, 1):
            rows += [row(number, n, *pair) for n, pair in enumerate(pairs(sentence), 1)]
            rows += between
        return {"a.csv": as_csv(rows, **options)}

    return write


def huggingface(sentences):
    rows = [
        {"tokens": sentence.tokens, "ner_tags": [tag for _, tag in pairs(sentence)]}
        for sentence in sentences
    ]
    return {"a.jsonl": lines(*rows)}


def huggingface_csv(sentences):
    rows = [
        [repr(list(sentence.tokens)), repr([tag for _, tag in pairs(sentence)])]
        for sentence in sentences
    ]
    return {"a.csv": as_csv([["tokens", "tags"], *rows])}


# By the key in READERS. The first of each is the one for the contract test.
OF_SPANS = {
    "brat": [brat],
    "webanno": [webanno],
    "pubtator": [pubtator],
    "documents": [exported],
    "label-studio": [label_studio, old_label_studio, label_studio_min, label_studio_csv],
    "prodigy": [prodigy],
    "doccano": [doccano, doccano_with_data, doccano_with_relations],
    "spans": [quoting_spans],
    "bioc": [bioc_xml, bioc_in_bytes, bioc_json],
    "i2b2": [i2b2],
    "ehost": [ehost],
    "uima": [uima_xmi, uima_json],
    "ner-annotator": [ner_annotator],
    "argilla": [argilla, argilla_flat, first_argilla],
}
OF_TOKENS = {
    "conllu": [
        in_blocks(lambda n, word, tag: f"{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\tA=b|name={tag}\n"),
        in_blocks(lambda n, word, tag: f"{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t_\t{tag}\n"),
    ],
    "token-spans": [gliner, spert],
    "huggingface": [huggingface, huggingface_csv],
    "token-table": [
        in_rows([["token", "label"]], lambda s, n, *pair: pair, [[]]),
        in_rows([], lambda s, n, *pair: pair, [[]], delimiter=";"),
        in_rows([["ord", "etikett"]], lambda s, n, *pair: pair, [["", ""]], quoting=csv.QUOTE_ALL),
        in_rows([["sentence_id", "words", "labels"]], lambda s, n, *pair: [s, *pair]),
        in_rows([["id", "n", "text", "gold"]], lambda s, n, *pair: [s, n, *pair]),
        in_rows([], lambda s, n, *pair: [n, *pair]),
        in_rows(
            [["Sentence #", "Word", "POS", "Tag"]],
            lambda s, n, word, tag: [f"Sentence: {s}" * (n == 1), word, "NN", tag],
        ),
        in_rows(
            [["Ward notes", ""], [], ["Tag", "Word"]],
            lambda s, n, word, tag: [tag, word],
            [["", ""]],
            delimiter="\t",
        ),
    ],
    "columns": [
        in_blocks(lambda n, word, tag: f"{word}\t{tag}\n"),
        in_blocks(lambda n, word, tag: f"{tag}\t{word}\n"),
        in_blocks(lambda n, word, tag: f"{word} _ _ {tag}\n", lambda s: f"# id {s}\tdomain=en\n"),
        in_blocks(lambda n, word, tag: f"{word} {tag}\n", lambda s: f"# sentence {s}\n"),
        in_blocks(lambda n, word, tag: f"{n}\t{word}\t{tag}\tO\n", lambda s: f"#\tpage\t[{s}]\n"),
        in_blocks(lambda n, word, tag: f"{word} NN B-NP {tag}\n"),
    ],
}
