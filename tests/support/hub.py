"""A package hub on loopback. Its answers have the shape of the public hub's."""

import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO


def tarball(files):
    """Each file is text, or a `TarInfo` for a link."""
    with BytesIO() as content:
        with tarfile.open(fileobj=content, mode="w:gz") as archive:
            for name, text in files.items():
                is_link = isinstance(text, tarfile.TarInfo)
                member, data = (text, b"") if is_link else (tarfile.TarInfo(), text.encode())
                member.name, member.size = name, len(data)
                archive.addfile(member, BytesIO(data))
        return content.getvalue()


class Hub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}  # by path: bytes, or a status code
        self.logins = []
        self._packages = {}

    def publish(self, package, version, needs=None, dbt=(), **about):
        namespace, name = package.split("/")
        path = f"/{package}/tar.gz/{version}"
        macro = f"{{% macro version() %}}{{{{ print('{name} {version}') }}}}{{% endmacro %}}"
        top = f"{name}-{version}"
        files = {f"{top}/dbt_project.yml": f"name: {name}", f"{top}/macros/version.sql": macro}
        self.files[path] = tarball(files)
        entry = self._packages.setdefault(
            package, {"name": name, "namespace": namespace, "versions": {}}
        )
        entry |= {"latest": version, **about}
        entry["versions"][version] = {
            "id": f"{package}/{version}",
            "name": name,
            "version": version,
            "packages": [{"package": key, "version": v} for key, v in (needs or {}).items()],
            "require_dbt_version": list(dbt),
            "downloads": {"tarball": self.url + path, "format": "tgz", "sha1": "0" * 40},
        }
        self.files[f"/api/v1/{package}.json"] = json.dumps(entry).encode()

    @contextmanager
    def running(self):
        with self:
            threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield self
            finally:
                self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.append(self.headers["Authorization"])
        answer = self.server.files.get(self.path, 404)
        if isinstance(answer, int):
            self.send_error(answer)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *args):
        pass
