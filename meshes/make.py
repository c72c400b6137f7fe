"""Write the sample scans in this folder: python meshes/make.py"""

from pathlib import Path

from dsm.io import write_table
from dsm_pipelines.demo import scan_cohort

if __name__ == "__main__":
    folder = Path(__file__).parent
    names = [f"head{number:02d}" for number in range(1, 13)]
    rows = scan_cohort(folder, names, seed=13, spacing_mm=2.55, landmarked=True)[1]
    write_table(folder / "subjects.csv", ("scan", "age", "sex"), rows)
