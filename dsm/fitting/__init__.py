"""Fitting a model to a scan. Read `fit` first: it is the default method, with a file for each step.

`classic` is the method of 2003.
"""
