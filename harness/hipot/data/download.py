"""Downloads a published data file for `hipot fetch`, and checks that it is that file."""

import hashlib
import sys
from typing import Literal

import requests
from requests.adapters import HTTPAdapter, Retry

from hipot.data.ett import EttFile
from hipot.data.files import checksum
from hipot.errors import InputError, RunError
from hipot.files import write_files

_TIMEOUT_SECONDS = 15
_LARGEST_BYTES = 100_000_000
# A busy server is asked three more times. Its own Retry-After could hold us for hours.
_RETRY = Retry(
    status=3,
    connect=0,
    read=False,
    other=0,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.5,
    respect_retry_after_header=False,
    raise_on_status=False,
)


def download(file: EttFile, folder_url: str) -> Literal["present", "downloaded", "replaced"]:
    """Download a published file into the data folder unless it is there, and return what was done.

    `folder_url` is the address of the folder that holds it. A file with the wrong checksum is
    discarded, and any failure leaves the data folder as it was.
    """
    if not folder_url.lower().startswith(("http://", "https://")):
        raise InputError(f'--mirror takes an http:// or https:// address, not "{folder_url}".')
    path = file.path
    existed = path.is_file()
    if existed and checksum(path) == file.sha256:
        return "present"
    url = f"{folder_url.rstrip('/')}/{path.name}"
    print(f"Downloading {url}", file=sys.stderr)
    try:
        content = _get(url)
    except OSError as error:  # As all errors of `requests` are.
        if type(error) is requests.exceptions.InvalidURL:
            raise InputError(f'--mirror "{folder_url}" is not a valid address.') from error
        raise RunError(
            f"Cannot download {url}: {_reason(error)}. Try again, name another source with "
            f"--mirror, or copy the file to {path}. Without it, runs use a simulated stand-in."
        ) from error
    if hashlib.sha256(content).hexdigest() != file.sha256:
        raise RunError(f"{url} is not the published file: its checksum differs. It was discarded.")
    try:
        write_files({path: content})
    except RunError as error:
        raise RunError(f"{error} HIPOT_DATA moves the data folder.") from error
    return "replaced" if existed else "downloaded"


def _get(url: str) -> bytes:
    """Return the content at a web address, retrying a busy server and stopping after 100 MB."""
    content = bytearray()
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
        response = session.get(url, timeout=_TIMEOUT_SECONDS, stream=True)
        response.raise_for_status()
        for chunk in response.iter_content(2**16):
            content += chunk
            if len(content) > _LARGEST_BYTES:
                break
    return bytes(content)


def _reason(error: OSError) -> str:
    """Return in plain words why a download failed, such as "no connection to the server"."""
    proxy = "the proxy that HTTPS_PROXY or HTTP_PROXY names"
    match error:
        case requests.HTTPError(response=response) if response is not None:
            if response.status_code == requests.codes.proxy_authentication_required:
                return f"{proxy} wants a user name and password"
            return f"the server answered {response.status_code}"
        case requests.exceptions.ProxyError() | requests.exceptions.InvalidProxyURL():
            return f"{proxy} cannot be reached, or refused the request"
        case requests.exceptions.SSLError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return (
                "its certificate is not trusted. Behind a company's proxy, set REQUESTS_CA_BUNDLE "
                "to the company's certificate"
            )
        case requests.exceptions.SSLError():
            return "no secure connection could be made"
        case requests.Timeout():
            return f"no answer in {_TIMEOUT_SECONDS} s"
        case requests.ConnectionError():
            return "no connection to the server"
        case requests.exceptions.ChunkedEncodingError():
            return "the transfer broke off"
    return str(error).rstrip(".")
