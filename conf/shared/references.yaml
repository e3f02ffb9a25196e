check_references: true # refuse references that are not those of the list's sentences
ignore_undecoded: false # leave out a reference that has no list, instead of counting its words as deleted
