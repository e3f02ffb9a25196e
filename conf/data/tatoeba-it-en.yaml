# Sentences by the contributors of Tatoeba (CC BY 2.0 FR), through Helsinki-NLP/OPUS-MT-testsets.
name: tatoeba-it-en
language: Italian
source: it
target: en
# BTEC is by Takezawa et al. 2007, through MADAR (CC BY).
other_text: [btec-en/train.en]
counted_text: [btec-en/train.en, fisher-es-en/train.en]
