# No index: the folders are <speaker>/<language>/.
dataset_id: example-glob
name: Clips in folders
task: OTH
root_strategy: glob
file_pattern: "**/*.mp3"
