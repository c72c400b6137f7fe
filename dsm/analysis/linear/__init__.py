"""Linear models of shape, with bootstrap tests of the whole shape and at each vertex."""
