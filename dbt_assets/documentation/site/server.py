"""Serving the site, and nothing else of what is in the target folder."""

import socket
from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO

from dbt_assets.core.errors import Location, ProjectError
from dbt_assets.core.values import as_list
from dbt_assets.project.project import ProjectFile

INDEX, STATIC_INDEX = "index.html", "static_index.html"
_PUBLISHED = (INDEX, STATIC_INDEX, "manifest.json", "catalog.json")


def asset_folders(root: Path, settings: Mapping[str, Any]) -> list[Path]:
    """The `asset-paths` that are folders within the project, relative to it."""
    folders = ((root / str(path)).resolve() for path in as_list(settings.get("asset-paths")))
    return [path.relative_to(root) for path in folders if root in path.parents and path.is_dir()]


def site_server(file: ProjectFile, host: str, port: int) -> ThreadingHTTPServer:
    folder = file.target_path.resolve()
    if not (folder / INDEX).is_file():
        fix = "Run `dbt-assets docs generate` first."
        raise ProjectError("There is no site to serve.", Location(str(folder / INDEX)), fix)
    published = [folder / name for name in _PUBLISHED]
    published += [folder / assets for assets in asset_folders(file.root, file.written)]

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        return Server((host, port), partial(_Handler, published, directory=str(folder)))
    except OSError as error:
        cause = f"Cannot listen on {host}, port {port}: {error.strerror}."
        raise ProjectError(cause, fix="Choose another --port or --host.") from None


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, published: list[Path], *args: Any, directory: str) -> None:
        self.published = published
        super().__init__(*args, directory=directory)

    def send_head(self) -> BinaryIO | None:
        path = Path(self.translate_path(self.path))
        if path == Path(self.directory):
            path /= INDEX
        if path.is_file() and any(map(path.is_relative_to, self.published)):
            return super().send_head()
        self.send_error(HTTPStatus.NOT_FOUND)
        return None

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # the site may be generated again meanwhile
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
