"""Label Studio's labelling configuration, and the names that tie results to it."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pal.annotation.layers import ATTRIBUTE, CODES, NESTED, RELATION, Usage
from pal.annotation.schema import Schema
from pal.formats.standoff.stamps import stamped

LABELS, TEXT, CODE, CANDIDATES = "label", "text", "pal_code", "pal_candidates"
# Each layer has a hidden control, which is ticked by default and by predictions. Label Studio
# drops a result that it has no control for, so an answer has one for each layer that was on show.
SHOWS = "pal_shows_"
TRUE = "true"  # the one choice of a flag
_ATTRIBUTE = "pal_attribute_"


def _escaped(name: str) -> str:
    """Return a name with none of the signs that Label Studio gives a meaning."""
    return re.sub(r"\W", lambda sign: f"-{ord(sign[0]):x}-", name)


def control_of(attribute: str) -> str:
    return _ATTRIBUTE + _escaped(attribute)


def witnesses(usage: Usage, schema: Schema) -> dict[str, str]:
    """Return the layers that the configuration shows, by the names of their hidden controls."""
    layers = [
        *[NESTED] * (NESTED in usage.layers),
        *(ATTRIBUTE + name for name in sorted(usage.attributes)),
        *[CODES] * bool(schema.coded_types),
        *(RELATION + type_ for type_ in sorted(usage.roles)),
    ]
    return {SHOWS + _escaped(layer): layer for layer in layers}


def attribute_of(control: str) -> str | None:
    if not control.startswith(_ATTRIBUTE):
        return None
    name = control.removeprefix(_ATTRIBUTE)
    return re.sub("-([0-9a-f]{1,5})-", lambda sign: chr(int(sign[1], 16)), name)


def configuration(types: Sequence[str], usage: Usage, schema: Schema) -> dict[str, str]:
    view = Element("View")
    labels = SubElement(view, "Labels", name=LABELS, toName=TEXT)
    for type_ in types:
        SubElement(labels, "Label", value=type_)
    SubElement(view, "Text", name=TEXT, value=f"${TEXT}")
    for name, values in sorted(usage.attributes.items()):
        asked = [type_ for a in schema.attributes if a.name == name for type_ in a.types]
        choices = _control(view, name, asked, "Choices", control_of(name), showInline="true")
        for word in sorted({v if isinstance(v, str) else TRUE for v in values}):
            SubElement(choices, "Choice", value=word)
    if coded := schema.coded_types:
        title = "Code: its id, a candidate's number such as #2, or none"
        _control(view, title, coded, "TextArea", CODE, editable="true", maxSubmissions="1")
        _control(view, "Candidates", coded, "TextArea", CANDIDATES, maxSubmissions="0")
    if usage.roles:
        relations = SubElement(view, "Relations")
        for type_ in sorted(usage.roles):
            SubElement(relations, "Relation", value=type_)
    if layers := witnesses(usage, schema):
        hidden = SubElement(view, "View", style="display: none")
        for name, layer in layers.items():
            choices = SubElement(hidden, "Choices", name=name, toName=TEXT)
            SubElement(choices, "Choice", value=layer, selected="true")
    indent(view)
    body = tostring(view, encoding="unicode") + "\n"
    return {"label_studio_config.xml": stamped(body, "<!-- {} -->")}


def _control(
    view: Element, title: str, types: Sequence[str], tag: str, name: str, **options: str
) -> Element:
    """Add a control that shows while a region of one of the types, or of any, is selected."""
    when = {"visibleWhen": "region-selected"}
    if types and not any("," in type_ for type_ in types):
        when |= {"whenTagName": LABELS, "whenLabelValue": ",".join(types)}
    panel = SubElement(view, "View", when)
    SubElement(panel, "Header", value=title, size="5")
    return SubElement(panel, tag, {"name": name, "toName": TEXT, "perRegion": "true"} | options)
