ignore_case: false # compare with the references in lower case
ignore_punctuation: false # compare with the references without punctuation
