"""Run a command while a throwaway Trino cluster listens on loopback.

    python -m tests.support.trino_cluster [--workers N] COMMAND...

The first use installs conda-forge's `trino-server` in `.trino/`. It needs micromamba, Java 17 and
openssl. The command finds the cluster through the variables below.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from tests.support.ports import free_port

TARGET_VARIABLE = "DBT_ASSETS_TEST_TRINO"  # a profile target, as YAML
LOGINS_VARIABLE = "DBT_ASSETS_TEST_TRINO_LOGINS"  # the HTTPS port, and what it accepts
VERSION = "434"
PREFIX = Path(__file__).parents[2] / ".trino"
SERVER = PREFIX / "opt" / "trino-server"
START_SECONDS = 600
JVM = (
    *(
        "-Xmx2G",
        "-Xmn256M",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-XX:ReservedCodeCacheSize=256M",
    ),
    *("-XX:+ExitOnOutOfMemoryError", "-Djdk.attach.allowAttachSelf=true"),
    *("-Djava.net.preferIPv4Stack=true", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC"),
)


def install():
    """By its address, which skips the solver: conda-forge's Java 17 does not resolve on Arm."""
    if not shutil.which("micromamba"):
        sys.exit("Trino is installed with micromamba, which is not on the PATH.")
    search = ["micromamba", "search", "-c", "conda-forge", "--json", f"trino-server={VERSION}"]
    package = json.loads(subprocess.check_output(search))["result"]["pkgs"][0]
    shutil.rmtree(PREFIX, ignore_errors=True)
    with TemporaryDirectory() as folder:
        listing = Path(folder, "explicit.txt")
        listing.write_text(f"@EXPLICIT\n{package['url']}#{package['md5']}\n")
        subprocess.run(["micromamba", "create", "-y", "-p", PREFIX, "-f", listing], check=True)
    (PREFIX / VERSION).touch()


def write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


def make_logins(folder):
    """What clients need to log in. One certificate serves for the server and for a client."""
    cert, key, password, secret = folder / "cert.pem", folder / "key.pem", token_hex(), token_hex()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=carol"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    (folder / "server.pem").write_text(key.read_text() + cert.read_text())
    digest = hashlib.pbkdf2_hmac("sha1", password.encode(), b"salt", 1000, 64)
    (folder / "passwords").write_text(f"paula:1000:{b'salt'.hex()}:{digest.hex()}\n")
    (folder / "jwt.key").write_text(secret)
    files = {"cert": str(cert), "key": str(key)}
    return {"port": free_port(), "password": password, "jwt_secret": secret, **files}


def login_properties(folder, logins):
    passwords = {"password-authenticator.name": "file", "file.password-file": folder / "passwords"}
    write_properties(folder / "passwords.properties", passwords)
    return {
        "http-server.https.enabled": "true",
        "http-server.https.port": logins["port"],
        "http-server.https.keystore.path": folder / "server.pem",
        "http-server.https.truststore.path": logins["cert"],
        "http-server.authentication.type": "CERTIFICATE,PASSWORD,JWT",
        "http-server.authentication.allow-insecure-over-http": "true",
        "http-server.authentication.certificate.user-mapping.pattern": "CN=(.*)",
        "http-server.authentication.jwt.key-file": folder / "jwt.key",
        "password-authenticator.config-files": folder / "passwords.properties",
    }


@contextmanager
def node(folder, name, properties):
    home = folder / name
    place = {
        "node.environment": "test",
        "node.id": name,
        **{f"node.{key}": "127.0.0.1" for key in ("bind-ip", "internal-address")},
    }
    write_properties(home / "config.properties", place | properties)
    command = ["java", *JVM, "-cp", f"{SERVER}/lib/*", "-Dconfig=config.properties"]
    command.append("io.trino.server.TrinoServer")
    environment = os.environ | {"AWS_EC2_METADATA_DISABLED": "true"}
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            yield process, home / "log"
        finally:
            process.kill()


def ask(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request("GET", path, headers={"X-Trino-User": "dbt"})
    return json.load(connection.getresponse())


def wait_until_ready(port, process, log):
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, ValueError):
            if not ask(port, "/v1/info")["starting"]:
                return
        time.sleep(0.5)
    sys.exit(f"Trino did not start:\n{log.read_text()[-4000:]}")


@contextmanager
def cluster(workers):
    """Gives the variables. With workers, the coordinator leaves the work to them."""
    with TemporaryDirectory() as temporary, ExitStack() as stack:
        folder, ports = Path(temporary), [free_port() for _ in range(workers + 1)]
        (folder / "plugins").mkdir()
        for plugin in ("iceberg", "password-authenticators"):
            (folder / "plugins" / plugin).symlink_to(SERVER / "plugin" / plugin)
        iceberg = {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "iceberg.extended-statistics.enabled": "false",
            "hive.metastore.catalog.dir": (folder / "warehouse").as_uri(),
        }
        write_properties(folder / "catalogs" / "iceberg.properties", iceberg)
        common = {
            "discovery.uri": f"http://127.0.0.1:{ports[0]}",
            "plugin.dir": folder / "plugins",
            "catalog.config-dir": folder / "catalogs",
            "internal-communication.shared-secret": token_hex(),
            "http-server.log.enabled": "false",
            "task.concurrency": 1,  # this and the next two make tiny queries cheaper
            "redistribute-writes": "false",
            "scale-writers": "false",
        }
        logins = make_logins(folder)
        coordinator = login_properties(folder, logins) | {
            "node-scheduler.include-coordinator": str(not workers).lower(),
            "query-manager.required-workers": max(workers, 1),
            "query.max-history": 20,
            "query.min-expire-age": "30s",
            "web-ui.enabled": "false",
        }
        roles = [coordinator, *[{"coordinator": "false"}] * workers]
        nodes = [
            stack.enter_context(
                node(folder, f"node{number}", common | role | {"http-server.http.port": port})
            )
            for number, (port, role) in enumerate(zip(ports, roles, strict=True))
        ]
        for port, (process, log) in zip(ports, nodes, strict=True):
            wait_until_ready(port, process, log)
        target = {"type": "trino", "host": "127.0.0.1", "port": ports[0], "user": "dbt"}
        yield {
            TARGET_VARIABLE: json.dumps(target | {"database": "iceberg"}),
            LOGINS_VARIABLE: json.dumps(logins),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if not (PREFIX / VERSION).exists():
        install()
    with cluster(arguments.workers) as variables:
        return subprocess.run(arguments.command, env=os.environ | variables).returncode


if __name__ == "__main__":
    sys.exit(main())
