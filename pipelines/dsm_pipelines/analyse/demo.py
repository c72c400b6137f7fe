"""The analyses that `dsm demo` shows."""

from pathlib import Path

from dsm_pipelines.analyse.compare import run_compare
from dsm_pipelines.analyse.growth import run_growth
from dsm_pipelines.analyse.request import Request


def demo_analyses(study_folder: Path, subjects_csv: Path, output_folder: Path) -> list[Path]:
    """Analyse growth, and compare the sexes at the same age. Returns the two pages."""
    growth, sexes = (
        Request([study_folder], output_folder / name, subjects_csv)
        for name in ("growth", "compare")
    )
    return [run_growth(growth).page, run_compare(sexes, "sex", "log(age)").page]
