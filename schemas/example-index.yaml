# One index file, whose `split` column gives the partitions. Clip 0004 is missing on purpose.
dataset_id: example-index
name: Clips with an index
language: en
task: ASR
index_file: metadata.tsv
base_audio_path: clips/
columns:
  audio_path: {source_column: id, dtype: file_path, file_extension: .mp3}
  transcription: {source_column: text}
  speaker_id: {source_column: speaker, dtype: category}
  split: {source_column: split, dtype: category}
