"""Which relations exist: read once for each schema, and kept up to date as we build."""

import re
import threading
from collections.abc import Callable

from dbt_assets.core.relation import PARTS, Relation
from dbt_assets.sql.edits import consists_of
from dbt_assets.sql.tokens import Syntax

# `create index` and `insert into` are left out: they are common, and stale names cost queries.
_CHANGES_RELATIONS = re.compile(
    r"\b(create(?! (unique )?index\b)|drop|alter(?! session\b)|(?<!\binsert )into"
    r"|sp_rename|rename|attach)\b",
    re.I,
)
_KEEP_RELATIONS = ("insert", "update", "delete", "merge", "comment", "grant", "revoke")
_REACHES_FAR = re.compile(r"\b(cascade|attach|drop\s+schema|alter\s+schema)\b", re.IGNORECASE)

# Whoever is listing a schema may be waiting for a pooler's session that we are holding.
WAIT_SECONDS = 5.0

StoredName = Callable[[str, bool], str]  # see `Dialect.stored_name`
ListRelations = Callable[[str | None, str, str | None], dict[str, str]]  # `Connection.relations`


def stored_parts(relation: Relation, stored_name: StoredName) -> tuple[str, str, str]:
    """The database, schema and identifier, as the database's own catalog spells them."""
    database, schema, name = (
        stored_name(getattr(relation, part) or "", getattr(relation.quote_policy, part))
        for part in PARTS
    )
    return database, schema, name


class _Listing:
    """A schema's relations. What changes while it is being read counts for more than the reply."""

    def __init__(self) -> None:
        self.relations: dict[str, Relation | None] = {}  # None: it has been removed
        self.is_read = False
        self.reading = threading.Lock()


class Catalog:
    def __init__(self, relations: ListRelations, stored_name: StoredName) -> None:
        self._relations = relations
        self._stored_name = stored_name
        self._schemas: dict[tuple[str, str], _Listing] = {}
        self._stale: set[str] = set()  # names, in lower case, to ask the database about

    def get(self, relation: Relation) -> Relation | None:
        """The relation with its type, if it exists."""
        name = self.key(relation)[2]
        if name.lower() in self._stale:
            return self.refresh(relation)
        found = self._listing(relation).get(name)
        return None if found is None else relation.incorporate(type=found.type)

    def in_schema(self, schema: Relation) -> list[Relation]:
        if self._stale:
            self._schemas.pop(self.key(schema)[:2], None)
        return [found for found in self._listing(schema).copy().values() if found is not None]

    def refresh(self, relation: Relation) -> Relation | None:
        database, schema, name = self.key(relation)
        self.remove(relation)
        for type in self._relations(database, schema, name).values():
            return self.add(relation.incorporate(type=type))
        return None

    def add(self, relation: Relation) -> Relation:
        self._set(relation, relation)
        return relation

    def remove(self, relation: Relation) -> None:
        self._set(relation, None)

    def _set(self, relation: Relation, found: Relation | None) -> None:
        database, schema, name = self.key(relation)
        if listing := self._schemas.get((database, schema)):
            listing.relations[name] = found

    def invalidate(self, relation: Relation) -> None:
        """From now on, ask the database about this name each time."""
        self._stale.add(self.key(relation)[2].lower())

    def notice(self, sql: str, syntax: Syntax) -> None:
        """Invalidate whatever users' own SQL may have made or dropped."""
        if not consists_of(sql, _KEEP_RELATIONS, syntax) and _CHANGES_RELATIONS.search(sql):
            self._stale.update(syntax.names(sql))
            if _REACHES_FAR.search(sql):
                self._schemas.clear()

    def _listing(self, relation: Relation) -> dict[str, Relation | None]:
        place = self.key(relation)[:2]
        listing = self._schemas.get(place) or self._schemas.setdefault(place, _Listing())
        has_turn = not listing.is_read and listing.reading.acquire(timeout=WAIT_SECONDS)
        try:
            if not listing.is_read:
                for name, type in self._relations(*place, None).items():
                    found = self._listed(relation, name, type)
                    listing.relations.setdefault(self._stored_name(name, True), found)
                listing.is_read = True
        finally:
            if has_turn:
                listing.reading.release()
        return listing.relations

    def _listed(self, schema: Relation, name: str, type: str) -> Relation:
        """It is quoted if the bare name would mean another relation, or none."""
        is_bare = name.isidentifier() and self._stored_name(name, False) == self._stored_name(
            name, True
        )
        return schema.incorporate({"identifier": name}, type=type).quote(
            identifier=not is_bare or None
        )

    def key(self, relation: Relation) -> tuple[str, str, str]:
        return stored_parts(relation, self._stored_name)


class UncachedCatalog(Catalog):
    """Asks by name each time, for a database where listing a schema waits for others' DDL."""

    def key(self, relation: Relation) -> tuple[str, str, str]:
        return stored_parts(relation, lambda name, quoted: name)  # the server's collation decides

    def get(self, relation: Relation) -> Relation | None:
        return self.refresh(relation)

    def in_schema(self, schema: Relation) -> list[Relation]:
        types = self._relations(schema.database, schema.schema or "", None)
        return [schema.incorporate({"identifier": name}, type=type) for name, type in types.items()]
