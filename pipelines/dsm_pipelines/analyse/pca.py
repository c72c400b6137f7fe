"""`dsm analyse pca`."""

from dsm.analysis import principal_components, superimpose
from dsm_pipelines.analyse.loading.dataset import load
from dsm_pipelines.analyse.request import Request
from dsm_pipelines.analyse.writing.pca import write_pca
from dsm_pipelines.analyse.writing.results import Summary, writing
from dsm_viewer.figures.charts import Colouring


def run_pca(request: Request, colour: str | None = None, modes: int = 4) -> Summary:
    """Principal components, with the scores coloured by a column and the first `modes` pictured."""
    with writing(request) as results:
        data = load(request)
        colouring = Colouring(colour, data.column(colour)) if colour else None

        aligned = superimpose(data.sample, request.remove_size, in_place=True)
        found = principal_components(aligned)

        return write_pca(results, data, aligned, found, colouring, modes)
