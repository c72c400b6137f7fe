"""Linear models of shape, with permutation tests of the whole shape and at each vertex."""
