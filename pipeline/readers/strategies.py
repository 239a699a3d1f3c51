"""For each `root_strategy`, which sources there are and where their paths are anchored."""

import posixpath
from collections.abc import Callable, Sequence

from pipeline.readers.base import MissingSplit, Source
from pipeline.readers.globbed import Files
from pipeline.readers.index_files import IndexFiles
from pipeline.readers.joined_file import JoinedFiles
from pipeline.readers.joins import Joined
from pipeline.readers.json_sidecars import JsonSidecars
from pipeline.readers.kaldi_folder import KaldiFolders, data_folders
from pipeline.readers.kaldi_utterances import RECORDINGS
from pipeline.readers.registry import reader_for
from pipeline.readers.sidecars import TextSidecars
from pipeline.schema import Schema
from pipeline.schema.strategies import MATCHED_FILES
from pipeline.storage.patterns import Pattern, locate, shallowest
from pipeline.storage.tree import Tree, folders_above
from pipeline.support.errors import CatalogError
from pipeline.support.filenames import fold, stem_of
from pipeline.support.text import listed, quoted


def find_sources(schema: Schema, tree: Tree) -> list[Source]:
    """In source order."""
    sources = _STRATEGIES[schema.root_strategy](schema, tree)
    if all(isinstance(source, MissingSplit) for source in sources):
        remedy = "Mend the schema, or the dataset's root."
        if schema.strict:
            remedy += " With `strict`, nothing is searched for."
        held = sorted([*tree.folder("").files, *(f"{name}/" for name in tree.folder("").folders)])
        expected = " or ".join(quoted(source.origin) for source in sources[:6])
        raise CatalogError(tree.root.address, f"expected {expected}, found only {listed(held, 10)}", remedy)
    if not schema.join:
        return sources
    files = JoinedFiles(schema)
    return [source if isinstance(source, MissingSplit) else Joined(source, files) for source in sources]


def _index(schema: Schema, tree: Tree) -> list[Source]:
    """root/**/<index_file>"""
    return [IndexFiles(schema, tree, "") if schema.index_files else _indexed(schema, tree, "", None)]


def _multi_sections(schema: Schema, tree: Tree) -> list[Source]:
    """root/<section_root>/<section>/<index_file>"""
    return [_indexed(schema, tree, f"{schema.section_root}/{name}/", name) for name in schema.declared_partitions]


def _indexed(schema: Schema, tree: Tree, folder: str, partition: str | None) -> Source:
    index_file = schema.index_file or ""
    expected = posixpath.normpath(folder + index_file)
    if not (path := locate(tree, expected, schema.strict)):
        return MissingSplit(schema, tree, expected, partition)
    depth = sum(part != "**" for part in index_file.split("/"))
    return table_source(schema, tree, path, partition, ["".join(f"{part}/" for part in path.split("/")[:-depth])])


def _multi_split(schema: Schema, tree: Tree) -> list[Source]:
    """root/**/<split>.tsv"""
    pattern = Pattern(schema.splits_file_pattern, schema.strict)
    splits = schema.declared_partitions
    loose = {} if schema.strict else {fold(split): split for split in splits}

    def candidates(folder: str) -> list[tuple[str, str]]:
        stems = {name: stem_of(name) for name in pattern.names(folder, tree.folder(folder).files)}
        others = {key: split for key, split in loose.items() if split not in stems.values()}
        return [(stem if stem in splits else others.get(fold(stem), ""), folder + name) for name, stem in stems.items()]

    found = shallowest(tree, candidates, splits)
    sources: list[Source] = []
    for split in splits:
        if path := found.get(split):
            # After the root, the file's folder and those above it: an archive may add a folder around the dataset.
            sources.append(table_source(schema, tree, path, split, ["", *folders_above(path)[:-1]]))
        else:
            sources.append(MissingSplit(schema, tree, schema.splits_file_pattern.replace("/*.", f"/{split}."), split))
    return sources


def table_source(schema: Schema, tree: Tree, path: str, partition: str | None, anchors: Sequence[str]) -> Source:
    return reader_for(schema, path)(schema, tree, path, partition, anchors)


def _paired_glob(schema: Schema, tree: Tree) -> list[Source]:
    if schema.strategy is MATCHED_FILES:
        return _glob(schema, tree)
    return [JsonSidecars(schema, tree, "") if schema.format == "json" else TextSidecars(schema, tree, "")]


def _glob(schema: Schema, tree: Tree) -> list[Source]:
    """root/<split>/**/<file_pattern>, or without the split's folder"""
    reader = IndexFiles if schema.strategy is MATCHED_FILES else Files
    sources: list[Source] = []
    for split in schema.declared_partitions:
        folder = locate(tree, posixpath.normpath(split), schema.strict, is_folder=True)
        sources.append(
            reader(schema, tree, f"{folder}/", split) if folder else MissingSplit(schema, tree, split, split)
        )
    return sources or [reader(schema, tree, "")]


def _kaldi(schema: Schema, tree: Tree) -> list[Source]:
    """root/**/<split>/wav.scp, or without `splits` all the shallowest data folders"""
    if not schema.splits:
        folders = data_folders(tree)
        return [KaldiFolders(schema, tree, folders) if folders else MissingSplit(schema, tree, RECORDINGS)]
    sources: list[Source] = []
    for split in schema.splits:
        folder = posixpath.normpath(split)
        expected = f"{folder}/{RECORDINGS}"
        if path := locate(tree, expected, schema.strict) or locate(tree, f"{folder}/text", schema.strict):
            sources.append(KaldiFolders(schema, tree, folders_above(path)[:1], split))
        else:
            sources.append(MissingSplit(schema, tree, expected, split))
    return sources


_STRATEGIES: dict[str, Callable[[Schema, Tree], list[Source]]] = {
    "index": _index,
    "multi_split": _multi_split,
    "multi_sections": _multi_sections,
    "paired_glob": _paired_glob,
    "glob": _glob,
    "kaldi": _kaldi,
}
