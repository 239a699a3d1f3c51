"""Synthetic corpora in ten layouts, as `<folder>/schema.yaml` and `<folder>/data/`.

The audio files are empty, or else copies of one short MP3.
"""

import csv
import itertools
import json
import os
import random
from pathlib import Path

import yaml

VOCABULARY = (
    "a small boat left harbour before dawn and nobody saw which way mañana llueve über die Brücke "
    "поезд пришёл рано το φως του πρωινού 山の 向こうに ɛkwan no wɔ hɔ सुबह जल्दी قطار الصباح"
)
WORDS = VOCABULARY.split()
_SOUND = Path(__file__).parents[1] / "data/example-glob/ada/en/1.mp3"


class Corpus:
    """Each method lays out one corpus and returns its schema."""

    def __init__(self, root, rows, seed, with_sound):
        self.root, self.rows, self.random = Path(root), rows, random.Random(seed)
        self._sound = _SOUND.read_bytes() if with_sound else None
        self._folders, self._numbers = set(), itertools.count()

    def _put(self, name, text=""):
        content = text.encode()
        if self._sound and name.endswith((".mp3", ".wav", ".webm")):
            content = distinct_copy(self._sound, next(self._numbers))
        path = f"{self.root}/{name}"
        if (folder := os.path.dirname(path)) not in self._folders:
            os.makedirs(folder, exist_ok=True)
            self._folders.add(folder)
        with open(path, "wb", buffering=0) as file:
            file.write(content)

    def _index(self, name, header, rows, separator):
        self._put(name)
        with open(self.root / name, "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=separator, lineterminator="\n")
            writer.writerows([header] if header else [])
            writer.writerows(rows)

    def _text(self):
        return " ".join(self.random.choices(WORDS, k=self.random.randrange(5, 15))).capitalize() + "."

    def _hex(self, size):
        return self.random.randbytes(size).hex()

    def _clips(self, pattern, keys):
        for key in keys:
            self._put(pattern.format(key))
            yield key

    def common_voice(self):
        pick, voices = self.random.choice, [self._hex(64) for _ in range(self.rows // 50 + 1)]
        numbers = self.random.sample(range(20_000_000, 90_000_000), self.rows * 3 // 5)
        rows = [
            [
                *(pick(voices), name, self._hex(32), self._text(), "", pick(range(6)), pick(range(3))),
                *(pick(["", "thirties", "teens"]), pick(["", "male_masculine", "female_feminine"]), "", "", "zz", ""),
            ]
            for name in self._clips("release/zz/clips/{}", (f"common_voice_zz_{number}.mp3" for number in numbers))
        ]
        described = ["sentence_id", "sentence", "sentence_domain", "up_votes", "down_votes", "age", "gender", "accents"]
        header = ["client_id", "path", *described, "variant", "locale", "segment"]
        checked, rest = rows[: len(rows) * 2 // 3], rows[len(rows) * 2 // 3 :]
        eighth = len(checked) // 8
        splits = {"dev": checked[:eighth], "test": checked[eighth : 2 * eighth], "train": checked[2 * eighth :]}
        splits |= {"validated": checked, "invalidated": rest[:eighth], "other": rest[eighth:]}
        for split, part in splits.items():
            self._index(f"release/zz/{split}.tsv", header, part, "\t")
        kinds = dict.fromkeys(["client_id", "sentence_domain", "age", "gender", "accents", "locale"], "category")
        kinds |= {"sentence_id": "string", "up_votes": "int", "down_votes": "int"}
        keys = {"root_strategy": "multi_split", "splits": list(splits), "base_audio_path": "release/zz/clips"}
        return keys | speech("path", "sentence", kinds)

    def index(self):
        splits = self.random.choices(["train", "dev", "test"], [8, 1, 1], k=self.rows)
        rows = (
            [f"v{at % 211}", name, self.random.randrange(800, 50_000), self._text(), splits[at], at % 1500 / 100]
            for at, name in enumerate(self._clips("set/audios/{}", (f"answer-{n}.mp3" for n in range(self.rows))))
        )
        self._index("set/answers.tsv", ["voice", "file", "ms", "text", "split", "pace"], rows, "\t")
        kinds = {"voice": "category", "ms": "int", "split": "category", "pace": "float"}
        return {"index_file": "answers.tsv", "base_audio_path": "audios"} | speech("file", "text", kinds)

    def pipe(self):
        keys = self._clips("wavs/{}.wav", (f"BK{n:07}" for n in range(self.rows)))
        self._index("metadata.csv", None, ([key, self._text()] for key in keys), "|")
        layout = {"index_file": "metadata.csv", "separator": "|", "has_header": False, "base_audio_path": "wavs"}
        return layout | speech(0, 1, file_extension=".wav")

    def template(self):
        rows = [
            [self.random.choice(["farm", "city", "sea"]), f"v{n % 37}", f"u{n}", self._text() + " So, yes."]
            for n in range(self.rows)
        ]
        for theme, voice, key, _ in rows:
            self._put(f"rec/{theme}/{voice}_zz_{key}.wav")
        self._index("rec/list.csv", ["Theme", "Voice", "Key", "Text"], rows, ",")
        layout = {"index_file": "rec/list.csv", "base_audio_path": "rec/${Theme}"}
        return layout | speech("Key", "Text", path_template="${Voice}_zz_${value}.wav")

    def _searched(self, strategy, name):
        keys = [f"x{self._hex(6)}" for _ in range(self.rows)]
        for at, key in enumerate(keys):
            self._put(f"sound/day{at // 200}/{name.format(key)}.mp3")
        self._index("list.tsv", ["key", "text"], ([key, self._text()] for key in keys), "\t")
        layout = {"index_file": "list.tsv", "base_audio_path": "sound"}
        return layout | speech("key", "text", file_extension=".mp3", path_match_strategy=strategy)

    def exact(self):
        return self._searched("exact", "{}")

    def contains(self):
        return self._searched("contains", "mic2_{}_final")

    def file_content(self):
        for n in range(self.rows):
            self._put(f"voice{n % 7}/r{n}.wav")
            self._put(f"voice{n % 7}/r{n}.txt", self._text() + "\n")
        self._index("list.csv", ["sound", "words"], ([f"r{n}"] * 2 for n in range(self.rows)), ",")
        schema = speech("sound", "words", file_extension=".wav")
        schema["columns"]["transcription"] |= {"dtype": "file_content", "file_extension": ".txt"}
        return {"index_file": "list.csv", "base_audio_path": [f"voice{n}" for n in range(7)]} | schema

    def text_sidecars(self):
        for n in range(self.rows):
            stem = f"{self.random.choice(['news', 'talk', 'tales'])}/{n:07}"
            self._put(f"{stem}.webm")
            self._put(f"{stem}.txt", self._text() + "\n")
        return {"root_strategy": "paired_glob", "file_pattern": "**/*.txt", "audio_extension": ".webm"}

    def json_sidecars(self):
        for name in self._clips("talks/{}.wav", (f"talk{n}" for n in range(self.rows // 20 or 1))):
            turns = [
                {
                    "turn": f"{name}-{n}",
                    "speaker": "AB"[n % 2],
                    "start": 3.0 * n,
                    "end": 3.0 * n + 2.5,
                    "text": self._text(),
                }
                for n in range(20)
            ]
            document = {"audio": {"name": f"{name}.wav", "rate": 8000}, "turns": turns}
            self._put(f"talks/{name}.turns.json", json.dumps(document, ensure_ascii=False))
        kinds = {"turn": "string", "speaker": "category", "start": "float", "end": "float", "audio.rate": "int"}
        layout = {
            "root_strategy": "paired_glob",
            "format": "json",
            "file_pattern": "*.turns.json",
            "record_path": "turns",
        }
        return layout | speech("audio.name", "text", kinds, path_match_strategy="exact")

    def glob(self):
        for n in range(self.rows):
            self._put(f"voice{n // 100:05}/{['fi', 'sw'][n // 50 % 2]}/{n}.wav")
        return {"task": "OTH", "root_strategy": "glob", "file_pattern": "**/*.wav"}


LAYOUTS = [name.replace("_", "-") for name in vars(Corpus) if not name.startswith("_")]


def speech(audio, text, kinds=None, **path_keys):
    columns = {"audio_path": {"source_column": audio, "dtype": "file_path", **path_keys}}
    columns["transcription"] = {"source_column": text}
    columns |= {
        name: {"source_column": name, "dtype": dtype, "optional": True} for name, dtype in (kinds or {}).items()
    }
    return {"columns": columns}


def distinct_copy(sound, number):
    """The last bytes differ, so that the audit does not take the clips for copies."""
    return sound[:-8] + number.to_bytes(8, "big")


def make(layout, rows, folder, seed=0, with_sound=False):
    """Returns the schema file and the root. A corpus that is there already is kept."""
    schema, root = Path(folder, "schema.yaml"), Path(folder, "data")
    if not schema.exists():
        keys = getattr(Corpus(root, rows, seed, with_sound), layout.replace("-", "_"))()
        head = {"dataset_id": layout, "task": "ASR", "root_strategy": "index"}
        schema.write_text(yaml.safe_dump(head | keys, sort_keys=False))
    return schema, root
