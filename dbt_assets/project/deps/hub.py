"""The package hub's API."""

import os
import re
from typing import Any

import msgspec
from msgspec import Struct

from dbt_assets.core.errors import ProjectError
from dbt_assets.project.deps.download import NotFoundError, OfflineError, download

DEFAULT_URL = "https://hub.getdbt.com"


class Downloads(Struct):
    tarball: str


class Release(Struct):
    downloads: Downloads
    packages: list[dict[str, Any]] | None = None
    require_dbt_version: str | list[str] | None = None


class HubPackage(Struct):
    name: str
    namespace: str
    versions: dict[str, Release]
    redirectnamespace: str | None = None
    redirectname: str | None = None

    @property
    def successor(self) -> str | None:
        moved = f"{self.redirectnamespace or self.namespace}/{self.redirectname or self.name}"
        return moved if self.redirectnamespace or self.redirectname else None


def hub_package(name: str) -> HubPackage:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII):
        fix = "Write it like dbt-labs/dbt_utils."
        raise ProjectError(f"'{name}' is not the name of a hub package.", fix=fix)
    hub = os.environ.get("DBT_PACKAGE_HUB_URL") or DEFAULT_URL
    try:
        return msgspec.json.decode(
            download(f"{hub.rstrip('/')}/api/v1/{name}.json"), type=HubPackage
        )
    except NotFoundError:
        fix = "Check its owner and name. Names have underscores, as in dbt-labs/dbt_utils."
        raise ProjectError(f"The hub has no package {name}.", fix=fix) from None
    except ValueError:
        fix = "Check DBT_PACKAGE_HUB_URL, and that no proxy asks for a login."
        raise OfflineError(f"The hub's answer about {name} is not a package.", fix=fix) from None
