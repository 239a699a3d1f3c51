import pipeline
from tests.support import write

LINES = ["The tide is out.", "Who rang the bell?", "Once more, then.", "Bring two chairs."]


def said(name):
    """A sentence that only this clip has."""
    return f"This is what was said in {name}, at some length."


def init(project, files):
    """Drafts and saves the schema. Returns what `init` printed."""
    write(project.root, files)
    return project.run("init", project.root, "--write").stdout


def published(project, *names):
    """Ingests, and returns these columns of each row, sorted, with the root cut from paths."""
    project.ingest()
    frame = pipeline.read("set", project.out)
    frame = frame[list(names)].astype(object)
    rows = frame.where(frame.notna(), None).values.tolist()
    cut = [[cell.removeprefix(f"{project.root}/") if isinstance(cell, str) else cell for cell in row] for row in rows]
    return sorted(map(tuple, cut), key=str)


def in_order(rows):
    return sorted(rows, key=str)
