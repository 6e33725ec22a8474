"""A UIMA CAS's feature structures, in one shape whether it was saved as XMI or as JSON."""

from dataclasses import dataclass, field
from typing import Any

from pal.formats.readers import json_files, unread, xml_files
from pal.formats.readers.input_file import InputFile
from pal.formats.readers.rows import as_name
from pal.formats.standoff.tasks import checked_text
from pal.formats.xml_parsing import local

_XMI_ID = "{http://www.omg.org/XMI}id"


@dataclass(slots=True)
class Structure:
    type: str
    values: dict[str, str]  # a reference is ids, with spaces between them
    references: list[str] = field(default_factory=list)  # the features known to be such
    lists: list[str] = field(default_factory=list)  # the features with strings, joined by commas


@dataclass
class Cas:
    structures: dict[str, Structure]  # by id
    members: dict[str, set[str]]  # of each view, by the id of its text


def from_xmi(file: InputFile) -> Cas:
    cas = Cas({}, {})
    for element in xml_files.root_of(file):
        values = dict(element.attrib)
        id_ = values.pop(_XMI_ID, "")
        for child in element:  # a feature with several strings
            name = local(child.tag)
            values[name] = ", ".join(filter(None, [values.get(name), child.text]))
        package = element.tag.partition(":///")[2].partition(".ecore}")[0].replace("/", ".")
        if (type_ := f"{package}.{local(element.tag)}") == "uima.cas.View":
            cas.members[values.get("sofa", "")] = set(values.get("members", "").split())
        else:
            cas.structures[id_] = Structure(type_, values, lists=[local(c.tag) for c in element])
    return cas


def from_json(file: InputFile) -> Cas:
    (content,) = json_files.objects(file)
    unread.name_keys(file, content, [key for key in content if key.startswith("%")])
    listed = content.get("%FEATURE_STRUCTURES") or []
    given = listed if isinstance(listed, dict) else {str(item["%ID"]): item for item in listed}
    members = {
        str(view["%SOFA"]): set(map(str, view["%MEMBERS"]))
        for view in (content.get("%VIEWS") or {}).values()
        if view.get("%MEMBERS")
    }
    structures = {id_: _structure(file, item, given) for id_, item in given.items()}
    return Cas(structures, members)


def _structure(file: InputFile, item: dict[str, Any], given: dict[str, Any]) -> Structure:
    structure = Structure(item["%TYPE"], {})
    for key, value in item.items():
        if key.startswith("%") or value is None:
            continue
        name, array = key.lstrip("@#"), given.get(str(value), {}) if key[0] == "@" else {}
        if key[0] != "@":
            text = value if isinstance(value, str) else as_name(value)
            structure.values[name] = checked_text(text, str(file.path))
        elif array.get("%TYPE") == "uima.cas.StringArray":
            structure.values[name] = ", ".join(filter(None, array.get("%ELEMENTS", ())))
            structure.lists.append(name)
        else:
            is_array = array.get("%TYPE", "").endswith(("Array", "[]"))
            ids = array.get("%ELEMENTS", ()) if is_array else [value]
            structure.values[name] = " ".join(map(str, ids))
            structure.references.append(name)
    return structure
