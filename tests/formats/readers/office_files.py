"""Word, PDF and Excel files, made from what a test wants in them."""

import zipfile
from io import BytesIO
from xml.sax.saxutils import escape

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_ROOTS = {"header": "hdr", "footer": "ftr"}


def zipped(members):
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def paragraph(text):
    return f"<w:p>{run(text)}</w:p>"


def _links(targets):
    links = "".join(
        f'<Relationship Id="{k}" Type="{_LINKS}/{k}" Target="{t}"/>' for k, t in targets.items()
    )
    return f"<Relationships>{links}</Relationships>"


def word_file(body, namespace=W, main="document", prolog="", before="", **parts):
    """Each further part is named by its kind, such as header or footnotes."""

    def part(root, content):
        return f'{prolog}<w:{root} xmlns:w="{namespace}" xmlns:x="urn:x">{content}</w:{root}>'

    return zipped(
        {
            "_rels/.rels": _links({"officeDocument": f"/word/{main}.xml"}),
            f"word/{main}.xml": part("document", f"{before}<w:body>{body}</w:body>"),
            f"word/_rels/{main}.xml.rels": _links({kind: f"{kind}.xml" for kind in parts}),
            **{f"word/{k}.xml": part(_ROOTS.get(k, k), content) for k, content in parts.items()},
        }
    )


def docx(text):
    return word_file(paragraph(text))


PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "  # fills a page


def drawn(*lines, mode=0):
    shown = " ".join(f"<{line.encode('cp1252').hex()}> '" for line in lines)
    return f"BT /F 10 Tf {mode} Tr 12 TL 40 780 Td {shown} ET "


# The letters that the font /R says it draws, from its code 0xC0 on
LETTERS = [*map(chr, range(0x5D0, 0x5EB)), *"ابتدسلمنهويف", "لا", "في", "\ufefb", "\uf06d"]
LETTERS += ["\u05b8", "fi", "\U0001d465" * 2, "\0", "\ufdf2", *"\u0651\u064e\u0650◦‑\u0301\ue103"]
_TABLE = " ".join(f"<{0xC0 + n:x}> <{s.encode('utf-16-be').hex()}>" for n, s in enumerate(LETTERS))
_TABLE = f"begincmap {len(LETTERS)} beginbfchar {_TABLE} endbfchar endcmap"


def placed(x, y, glyphs, size=10, mode=0):
    """Glyphs as they stand, from left to right."""
    codes = bytes(0xC0 + LETTERS.index(each) if each in LETTERS else ord(each) for each in glyphs)
    return f"BT /R {size} Tf {mode} Tr {x} {y} Td <{codes.hex()}> Tj ET "


def pdf_file(*pages, page_entries="", trailer=""):
    """Each page is what is drawn on it."""
    kids = " ".join(f"{6 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 600 800] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding "
        "/ToUnicode 5 0 R >>",
        f"<< /Length {len(_TABLE)} >>\nstream\n{_TABLE}\nendstream",
    ]
    for page in pages:
        objects += [
            "<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R /R 4 0 R >> >> "
            f"/Contents {len(objects) + 2} 0 R {page_entries} >>",
            f"<< /Length {len(page)} >>\nstream\n{page}\nendstream",
        ]
    text, places, size = "%PDF-1.4\n", "", len(objects) + 1
    for number, content in enumerate(objects, 1):
        places += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    return (
        f"{text}xref\n0 {size}\n0000000000 65535 f \n{places}"
        f"trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{len(text)}\n%%EOF\n"
    ).encode()


def with_objects(content, objects):
    """A PDF with further objects, by their numbers. A reader finds them without the table."""
    added = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in objects.items())
    return content.replace("\nxref", f"\n{added}xref")


def pdf(text):
    return pdf_file(drawn(text))


def xlsx(*rows, change=None, **sheets):
    """The rows of a first sheet, and any more sheets by name. `change` is given the workbook."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in (({"First": rows} if rows else {}) | sheets).items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    if change:
        change(book)
    book.save(content := BytesIO())
    return content.getvalue()
