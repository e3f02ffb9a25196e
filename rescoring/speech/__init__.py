"""What comes before and after translating speech (Bertoldi et al. 2007): networks, punctuation and case."""
