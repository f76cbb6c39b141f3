import pytest

from dbt_assets.core.relation import Relation
from dbt_assets.engines.tsql.column import TsqlColumn
from dbt_assets.engines.tsql.sql import statements
from dbt_assets.engines.tsql.sql.ordinals import spell_out_ordinals

TABLE = Relation("db", "s", "t", "table", quotes="[]")


@pytest.mark.parametrize(
    ("items", "groups"),
    [
        ("a, t.b", "a,t.b"),
        ("a as x, left(b, 1) y", "a,left(b, 1)"),
        (
            "distinct top (3) x = a + 1, case when b = 1 then c end",
            "a + 1,case when b = 1 then c end",
        ),
        ("a collate Latin1_General_BIN, [b c] [d]", "a collate Latin1_General_BIN,[b c]"),
        ("a, *", "a,2"),
    ],
)
def test_ordinals_become_the_expressions_that_they_stand_for(items, groups):
    query = "select * from (select {}, count(*) n from t group by {}) q order by 1"
    assert spell_out_ordinals(query.format(items, "1,2")) == query.format(items, groups)


def test_a_number_in_an_expression_is_no_ordinal():
    sql = "select 1 + a, b from t group by 1 + a, round(b, 2), b % 2 having 1 = 1"
    assert spell_out_ordinals(sql) == sql


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select count(*) from t order by 1", "select top 5 count(*) from t order by 1"),
        (
            "with a as (select 1 n) select distinct n",
            "with a as (select 1 n) select distinct top 5 n",
        ),
        ("select top 9 a from t", "select top 5 * from ( select top 9 a from t ) as dbt_limited"),
        (
            "select a union select b order by 1",
            "select a union select b order by 1 offset 0 rows fetch next 5 rows only",
        ),
    ],
)
def test_a_limit_keeps_the_querys_order(query, expected):
    assert " ".join(statements.limited(query, 5).split()) == expected


@pytest.mark.parametrize("condition", ["a > 1", "(a is null)", "(a) = (b)", "not (a = 1)"])
def test_a_condition_stays_one(condition):
    assert statements.condition(condition) == condition


@pytest.mark.parametrize(
    "value", ["t.[in]", "iif(a > 1, 1, 0)", "case when a > 1 then 1 end", "(select b where a = 1)"]
)
def test_a_bit_becomes_a_condition(value):
    assert statements.condition(value) == f"({value}) = 1"


def test_inserts_keep_within_the_limits_on_rows_and_size():
    counts = [sql.count("\n") for sql in statements.inserts(TABLE, [["1", None]] * 2001)]
    assert counts == [1000, 1000, 1]
    assert len(list(statements.inserts(TABLE, [["x" * 600_000]] * 4))) == 2


def test_text_keeps_quotes_and_a_backslash_that_ends_a_line():
    assert statements.text("it's") == "N'it''s'"
    assert statements.text("a\\\nb") == "cast(N'' as nvarchar(max)) + N'a\\' + N'\nb'"


def test_names_stay_names_in_another_database():
    odd = TABLE.replace_path(identifier="it's]")
    assert statements.rename(odd, "u", "db") == "exec sp_rename N's.[it''s]]]', N'u', 'OBJECT'"
    assert statements.drop(odd, "other") == (
        "exec(N'use [db]; exec(N''drop table if exists [s].[it''''s]]]'')')"
    )


@pytest.mark.parametrize(
    ("old", "new", "expands"),
    [
        (("varchar", 10), ("varchar", -1), True),
        (("varchar", 10), ("nvarchar", 20), True),
        (("varchar", 10), ("nvarchar", 18), False),
        (("nvarchar", 20), ("varchar", 99), False),
        (("varchar", 10), ("char", 99), False),
        (("varchar", -1), ("varchar", 8000), False),
    ],
)
def test_a_column_widens_only_to_a_type_that_keeps_its_text(old, new, expands):
    old, new = (TsqlColumn.from_catalog("c", *type, 0, 0) for type in (old, new))
    assert old.can_expand_to(new) == expands


def test_only_unlimited_nvarchar_is_trusted_with_any_text():
    types = [("nvarchar", -1), ("nvarchar", 8000), ("varchar", -1)]
    trusted = [TsqlColumn.from_catalog("c", *type, 0, 0).holds_any_text() for type in types]
    assert trusted == [True, False, False]
