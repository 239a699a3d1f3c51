"""The format `eaf`: ELAN's XML. An annotation has two time slots, or refers to an annotation on its parent tier.

It is not read with pympi-ling, which gives each word of a subdivided sentence the whole sentence's times, leaves the
recording's time origin out of them, and gives no line numbers.
"""

from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import unquote

from lxml.etree import _Element as Element

from pipeline.readers.record_source import Heading, Item, Record, Unreadable, UnreadableFileError
from pipeline.readers.recordings import Media
from pipeline.readers.timed import TimedSource
from pipeline.readers.whole_files import parse_xml, read_bytes
from pipeline.support.text import quoted

_ALIGNED, _REFERRING = "ALIGNABLE_ANNOTATION", "REF_ANNOTATION"
_MAX_TIER_DEPTH = 100


class Eaf(TimedSource):
    names = (*TimedSource.names, "tier_type", "parent_tier")

    def records(self, file: BinaryIO) -> Iterator[Item]:
        root = parse_xml(read_bytes(file))
        if root.tag != "ANNOTATION_DOCUMENT":
            raise UnreadableFileError(f"expected an ELAN document, found the element {quoted(root.tag)}", 1)
        yield Heading(_media(root))
        tiers = root.findall("TIER")
        by_name = {tier.get("TIER_ID", ""): tier for tier in tiers}
        self.check_tiers(list(by_name))
        timeline = _Timeline(root)
        for tier in tiers:
            if self.is_chosen(tier.get("TIER_ID", "")):
                yield from _annotations(tier, _participant(tier, by_name), timeline)


def _media(root: Element) -> list[Media]:
    for header in root.iterfind("HEADER"):
        if (unit := header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
            raise UnreadableFileError(f"expected times in milliseconds, found {quoted(unit)}", header.sourceline)
    media = []
    for link in root.iterfind("HEADER/MEDIA_DESCRIPTOR"):
        try:
            origin_ms = int(link.get("TIME_ORIGIN") or 0)
        except ValueError:
            raise UnreadableFileError("expected a whole number as TIME_ORIGIN", link.sourceline) from None
        for url in filter(None, [link.get("RELATIVE_MEDIA_URL"), link.get("MEDIA_URL")]):
            path = url.removeprefix("file:").replace("\\", "/")
            # ELAN escapes a name or not, according to its version.
            media += [Media(spelling, origin_ms) for spelling in dict.fromkeys([path, unquote(path)])]
    return media


def _participant(tier: Element, tiers: dict[str, Element]) -> str | None:
    """The tier's own, or else that of the nearest tier above it."""
    for _ in range(_MAX_TIER_DEPTH):
        if participant := tier.get("PARTICIPANT", "").strip():
            return participant
        if (parent := tier.get("PARENT_REF")) is None or parent not in tiers:
            break
        tier = tiers[parent]
    return None


def _annotations(tier: Element, speaker: str | None, timeline: "_Timeline") -> Iterator[Item]:
    name, kind, parent = tier.get("TIER_ID", ""), tier.get("LINGUISTIC_TYPE_REF"), tier.get("PARENT_REF")
    for value in tier.iter("ANNOTATION_VALUE"):
        text = "".join(value.itertext()) if len(value) else value.text
        if not text or text.isspace():
            continue
        annotation = value.getparent()
        assert annotation is not None
        try:
            start_ms, end_ms = timeline.span(annotation)
        except _NoTimeError as error:
            yield Unreadable(f"tier {quoted(name)}: {error}", annotation.sourceline, text)
        else:
            cells = text, str(start_ms / 1000), str(end_ms / 1000), name, speaker, kind, parent
            yield Record(cells, annotation.sourceline)


class _NoTimeError(Exception):
    """Says why an annotation has no stretch of the recording."""


class _Timeline:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
        self._by_id: dict[str | None, Element | None] = {}
        """None for an id that is used twice. Filled when the first annotation refers to another."""
        self._parts: set[Element] = set()
        """The annotations that share their parent with another of their tier."""

    def span(self, annotation: Element) -> tuple[int, int]:
        if (first_slot := annotation.get("TIME_SLOT_REF1")) is None:
            annotation = self._aligned_parent(annotation)
            first_slot = annotation.get("TIME_SLOT_REF1")
        try:
            start = int(self._slots[first_slot] or "")
            end = int(self._slots[annotation.get("TIME_SLOT_REF2")] or "")
        except (KeyError, ValueError):
            raise _NoTimeError("its start or its end is not aligned to a time") from None
        if end < start:
            raise _NoTimeError("the annotation ends before it starts")
        return start, end

    def _aligned_parent(self, annotation: Element) -> Element:
        if not self._by_id:
            self._index()
        for _ in range(_MAX_TIER_DEPTH):
            if annotation in self._parts:
                raise _NoTimeError("it is a part of its parent with no time of its own; choose other `tiers`")
            if (parent := self._by_id.get(annotation.get("ANNOTATION_REF"))) is None:
                break
            if parent.tag == _ALIGNED:
                return parent
            annotation = parent
        raise _NoTimeError("it refers to no one annotation that has a time")

    def _index(self) -> None:
        for annotation in self._root.iter(_ALIGNED, _REFERRING):
            key = annotation.get("ANNOTATION_ID")
            self._by_id[key] = None if key in self._by_id else annotation
        for tier in self._root.iterfind("TIER"):
            parents = {annotation: annotation.get("ANNOTATION_REF") for annotation in tier.iter(_REFERRING)}
            children = Counter(parents.values())
            self._parts.update(annotation for annotation, parent in parents.items() if children[parent] > 1)
