# Sentences by the contributors of Tatoeba (CC BY 2.0 FR), as selected by manythings.org.
name: tatoeba-zh-en
language: Mandarin
source: zh
target: en
