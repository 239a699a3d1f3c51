"""What an audit could not look at. Without this, finding nothing would say too much."""

from collections.abc import Collection

from pipeline.audit.inventory import Inventory
from pipeline.audit.matches import LEAK_CHECKS, Splits
from pipeline.audit.splits import HELD_OUT, Purpose
from pipeline.catalog.manifest import Version
from pipeline.support.text import counted, listed

_NEED_TEXT = ("empty_transcript", "speech_rate", "conflicting_text", "shared_sentences")


def unmade_checks(version: Version, inventory: Inventory, splits: Splits, made: Collection[str]) -> dict[str, str]:
    """The reason for each. `made` has the comparisons between rows that could be made."""
    reasons: dict[str, str] = {}
    clips = inventory.clips
    if undecoded := clips["is_silent"].null_count - clips["seconds"].null_count:
        reason = f"they need --decode, which also finds damage inside a file ({counted(undecoded, 'clip')} to go)"
        reasons |= dict.fromkeys(("silent_audio", "non_finite_audio"), reason)

    has_both_sides = Purpose.TRAIN in splits.purposes and any(it in splits.purposes for it in HELD_OUT)
    for check in LEAK_CHECKS:
        if check not in made and has_both_sides:
            reasons[check] = "the column is empty in train, or in dev and test"
        elif check not in made:
            reasons[check] = "they need a split named like train, and one named like dev or test"
    uncompared = [name for name, it in zip(splits.names, splits.purposes, strict=True) if it == Purpose.UNKNOWN]
    if has_both_sides and uncompared:
        reasons["other_splits"] = f"rows that are not named train, dev or test are not compared: {listed(uncompared)}"

    if not version.roles.speaker:
        reasons["shared_speakers"] = "no column holds the speaker; `roles` in the schema can name one"
    if not version.roles.text:
        reasons |= dict.fromkeys(_NEED_TEXT, "no column holds the text; `roles` in the schema can name one")
    return reasons


def unseen_rows(version: Version) -> list[str]:
    warnings = []
    if version.unpublished:
        warnings.append(f"partitions that are not published yet were not audited: {listed(version.unpublished)}")
    if left_out := version.counts.left_out:
        warnings.append(f"the ingest left out {counted(left_out, 'source row')}; `catalog problems` says why")
    return warnings
