ignore_case: null  # compare with the references in lower case; by default, if one side is all in one case
ignore_punctuation: null # compare with the references without punctuation; by default, if one side has none
