"""Getting a file over HTTP, and unpacking a tarball."""

import shutil
import tarfile
import time
import zlib
from base64 import b64encode
from http.client import HTTPException
from io import BytesIO
from pathlib import Path, PurePosixPath, PureWindowsPath
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from dbt_assets.core import VERSION
from dbt_assets.core.errors import ProjectError

MAX_MB = 500  # of a download, and of what it unpacks to
MAX_FILES = 50_000
TIMEOUT_SECONDS = 20
RETRY_DELAYS = (0.2, 1.0)


class OfflineError(ProjectError):
    """The host gave no useful answer."""


class NotFoundError(ProjectError):
    """The host has no such file."""


def download(url: str) -> bytes:
    request = _request(url)
    delays = iter(RETRY_DELAYS)
    while True:
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
                content: bytes = response.read(MAX_MB * 2**20 + 1)
                if len(content) > MAX_MB * 2**20:
                    raise ProjectError(f"The download is larger than the limit of {MAX_MB} MB.")
                if not response.length:  # the bytes that were promised and have not come
                    return content
                reason: object = "the download was cut short"
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code == 404:
                raise NotFoundError(
                    f"{request.host} has no such file.", fix="Check the URL."
                ) from None
            reason = error if isinstance(error, HTTPError) else getattr(error, "reason", error)
        if isinstance(reason, TimeoutError) or (delay := next(delays, None)) is None:
            fix = "Check the network and the address, then try again."
            raise OfflineError(f"Cannot download from {request.host}: {reason}.", fix=fix)
        time.sleep(delay)


def _request(url: str) -> Request:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        fix = "Start it with https://. For a folder, write `local:`."
        raise ProjectError("The address is not a web URL.", fix=fix)
    login, _, host = parts.netloc.rpartition("@")
    request = Request(parts._replace(netloc=host).geturl())
    request.add_header("User-Agent", f"dbt-assets/{VERSION}")
    if login:  # it must not follow a redirect to another host
        token = b64encode(unquote(login if ":" in login else f"{login}:").encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {token}")
    return request


def unpack(content: bytes, folder: Path) -> Path:
    """Gives the archive's one top folder, if it has one. No link or device is ever made."""
    folder.mkdir()
    try:
        with tarfile.open(fileobj=BytesIO(content)) as archive:
            _extract(archive, folder)
    except (tarfile.TarError, EOFError, OSError, zlib.error, RecursionError) as error:
        fix = "Check that the address is that of a .tar.gz file."
        raise ProjectError(
            f"Cannot unpack the download: {str(error).splitlines()[0]}", fix=fix
        ) from None
    top = [path for path in folder.iterdir() if not path.name.startswith(".")]
    return top[0] if len(top) == 1 and top[0].is_dir() else folder


def _extract(archive: tarfile.TarFile, folder: Path) -> None:
    size, files = 0, []
    for count, member in enumerate(archive):
        as_on_windows = PureWindowsPath(member.name)
        if as_on_windows.anchor or ".." in as_on_windows.parts:
            raise ProjectError(f"The archive would write outside its folder: {member.name}.")
        _check_limits(size := size + member.size, count)
        files += [member] if member.isfile() or member.issym() or member.islnk() else []
    for member in files:
        try:
            source = archive.extractfile(member)  # a link gives its target, if that is in here
        except KeyError:
            continue
        if source is not None:
            path = folder / PurePosixPath(member.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(source, file)
                _check_limits(size := size + (0 if member.isfile() else file.tell()), 0)


def _check_limits(size: int, count: int) -> None:
    if size > MAX_MB * 2**20 or count >= MAX_FILES:
        raise ProjectError(f"The archive is past the limit of {MAX_MB} MB or {MAX_FILES:,} files.")
