"""Says where files that did not resolve do exist, which is most of the way to mending the schema."""

from collections.abc import Sequence

from pipeline.storage.tree import Tree
from pipeline.support.filenames import fold, stem_of
from pipeline.support.text import listed


def describe_namesakes(tree: Tree, values: Sequence[str]) -> str:
    names = [fold(value.replace("\\", "/").rpartition("/")[2]) for value in values]
    stems = {*names, *map(stem_of, names)}
    found = []
    for path, folder in tree.fork().walk():
        found += [path + name for name in folder.files if fold(stem_of(name)) in stems]
        if len(found) > 5:
            break
    if not found:
        return "No file of that name is in the dataset."
    return f"Files of that name exist: {listed(sorted(found)[:5])}."
