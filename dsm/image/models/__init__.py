"""Statistical models that place landmarks: ASM, AAM and cascaded regression."""
