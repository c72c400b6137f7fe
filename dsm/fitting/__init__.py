"""Fitting a model to a scan: `registrar` is the default method, and `classic` the classic one."""
