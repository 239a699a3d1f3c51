import io
import random
import wave
from pathlib import Path

import av
import pandas as pd

from tests.support import columns, speech, tone


def encoded(form, codec, seconds=2.0, **options):
    with (
        av.open(io.BytesIO(tone(seconds, 48000))) as source,
        av.open(content := io.BytesIO(), "w", form, options) as target,
    ):
        stream = target.add_stream(codec, 48000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    return content.getvalue()


def add_clips(project, clips):
    index = "file,text\n" + "".join(f"{name},Some words of {name}\n" for name in clips)
    project.add({"m.csv": index} | clips, columns=speech()).ingest()


def clips_of(project, name="set"):
    table = pd.read_parquet(project.out / name / "_audit/clips.parquet")
    return table.set_index(table["path"].map(lambda path: Path(path).name))


def found(project, *options):
    return {check: it["count"] for check, it in project.json("audit", *options)[0]["findings"].items() if it["count"]}


def noise(seed, seconds=1.0, rate=16000):
    """A WAV that is like no other seed's."""
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(random.Random(seed).randbytes(2 * round(seconds * rate)))
    return content.getvalue()


def add_splits(project, clips, extra=(), **splits):
    """Each split is a list of rows: the file, the text, then the `extra` columns."""
    header = ("file", "text", *extra)
    files = {f"{name}.tsv": "\n".join(map("\t".join, [header, *rows])) for name, rows in splits.items()}
    project.add(files | clips, root_strategy="multi_split", splits=list(splits), columns=speech() | columns(*extra))
    project.ingest()


def findings_of(project, check):
    table = pd.read_parquet(project.out / "set/_audit/findings.parquet")
    return table[table["check"] == check]
