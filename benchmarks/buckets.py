"""Requests and time with data in a bucket. Run it under `.ci/s3`, since moto is too slow for this many objects."""

import os

import yaml

from benchmarks.corpora import speech
from benchmarks.harness import CATALOG, heading, process, show
from benchmarks.proxy import Proxy
from benchmarks.s3 import Bucket, running_server

_SPLITS = ["train"] * 8 + ["dev", "test"]


def bucket(bench):
    clips = round(100_000 * bench.scale)
    schema = bench.work / "bucket.yaml"
    keys = {"dataset_id": "speech", "index_file": "index.tsv", **speech("path", "text", {"split": "category"})}
    schema.write_text(yaml.safe_dump(keys))
    with running_server(bench.work) as endpoint, Proxy(endpoint) as proxy:
        root, out = _upload(store := Bucket(endpoint), clips), f"{store.url}/out"
        os.environ |= store.variables | {"AWS_ENDPOINT_URL": proxy.endpoint, "XDG_CACHE_HOME": str(bench.work)}
        ingest = ["ingest", "--schema", schema, "--root", root, "--out"]
        commands = {
            "Ingest, output on a disk": [*ingest, bench.fresh()],
            "Ingest, output in the bucket": [*ingest, out],
            "The same, unchanged": [*ingest, out],
        }
        heading(f"{clips:,} clips in a bucket", "Requests", "Of those, listings", "Seconds", "Peak MB")
        for name, command in commands.items():
            proxy.requests.clear()
            seconds, peak = process(*CATALOG, *command)
            listings = sum("list-type=" in request.target for request in proxy.requests)
            show(name, len(proxy.requests), listings, f"{seconds:.1f}", round(peak))


def _upload(store, clips):
    store.put_all({f"speech/clips/{number}.wav": b"clip" for number in range(clips)})
    rows = (f"clips/{number}.wav\tSentence {number}.\t{_SPLITS[number % 10]}\n" for number in range(clips))
    store.put("speech/index.tsv", "path\ttext\tsplit\n" + "".join(rows))
    return f"{store.url}/speech"
