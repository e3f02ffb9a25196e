# The Tanaka Corpus (Yasuhito Tanaka; Tatoeba; CC BY), as cut by Yusuke Oda.
name: tanaka-ja-en
language: Japanese
source: ja
target: en
tokenize: none
url: https://raw.githubusercontent.com/odashi/small_parallel_enja/312408a11c5fbcbc09443bebb18121f7efdcd61e
sha256:
  train.ja: fc81a1434349ec98a449d7ae9cd2530057f689637684ecfed3501ea6a8a07ecc
  train.en: 148b05dcd28638fe20ee84f2b1127001c80982be352007dda241fb759adadc76
  dev.ja: cd534f56b8639dc130f86a365e5ec0aa70042000bdd740a622fbbf8b6be4acca
  dev.en: 04a2673449770657fd5e3b963cb856be3130923212b6db8ac7eaeef18f06c041
  test.ja: d37dc460a81b064e4106c8913eb11fa300da05cf3f58a7a5bbfec7e20947ddef
  test.en: 45edb380749ec2b49cca7618fc5a7595fc9f791180672ba466b90c873a4aa8bf
