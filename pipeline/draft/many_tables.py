"""Finds the audio of many index files, each of whose rows start from its own file's folder."""

import posixpath

from pipeline.draft.anchors import common_folder
from pipeline.draft.naming import AudioFinder, Naming, find_audio
from pipeline.draft.survey import Columns, Survey, Table, pooled
from pipeline.storage.tree import folders_above
from pipeline.support.filenames import stem_of


def find_audio_of_many(survey: Survey, tables: list[Table]) -> tuple[Columns, Naming | None]:
    """The tables' sampled rows, and the naming that serves most of them."""
    columns, files = pooled(tables)
    finder = AudioFinder(survey, _with_path_columns(columns, files), "", files)
    fullest = max(tables, key=lambda table: min(table.rows, survey.clips_under(common_folder([table.path]))))
    home = common_folder([fullest.path])
    neighbours = [table for table in tables if common_folder([table.path]) == home]
    _, local = find_audio(survey, _with_path_columns(*pooled(neighbours)), [home])
    namings = []
    if local:
        # Several folders are a list of what one file's rows happen to use.
        if len(local.bases) <= 1:
            namings.append(local)
        namings.append(Naming({"path_match_strategy": "exact"} | local.column, []))
    if not any(finder.try_out(naming).share == 1 for naming in namings):
        _, shared = find_audio(survey, finder.columns, folders_above(common_folder(files)))
        if shared and not _names_a_home(shared, files):
            namings.append(finder.try_out(shared))
    return columns, max(namings, key=lambda naming: naming.share, default=None)


def _with_path_columns(columns: Columns, files: list[str]) -> Columns:
    stems: list[str | None] = [stem_of(posixpath.basename(path)) for path in files]
    parents: list[str | None] = [posixpath.basename(posixpath.dirname(path)) for path in files]
    return {"stem": stems, "parent": parents} | columns


def _names_a_home(naming: Naming, files: list[str]) -> bool:
    """Whether it would send the rows of every file to the folder of one, whose clips may have the same names."""
    wrapper = common_folder(files)
    homes = {part for path in files for part in path.removeprefix(wrapper).split("/")[:-1]}
    return any(not homes.isdisjoint(base.split("/")) for base in naming.bases)
