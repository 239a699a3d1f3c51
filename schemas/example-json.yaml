# A JSON file for each recording, with a list of time-aligned utterances.
dataset_id: example-json
name: A call in segments
language: en
task: ASR
root_strategy: paired_glob
format: json
file_pattern: "**/*.json"
record_path: utterances
columns:
  audio_path: {source_column: audio.filename, dtype: file_path, path_match_strategy: exact}
  transcription: {source_column: text}
  speaker_id: {source_column: speaker, dtype: category}
  start_time: {source_column: start, dtype: float}
  end_time: {source_column: end, dtype: float}
  topic: {source_column: topic, optional: true}
