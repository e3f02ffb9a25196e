# Synthetic: the demo's travel phrases, and an invented language. Its figures say nothing about real data.
name: sample
language: Sample
source: xx
target: en
tokenize: none
