"""Writes small files of timed annotation and documents, for the benchmarks and the tests."""

import io
import zipfile
from xml.sax.saxutils import escape

_OFFICE = "http://schemas.openxmlformats.org"
_NAMESPACES = f'xmlns:w="{_OFFICE}/wordprocessingml/2006/main" xmlns:mc="{_OFFICE}/markup-compatibility/2006"'


def textgrid(tiers, is_short=False):
    """`tiers` gives each name its intervals, as (start, end, label)."""
    end = max(interval[1] for intervals in tiers.values() for interval in intervals)
    fields = [("xmin = ", 0), ("xmax = ", end), ("tiers? ", "<exists>"), ("size = ", len(tiers)), ("item []:", "")]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        fields += [(f"    item [{number}]:", ""), ("        class = ", '"IntervalTier"')]
        fields += [("        name = ", f'"{name}"'), ("        xmin = ", 0), ("        xmax = ", end)]
        fields.append(("        intervals: size = ", len(intervals)))
        for at, (start, stop, label) in enumerate(intervals, 1):
            fields += [(f"        intervals [{at}]:", ""), ("            xmin = ", start)]
            fields += [("            xmax = ", stop), ("            text = ", '"' + label.replace('"', '""') + '"')]
    lines = [f"{name}{value}" for name, value in fields]
    if is_short:
        lines = [str(value) for _, value in fields if value != ""]
    return "\n".join(['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *lines, ""])


def eaf(tiers, media=""):
    """`tiers` gives each tier's attributes its annotations: (start_ms, end_ms, text), or (parent's number, text)."""
    slots, body, number = [], [], 0
    for attributes, annotations in tiers.items():
        body.append(f'<TIER LINGUISTIC_TYPE_REF="default-lt" {attributes}>')
        for *where, text in annotations:
            number += 1
            tag, link = "REF_ANNOTATION", f'ANNOTATION_REF="a{where[0]}"'
            if len(where) == 2:
                tag, link = "ALIGNABLE_ANNOTATION", f'TIME_SLOT_REF1="s{number}" TIME_SLOT_REF2="e{number}"'
                for side, time in zip("se", where, strict=True):
                    value = "" if time is None else f' TIME_VALUE="{time}"'
                    slots.append(f'<TIME_SLOT TIME_SLOT_ID="{side}{number}"{value}/>')
            value = f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>"
            body.append(f'<ANNOTATION><{tag} ANNOTATION_ID="a{number}" {link}>{value}</{tag}></ANNOTATION>')
        body.append("</TIER>")
    schema = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="EAFv2.8.xsd"'
    head = f'<ANNOTATION_DOCUMENT VERSION="2.8" {schema}><HEADER TIME_UNITS="milliseconds">{media}</HEADER>'
    return "\n".join([head, f"<TIME_ORDER>{''.join(slots)}</TIME_ORDER>", *body, "</ANNOTATION_DOCUMENT>"])


def subtitles(cues, suffix):
    """`cues` are (start, end, text)."""

    def clock(seconds):
        text = f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{seconds % 60:06.3f}"
        return text.replace(".", ",") if suffix == "srt" else text

    blocks = [f"{at}\n{clock(start)} --> {clock(end)}\n{text}\n" for at, (start, end, text) in enumerate(cues, 1)]
    return "\n".join(blocks if suffix == "srt" else ["WEBVTT\n", *blocks])


def paragraph(text):
    return f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>"


def docx(body, **parts):
    """`body` and the further parts, such as `footnotes`, are Word's XML."""

    def links(targets):
        kinds = f"{_OFFICE}/officeDocument/2006/relationships"
        items = [f'<Relationship Id="{kind}" Type="{kinds}/{kind}" Target="{it}"/>' for kind, it in targets.items()]
        return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(items)}</Relationships>'

    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    types = (
        f'<Types xmlns="{_OFFICE}/package/2006/content-types"><Default Extension="xml" ContentType="{main}"/></Types>'
    )
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("[Content_Types].xml", types)
        package.writestr("_rels/.rels", links({"officeDocument": "word/document.xml"}))
        package.writestr("word/_rels/document.xml.rels", links({name: f"{name}.xml" for name in parts}))
        package.writestr("word/document.xml", f"<w:document {_NAMESPACES}><w:body>{body}</w:body></w:document>")
        for name, xml in parts.items():
            package.writestr(f"word/{name}.xml", f"<w:{name} {_NAMESPACES}>{xml}</w:{name}>")
    return content.getvalue()


def pdf(pages):
    """Each page is a list of lines, or None for a drawing with no text."""
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for lines in pages:
        drawn = "9 9 99 99 re f"
        if lines is not None:
            drawn = "BT /F 10 Tf 14 TL 40 800 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        page = f"/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects) + 2} 0 R"
        objects += [f"<</Type/Page/Parent 2 0 R{page}>>", f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream"]
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{text}{table}trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n".encode()
