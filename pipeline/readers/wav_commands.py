"""The commands in a wav.scp, which are never run. One that only decodes or converts a file stands for that file.

The file is cut out of each command, which leaves few distinct ones. Every word of those must be known to be harmless.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.support.filenames import AUDIO_SUFFIXES

_SUFFIX = "(?i:{})".format("|".join(re.escape(suffix) for suffix in sorted(AUDIO_SUFFIXES | {".wv1", ".wv2"})))
_FILE = rf""""[^"|]+{_SUFFIX}"|'[^'|]+{_SUFFIX}'|[^\s"'|]+{_SUFFIX}"""
_AROUND_FILE = rf"^(?P<before>.*?\s)(?P<file>{_FILE})(?P<after>[\s|].*)$"

_FLAC = r"(?: -[cds]+| --(?:decode|stdout|silent|totally-silent))*"
_SPH2PIPE = r"(?: -f ?(?:wav|rif|sph)| -[pua])*"
# Before the input, a rate, a depth or a raw type would say how to read the samples, and so could change the sound.
_SOX_INPUT = r"(?: -[qRDG]| -V\d?| --no-dither| (?:-t ?|--type[ =])\.?(?:wav|flac|mp3|sph|ogg|opus))*"
_SOX_OUTPUT = r"(?: (?:-[trbe] ?|--(?:type|rate|bits|encoding)[ =])[\w.-]+| (?:-c ?|--channels[ =])1| -[qRDGsL])*"
_SOX_EFFECTS = r"(?: rate(?: -[qlmhv])?(?: [\d.]+k?)?| dither)*"
_FFMPEG_ANYWHERE = r" -(?:y|nostdin|nostats|hide_banner|vn)| -(?:v|loglevel) [\w-]+"
_FFMPEG_OUTPUT = rf"(?:{_FFMPEG_ANYWHERE}| -(?:f|ar|ab|b:a|acodec|c:a|sample_fmt) \w+| -ac 1)*"


def _conversion_of(source: str) -> re.Pattern[str]:
    programs = [
        f"cat {source}",
        f"flac{_FLAC} {source}{_FLAC}",
        f"sph2pipe{_SPH2PIPE} {source}",
        f"sox{_SOX_INPUT} {source}{_SOX_OUTPUT} -{_SOX_EFFECTS}",
        f"ffmpeg(?:{_FFMPEG_ANYWHERE})* -i {source}{_FFMPEG_OUTPUT} (?:-|pipe:1?|/dev/stdout)(?:{_FFMPEG_ANYWHERE})*",
    ]
    return re.compile(rf"(?:\S*/)?(?:{'|'.join(programs)})(?: 2> ?/dev/null)?")


_FIRST_STAGE = _conversion_of("<file>")
_LATER_STAGE = _conversion_of("(?:-|pipe:0?)")


def are_commands(entries: pa.Array) -> pa.Array:
    return pc.ends_with(entries, "|")


def audio_of(entries: pa.Array) -> pa.Array:
    """Each entry's file. Any other command stays as it is: no file has such a name, so it is reported as unresolved."""
    is_command = are_commands(entries)
    if not is_command.true_count:
        return entries
    before, files, after = pc.extract_regex(entries, _AROUND_FILE).flatten()
    commands = pc.binary_join_element_wise(before, after, "<file>").dictionary_encode()
    verdicts = pa.array(map(_only_converts, commands.dictionary.to_pylist()), pa.bool_())
    is_conversion = pc.and_(is_command, verdicts.take(commands.indices).fill_null(False))
    return pc.if_else(is_conversion, pc.ascii_trim(files, "\"'"), entries)


def _only_converts(command: str) -> bool:
    first, *later = (" ".join(stage.split()) for stage in command.removesuffix("|").split("|"))
    return bool(_FIRST_STAGE.fullmatch(first)) and all(map(_LATER_STAGE.fullmatch, later))
