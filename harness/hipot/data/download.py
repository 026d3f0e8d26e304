"""Downloads of the published data files."""

import logging
import sys
from typing import Literal

import pooch
import requests

from hipot.data.ett import EttFile, checksum
from hipot.errors import InputError, RunError

_TIMEOUT_SECONDS = 15


def download(file: EttFile, folder_url: str) -> Literal["present", "downloaded", "replaced"]:
    """Make sure that the data folder holds the file. A failure leaves the folder as it was."""
    if not folder_url.lower().startswith(("http://", "https://")):
        raise InputError(f'--mirror takes an http:// or https:// address, not "{folder_url}".')
    path = file.path
    existed = path.is_file()
    if existed and checksum(path) == file.sha256:
        return "present"
    url = f"{folder_url.rstrip('/')}/{path.name}"
    print(f"Downloading {url}", file=sys.stderr)
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=2**16)
    try:
        pooch.retrieve(url, f"sha256:{file.sha256}", path.name, path.parent, downloader=downloader)
    except requests.exceptions.InvalidURL as error:
        raise InputError(f'--mirror "{folder_url}" is not a valid address.') from error
    except requests.RequestException as error:
        raise RunError(
            f"Cannot download {url}: {_reason(error)}. Try again, name another source with "
            f"--mirror, or copy the file to {path}. Without it, runs use a simulated stand-in."
        ) from error
    except OSError as error:
        raise RunError(
            f"Cannot write {path}: {error.strerror or error}. HIPOT_DATA moves the data folder."
        ) from error
    except ValueError as error:
        raise RunError(
            f"{url} is not the published file: its checksum differs. It was discarded."
        ) from error
    return "replaced" if existed else "downloaded"


def _reason(error: requests.RequestException) -> str:
    match error:
        case requests.HTTPError(response=response) if response is not None:
            return f"the server answered {response.status_code}"
        case requests.Timeout():
            return f"no answer in {_TIMEOUT_SECONDS} s"
        case requests.exceptions.SSLError():
            return "no secure connection could be made"
        case requests.ConnectionError():
            return "no connection to the server"
    return "the transfer broke off"
