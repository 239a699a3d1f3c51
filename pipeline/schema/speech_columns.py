"""The default columns of the speech lists, and of a Kaldi data folder."""

Columns = dict[str, dict[str, object]]

_SOUGHT = {"dtype": "file_path", "path_match_strategy": "exact"}

LIST: Columns = {
    "audio_path": {"source_column": "id", **_SOUGHT},
    "transcription": {"source_column": "text"},
    "utterance_id": {"source_column": "id"},
}
STM: Columns = {
    "audio_path": {"source_column": "recording", **_SOUGHT},
    "transcription": {"source_column": "text"},
    "start_time": {"source_column": "start", "dtype": "float"},
    "end_time": {"source_column": "end", "dtype": "float"},
    "speaker_id": {"source_column": "speaker", "dtype": "category"},
    "recording_id": {"source_column": "recording_id"},
    "channel": {"source_column": "channel", "dtype": "category"},
    "label": {"source_column": "label", "dtype": "category"},
}
KALDI_FOLDER: Columns = {
    "audio_path": {"source_column": "audio", **_SOUGHT},
    "transcription": {"source_column": "text", "optional": True},
    "utterance_id": {"source_column": "id"},
    "start_time": {"source_column": "start", "dtype": "float", "optional": True},
    "end_time": {"source_column": "end", "dtype": "float", "optional": True},
    "recording_id": {"source_column": "recording_id", "optional": True},
    "speaker_id": {"source_column": "utt2spk", "dtype": "category", "optional": True},
    "gender": {"source_column": "spk2gender", "dtype": "category", "optional": True},
    "language": {"source_column": "utt2lang", "dtype": "category", "optional": True},
    "duration": {"source_column": "utt2dur", "dtype": "float", "optional": True},
    "split": {"source_column": "split", "optional": True},
}
