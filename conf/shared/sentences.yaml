ids: null          # whether the lines of texts and references start with ids; by default, told from each file
