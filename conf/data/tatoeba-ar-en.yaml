# Sentences by the contributors of Tatoeba (CC BY 2.0 FR), as selected by manythings.org.
name: tatoeba-ar-en
language: Arabic
source: ar
target: en
