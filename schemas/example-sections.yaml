# A folder for each section, each with its own index and audio.
dataset_id: example-sections
name: Two recording sessions
language: en
task: TTS
root_strategy: multi_sections
section_root: sessions
sections: [morning, evening]
index_file: lines.csv
separator: "|"
has_header: false
base_audio_path: wavs/
columns:
  audio_path: {source_column: 0, dtype: file_path, file_extension: .wav}
  transcription: {source_column: 1}
