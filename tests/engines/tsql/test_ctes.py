"""CTEs are moved to the front of their statement, and every name keeps its meaning."""

import random
import sqlite3

import pytest
import sqlglot
from sqlglot import exp

from dbt_assets.engines.tsql.sql.ctes import flatten


def flat(sql, case_sensitive=False):
    return " ".join(flatten(sql, lambda: case_sensitive).split())


@pytest.mark.parametrize(
    ("nested", "expected"),
    [
        (
            "select * from (with a as (select 1 n) select * from a) q",
            "with a as (select 1 n) select * from ( select * from a) q",
        ),
        (
            "WITH a AS (with b (n) as (select 1) select * from b) select * from a",
            "WITH b (n) as (select 1), a AS ( select * from b) select * from a",
        ),
        (
            "with a as (with a as (select 1 n) select a.n from a join a o on 1=1) select * from a",
            "with a__2 as (select 1 n), a as ( select a.n from a__2 as a join a__2 o on 1=1)"
            " select * from a",
        ),
        (  # the table `t` is not to be captured
            "select * from t, (with [t] as (select 1 t) select t from [t] with (nolock)) q",
            "with [t__2] as (select 1 t)"
            " select * from t, ( select t from [t__2] as [t] with (nolock)) q",
        ),
        (
            "create view v as select * from (with a as (select 1 n) select * from a) q",
            "create view v as with a as (select 1 n) select * from ( select * from a) q",
        ),
        (
            "create table t as (with a as (select 1 n) select * from a)",
            "create table t as with a as (select 1 n) ( select * from a)",
        ),
        (
            "insert into t (n) with a as (select 1 n) select n from a",
            "with a as (select 1 n) insert into t (n) select n from a",
        ),
        (
            "delete from t select 1 union all select (with a as (select 1 n) select n from a)",
            "delete from t ;with a as (select 1 n) select 1 union all select ( select n from a)",
        ),
        (
            "merge t using (with a as (select 1 n) select n from a) s on 1=1"
            " when matched then update set n = 1;",
            "with a as (select 1 n) merge t using ( select n from a) s on 1=1"
            " when matched then update set n = 1;",
        ),
        (
            "select * from (;with a as (select 1 n) select * from a; -- end\n) q",
            "with a as (select 1 n) select * from ( select * from a -- end ) q",
        ),
        (
            "with e as (select 1 n) ;with a as (select n from e) select * from a",
            "with e as (select 1 n), a as (select n from e) select * from a",
        ),
        (
            "with r as (with r as (select 1 n union all select n from r) select n from r) select 1",
            "with r__2 as (select 1 n union all select n from r__2 as r),"
            " r as ( select n from r__2 as r) select 1",
        ),
        (
            "select 1 from a, (with a as (select 1 a) select trim('x' from a), dbo.a(a) from a, s.a"
            " where 1 is distinct from a order by 1, a) q",
            "with a__2 as (select 1 a) select 1 from a, ( select trim('x' from a), dbo.a(a)"
            " from a__2 as a, s.a where 1 is distinct from a order by 1, a) q",
        ),
    ],
)
def test_ctes_are_hoisted(nested, expected):
    assert flat(nested) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "with a as (select 1 n) , /* two */ b as (select 2 n)\nselect * from a, b;",
        "select '(with a as (', [(with a as (] /* /* */ (with a as ( */ -- (with a as (",
        "select * from (select * from t with (nolock)) q; select top 1 with ties n from t",
        "select * from (select * from openjson(@j) with (n int)) q",
        "with xmlnamespaces ('u' as n) select 1",
        "select * from (with a as (select 1 n) select * from a",
        "if exists (with a as (select 1 n) select * from a) print 'x'",
    ],
)
def test_other_text_is_untouched(sql):
    assert flatten(sql, lambda: False) == sql


def test_the_collation_says_whether_another_case_is_the_same_name():
    sql = "with a as (select 1 n) select * from (with A as (select 2 n) select * from a) q"
    assert flat(sql, case_sensitive=True).endswith("( select * from a) q")
    assert flat(sql, case_sensitive=False).endswith("( select * from A__2 as a) q")


def test_deep_nesting_needs_no_recursion():
    sql = "with a as (" * 2000 + "select 1 n" + ") select * from a" * 2000
    assert flat(sql).count("with") == 1


def random_query(chance, visible, depth):
    """It gives one column, `n`, whose value tells which relation each name meant."""
    own = chance.sample(["a", "b", "a__2", "t"], chance.randint(0, 2) if depth else 0)
    ctes = []
    for place, name in enumerate(own):
        # In SQLite, as in T-SQL, a CTE's own name and its later siblings' are not the outer ones.
        body = random_query(chance, visible - set(own[place:]), depth - 1)
        ctes.append(f"{chance.choice(['{}', '[{}]']).format(name)} as ({body}) /* with */")
        visible = visible | {name}
    values, tables = [str(chance.randrange(1000))], []
    for place, name in enumerate(chance.sample(sorted(visible), min(len(visible), 2))):
        alias = chance.choice(["", f" x{place}", f" as x{place}"])
        tables.append(name + alias)
        values.append(f"{alias.split()[-1] if alias else name}.n * {place + 2}")
    if depth and chance.random() < 0.4:
        tables.append(f"({random_query(chance, visible, depth - 1)}) as derived")
        values.append("derived.n")
    if depth and chance.random() < 0.3:
        values.append(f"({random_query(chance, visible, depth - 1)})")
    source = f" from {chance.choice([', ', ' cross join ']).join(tables)}" if tables else ""
    return f"{'with ' if ctes else ''}{', '.join(ctes)} select {' + '.join(values)} as n{source}"


def test_random_queries_give_the_same_answer_once_flat():
    database, chance, changed = sqlite3.connect(":memory:"), random.Random(7), 0
    database.executescript("create table t as select 7 as n; create table b as select 11 as n")
    for _ in range(200):
        nested = random_query(chance, {"t", "b"}, 3)
        result = flatten(nested, lambda: False)
        changed += result != nested
        tree = sqlglot.parse_one(result, "tsql")
        assert all(clause.parent is tree for clause in tree.find_all(exp.With)), nested
        assert flatten(result, lambda: False) == result
        # SQLite lets a CTE see later ones, so the table's name is pinned down as T-SQL reads it.
        seen = set()
        for scope in (*tree.ctes, tree):
            for table in scope.find_all(exp.Table):
                if table.name not in seen and table.find_ancestor(exp.CTE, exp.With) in (
                    scope,
                    None,
                ):
                    table.set("db", exp.to_identifier("main"))
            seen.add(scope.alias)
        pinned = tree.sql("sqlite")
        assert database.execute(pinned).fetchall() == database.execute(nested).fetchall(), nested
    assert changed > 100
