# Sentences by the contributors of Tatoeba (CC BY 2.0 FR), through Helsinki-NLP/OPUS-MT-testsets.
name: tatoeba-it-en
language: Italian
source: it
target: en
