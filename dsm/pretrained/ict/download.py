"""Fetching ICT-FaceKit's files."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from dsm.errors import DsmError
from dsm.parallel import Progress, silent
from dsm.pretrained.ict.kit import COMMIT, FOLDER, REPOSITORY

GITHUB_URL = f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}"
ARCHIVE_URL = f"https://github.com/{REPOSITORY}/archive/{COMMIT}.zip"
TIMEOUT_SECONDS = 30.0
CHUNK_BYTES = 2**16
ADVICE = (
    "Run the command again to carry on from there. Or, on any computer that is online, download "
    f"{ARCHIVE_URL} and unpack it; run 'dsm model import FOLDER -o ict.dsm' on the unpacked "
    "folder; and then use '-m ict.dsm' in place of '-m ict'."
)


def kit_url() -> str:
    """The address of the repository's top folder: DSM_ICT_URL, or GitHub's."""
    return os.environ.get("DSM_ICT_URL") or GITHUB_URL


def download(url: str, known: Mapping[str, str], folder: Path, progress: Progress = silent) -> None:
    """Fetch into `folder` each of the files in `known` that is not there with its checksum."""
    import pooch  # type: ignore[import-untyped]

    base = f"{url.rstrip('/')}/{FOLDER}/"
    store = pooch.Pooch(folder, base, dict(known))
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=CHUNK_BYTES)
    step = progress("Downloading ICT-FaceKit", len(known))
    pooch.get_logger().addFilter(_never)
    try:
        for name in known:
            try:
                store.fetch(name, downloader=downloader)
            except (OSError, ValueError) as error:
                cause = _cause(error, folder)
                raise DsmError(f"Cannot download {base}{name}: {cause}. {ADVICE}") from error
            step()
    finally:
        pooch.get_logger().removeFilter(_never)


def _never(record: logging.LogRecord) -> bool:
    return False


def _cause(error: OSError | ValueError, folder: Path) -> str:
    from requests import exceptions

    match error:
        case exceptions.HTTPError(response=response) if response is not None:
            return f"the server answered {response.status_code} ({response.reason})"
        case exceptions.SSLError():
            return "the server's certificate could not be verified"
        case exceptions.ConnectionError() | exceptions.Timeout():
            return "the server does not answer, so this computer may be offline"
        case exceptions.RequestException() if isinstance(error, ValueError):
            return "that is not a web address, which starts with https:// or http://"
        case exceptions.RequestException():
            return "the transfer broke off"
        case OSError():
            return (
                f"it cannot be kept in {folder} ({error.strerror}); DSM_CACHE names another place"
            )
        case _:
            return "what arrived has the wrong checksum, and was not kept"
