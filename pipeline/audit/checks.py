"""What an audit looks for, and what to do about each."""

from typing import NamedTuple


class Check(NamedTuple):
    finds: str
    remedy: str


CHECKS = {
    "bad_audio": Check("Clips that are missing, empty or unreadable", "Restore the file, or remove its rows."),
    "no_audio": Check("Rows that name no clip", "Fill in the row's file, or remove the row."),
    "silent_audio": Check("Clips that hold only silence", "Replace the recording, or remove its rows."),
    "non_finite_audio": Check(
        "Clips with samples that are infinite or not a number", "Convert the clip again from its original."
    ),
    "odd_format": Check(
        "Clips with an unusual sample rate or channel count", "Convert the clip, unless your trainer resamples."
    ),
    "duplicate_audio": Check(
        "Clips with the audio of another clip", "Keep one copy, with the text that is spoken in it."
    ),
    "empty_transcript": Check("Rows with no text", "Transcribe the clip, or remove the row."),
    "speech_rate": Check(
        "Rows with an implausible number of characters a second", "Listen to the clip, and mend its text or times."
    ),
    "bad_segment": Check(
        "Segments that are unreadable or do not lie inside their recording",
        "Mend the row's times, or the schema's `roles` and `time_unit`.",
    ),
    "duplicate_row": Check("Rows that repeat another of their partition", "Remove the repeated row."),
    "conflicting_text": Check(
        "Rows that give another row's audio a different text",
        "Keep the right text. If the rows are parts of one recording, name their times in the schema's `roles`.",
    ),
    "shared_clips": Check("Clips in more than one of train, dev and test", "Keep each recording in one split."),
    "shared_speakers": Check("Speakers in train and also in dev or test", "Keep each speaker in one split."),
    "shared_sentences": Check("Sentences in train and also in dev or test", "Remove the sentence from train."),
}
