"""The model of ICT-FaceKit (MIT licence), which was learned from scans of real adults."""

from dsm.pretrained.ict.model import ict_model, import_ict

__all__ = ["ict_model", "import_ict"]
