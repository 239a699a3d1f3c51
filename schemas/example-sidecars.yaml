# A transcript beside each clip. The folders give the partitions.
dataset_id: example-sidecars
name: Clips with transcripts beside them
language: en
task: TTS
root_strategy: paired_glob
file_pattern: "**/*.txt"
audio_extension: .mp3
