"""Training the detector of `dsm.features.face` on painted, sculpted heads."""
