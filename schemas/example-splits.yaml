# A file for each split, as Common Voice has.
dataset_id: example-splits
name: Clips in three splits
language: en
task: ASR
root_strategy: multi_split
splits: [train, dev, test]
base_audio_path: en/clips/
columns:
  audio_path: {source_column: path, dtype: file_path}
  transcription: {source_column: sentence}
  speaker_id: {source_column: client_id, dtype: category}
  up_votes: {source_column: up_votes, dtype: int, optional: true}
