"""What comes before and after the translation of speech (Bertoldi et al. 2007).

Lattices become confusion networks, which are punctuated. Case is restored at the end.
"""
