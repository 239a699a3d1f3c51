"""Patterns that match the files a draft means and no others, without naming the release's folder."""

import glob
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from pipeline.draft.anchors import common_folder
from pipeline.storage.patterns import Pattern
from pipeline.support.filenames import suffix_of

_MAX_KINDS = 40


def kind_of(path: str) -> str:
    """The file's name as a pattern, with a star for each number."""
    return re.sub(r"\d+", "*", glob.escape(posixpath.basename(path)))


def kinds_of(paths: list[str]) -> dict[str, list[str]]:
    """Files by the shape of their names, such as `*_*.trans.tsv`; or by their suffix, if the names have no system."""
    kinds: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        kinds[kind_of(path)].append(path)
        if len(kinds) > _MAX_KINDS:
            return {f"*{suffix_of(path)}": paths}
    return kinds


def matching(pattern: str, paths: Iterable[str]) -> set[str]:
    compiled = Pattern(pattern, strict=False)
    found = set()
    for path in paths:
        folder, slash, name = path.rpartition("/")
        if compiled.names(folder + slash, [name]):
            found.add(path)
    return found


def narrowest_pattern(name: str, wanted: Collection[str], candidates: list[str]) -> str:
    """Of the patterns for files called `name` that match all of `wanted`, the one that matches the fewest others."""
    folder = common_folder(wanted)
    depth = min(path.count("/") for path in wanted) - common_folder(candidates).count("/")
    choices = [f"**/{name}"]
    if name.startswith("*."):
        choices.append(f"**/*[0-9]{name[1:]}")
    if depth:
        choices.append("*/" * depth + name)
    # A folder that holds every candidate may be the release's.
    if folder != common_folder(candidates):
        choices.append(f"{glob.escape(folder.split('/')[-2])}/**/{name}")
    best, fewest = choices[0], len(candidates) + 1
    for pattern in choices:
        found = matching(pattern, candidates)
        if len(found) < fewest and found.issuperset(wanted):
            best, fewest = pattern, len(found)
        if fewest == len(wanted):
            break
    return best


def patterns_for(wanted: list[str], candidates: list[str]) -> list[str] | None:
    """Patterns that match just these of the candidates: by their names' shapes, or else each by its own path."""
    wrapper = common_folder(candidates)
    by_kind = [narrowest_pattern(kind, paths, candidates) for kind, paths in kinds_of(wanted).items()]
    choices = [by_kind]
    if len(wanted) <= _MAX_KINDS:
        choices.append([glob.escape(path.removeprefix(wrapper)) for path in wanted])
    for patterns in choices:
        if {path for pattern in patterns for path in matching(pattern, candidates)} == set(wanted):
            return patterns
    return None
