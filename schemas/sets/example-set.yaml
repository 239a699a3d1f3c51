# A training set: rows of other datasets, chosen by a query, with nothing in them that a test set has.
dataset_id: example-set
name: An example training set
task: ASR
root_strategy: query
datasets: [example-splits, example-index, example-json]
query: SELECT * FROM utterances WHERE seconds BETWEEN 1 AND 20 AND partition NOT IN ('dev', 'test')
hold_out: [example-splits/test]
