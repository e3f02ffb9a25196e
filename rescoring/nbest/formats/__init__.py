"""One module or folder for each toolkit's lists. `catalogue` names them.

docs/reference/lists.md describes the formats, and names the readers that have never seen a real file. The
others have read this real output:

- moses and marian: the files of those toolkits' own tests. zmert: the example of Z-MERT 1.40.
- espnet: 10-best lists of LibriSpeech. sockeye: that of Sockeye 3.1.34, with a tiny model.
- hyporadise and its CSV: ATIS, WSJ and Common Voice; but none with the keys `input1` or `hypothesis`.
- ctranslate2, its JSON and plain: that of CTranslate2 4.9.5, with the transliteration model of its tests.
- faster-whisper: that of version 1.2.1 with whisper-tiny. The texts equal its tokenizer's.
- amazon: the samples of aws_transcribe_to_docx. The best joined hypothesis equals the job's transcript.
- google: two responses from the BBC's react-transcript-editor, with only one alternative a segment.
- table: files that pandas wrote.
"""
