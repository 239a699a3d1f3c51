"""The dataset card: a README.md with the YAML header that the Hugging Face Hub reads."""

import math
import re
from collections.abc import Iterator

import yaml

from pipeline.export.about import About
from pipeline.export.record import Split
from pipeline.export.sources import Source
from pipeline.schema.descriptions import Description
from pipeline.support.markdown import code, prose
from pipeline.support.text import counted, visible

_TASK_CATEGORIES = {"ASR": "automatic-speech-recognition", "TTS": "text-to-speech"}
_LONGEST = 100_000


def card(about: About) -> str:
    version = about.version
    licenses = ", ".join(map(_text, about.licenses)) or "none is stated"
    paragraphs = [
        f"---\n{_header(about)}---",
        f"# {_text(about.name)}",
        f"This is version {version.number} of {code(version.dataset_id)}, published on {version.published_at[:10]}.",
    ]
    if about.description.description:
        paragraphs.append(f"**About:** {_text(about.description.description)}")
    if about.description.url:
        paragraphs.append(f"**Address:** {_text(about.description.url)}")
    paragraphs += [f"**Licence:** {licenses}", "## Splits", "\n".join(map(_split_line, about.splits))]
    if about.sources:
        paragraphs += ["## Sources", "\n".join(map(_source_line, about.sources))]
    if version.hours_by:
        paragraphs += ["## Hours in the whole set", "\n".join(_hours_lines(version.hours_by))]
    return "\n\n".join(paragraphs) + "\n"


def _header(about: About) -> str:
    """It names no files: `datasets` finds the splits by their names, so that an edited card cannot hide any."""
    header: dict[str, object] = {"pretty_name": visible(about.name)}
    if about.licenses:
        header["license"] = list(dict.fromkeys(map(_as_hub_license, about.licenses)))
    if about.languages:
        header["language"] = [visible(language) for language in about.languages]
    if category := _TASK_CATEGORIES.get((about.version.task or "").upper()):
        header["task_categories"] = [category]
    return yaml.safe_dump(header, allow_unicode=True, sort_keys=False, width=math.inf)


def _as_hub_license(stated: str) -> str:
    """The Hub knows an identifier such as CC0-1.0 only in lower case."""
    return stated.lower() if re.fullmatch(r"[A-Za-z0-9.+-]+", stated) else visible(stated)


def _split_line(split: Split) -> str:
    facts = ["an unknown version" if split.version is None else f"version {split.version}"]
    if split.rows is not None:
        facts.append(counted(split.rows, "row"))
    if split.conversion:
        facts.append(f"converted with {code(split.conversion)}")
    facts += [f"{count:,} left out as {code(reason)}" for reason, count in split.left_out.items()]
    return f"- {code(split.name)}: {', '.join(facts)}"


def _source_line(source: Source) -> str:
    line = f"- {code(source.dataset_id)}, version {source.number}"
    if source.through:
        line += f", through {code(source.through)}"
    if source.is_held_out:
        line += ", only held out"
    elif not source.gives_rows:
        line += ", of which no row was taken"
    if not source.is_corpus:
        line += ", a training set"
    elif not source.description.license:
        line += ", which states no licence"
    return "\n".join([line, *_description_lines(source.description)])


def _description_lines(description: Description) -> Iterator[str]:
    for label, value in {
        "Name": description.name,
        "Language": description.language,
        "Licence": description.license,
        "Address": description.url,
    }.items():
        if value:
            yield f"  - {label}: {_text(value)}"


def _hours_lines(hours_by: dict[str, dict[str, float]]) -> Iterator[str]:
    for by, amounts in hours_by.items():
        yield f"- By {by}: " + ", ".join(f"{code(name)} {hours:,.2f}" for name, hours in amounts.items())


def _text(value: str) -> str:
    return prose(value, _LONGEST)
