"""Lays an inner archive's content over its dataset, as links, so that the source is never written to."""

import filecmp
import re
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.support.errors import CatalogError
from pipeline.support.filenames import is_litter
from pipeline.support.text import quoted

# Each part of a release tends to bring its own, and no row comes from them.
_PAPERWORK = re.compile(r"(readme|licen[cs]e|copying|notice|citation)(\.\w+)?", re.IGNORECASE)


@dataclass
class Overlay:
    links: dict[str, Path] = field(default_factory=dict)
    """What each path of the view shows."""
    covered: dict[str, Path] = field(default_factory=dict)
    """What the dataset had at the paths where the view shows the archive's file."""

    def first_conflict(self) -> str | None:
        """A path at which the archive hides something other than a copy of its own file."""
        for name, hidden in self.covered.items():
            if not same_content(hidden, self.links[name]):
                return name
        return None


def lay_over(dataset: Path, folders: list[str], content: Path) -> Overlay:
    """Shows `content`'s entries beside what is in the dataset's folder that `folders` lead to."""
    overlay = Overlay()

    def merge(lower: Path, upper: Path, descent: list[str], prefix: str) -> None:
        for entry in lower.iterdir():
            overlay.links[prefix + entry.name] = entry
        additions = {descent[0]: upper} if descent else {entry.name: entry for entry in upper.iterdir()}
        for name, addition in additions.items():
            present = overlay.links.pop(prefix + name, None)
            if present and present.is_dir() and addition.is_dir():
                merge(present, addition, descent[1:], f"{prefix}{name}/")
                continue
            overlay.links[prefix + name] = addition
            if present and present.exists() and may_hold_data(prefix + name):
                overlay.covered[prefix + name] = present

    merge(dataset, content, folders, "")
    return overlay


def hidden_file_error(dataset: object, inner_archive: str, path: str) -> CatalogError:
    fault = f"{quoted(inner_archive)} holds {quoted(path)}, and so does the dataset or an earlier inner archive, "
    remedy = "Remove the one that is not meant, or put each inner archive in a folder of its own."
    return CatalogError(dataset, fault + "with other content", remedy)


def same_content(first: Path, second: Path) -> bool:
    filecmp.clear_cache()  # It goes by size and modification time, which an edit can keep.
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)


def may_hold_data(path: str) -> bool:
    parts = path.split("/")
    return not any(map(is_litter, parts)) and not _PAPERWORK.fullmatch(parts[-1])
