"""A project in the usual layers. Each model draws its own mix of SQL and Jinja."""

from random import Random

import yaml

from benchmarks.projects import KINDS, Project, events, snapshot, sources

COLUMNS = ("id", "customer_id", "kind", "amount", "created_at")
MACROS = """
{% macro capped(value, limit=1000) %}{{ return(adapter.dispatch('capped')(value, limit)) }}{% endmacro %}
{% macro default__capped(value, limit) %}least({{ value }}, {{ limit }}){% endmacro %}

{% macro bands(column, edges) -%}
case {% for edge in edges %}when {{ column }} < {{ edge }} then {{ loop.index }} {% endfor %}else 0 end
{%- endmacro %}

{% macro fingerprint(columns) -%}
    {%- set parts = [] -%}
    {%- for column in columns %}{% do parts.append(dbt.cast(column, dbt.type_string())) %}{% endfor -%}
    {{ dbt.hash(dbt.concat(parts)) }}
{%- endmacro %}

{% macro count_regions() %}{{ log(run_query('select count(*) from ' ~ ref('regions'))[0][0]) }}{% endmacro %}

{% test at_least(model, column_name, bound) %}
select {{ column_name }} from {{ model }} where {{ column_name }} < {{ bound }}
{% endtest %}
"""  # noqa: E501
EXTRA_COLUMNS = (
    "a.amount * NUMBER as NAME",
    "row_number() over (partition by a.kind order by a.id) as NAME",
    "case when a.amount > NUMBER then 'high' else 'low' end as NAME",
    "upper(a.kind) || '-NUMBER' as NAME",
    "{{ capped('a.amount', NUMBER) }} as NAME",
    "{{ bands('a.amount', [10, NUMBER, 2000]) }} as NAME",
    "{{ fingerprint(['a.id', 'a.kind']) }} as NAME",
    "{{ dbt.date_trunc('month', 'a.created_at') }} as NAME",
    "a.amount + {{ var('margin', NUMBER) }} as NAME",
    "{% if target.name == 'prod' %}NUMBER{% else %}0{% endif %} as NAME",
    "{% for kind in var('kinds') %}a.kind = '{{ kind }}' as NAME_{{ kind }}"
    "{{ ', ' if not loop.last }}{% endfor %}",
    "{% set NAME_factor = NUMBER %}a.customer_id * {{ NAME_factor }} as NAME",
)
LAYERS = (  # name, share of the models, most parents, materializations to draw from
    ("staging", 0.3, 1, ["view"]),
    ("intermediate", 0.3, 3, ["view"] * 6 + ["ephemeral"]),
    ("marts", 0.25, 3, ["table"] * 3 + ["incremental"]),
    ("reports", 0.15, 2, ["table"]),
)
MODELS_A_FOLDER = 10
LEAF = "reports_0"
"""A table that nothing reads, in a project of any size."""


def layered(size: int) -> Project:
    random = Random(size)
    tables = [f"events_{n}" for n in range(1 + size // 50)]
    files = {
        "macros/shared.sql": MACROS,
        "models/sources.yml": sources(tables),
        "seeds/regions.csv": "id,name\n" + "".join(f"{n},Region {n}\n" for n in range(100)),
        "snapshots/history.sql": snapshot(tables[0]),
    }
    inputs = [f"source('raw', '{table}')" for table in tables]
    for layer, share, most_parents, materializations in LAYERS:
        names = [f"{layer}_{n}" for n in range(max(1, round(size * share)))]
        for start in range(0, len(names), MODELS_A_FOLDER):
            folder = f"models/{layer}/{start // MODELS_A_FOLDER}"
            described = []
            for name in names[start : start + MODELS_A_FOLDER]:
                parents = random.sample(inputs, min(len(inputs), random.randint(1, most_parents)))
                materialized = random.choice(materializations)
                files[f"{folder}/{name}.sql"] = _model(random, parents, materialized)
                described.append(_properties(random, name))
            files[f"{folder}/schema.yml"] = yaml.safe_dump({"models": described}, sort_keys=False)
        inputs = [f"ref('{name}')" for name in names]
    return Project(files, [events(table, 1000) for table in tables])


def _model(random: Random, parents: list[str], materialized: str) -> str:
    config = [] if materialized == "view" else [f"materialized='{materialized}'"]
    config += ["unique_key='id'"] * (materialized == "incremental")
    config += [f"tags=['team_{random.randrange(9)}']"] * (random.random() < 0.2)
    lines = ["{{ config(" + ", ".join(config) + ") }}"] if config else []

    inputs = dict(zip("abc", ("{{ " + parent + " }}" for parent in parents), strict=False))
    if random.random() < 0.5:
        ctes = (f"{name}_rows as (\n    select * from {table}\n)" for name, table in inputs.items())
        lines.append("with " + ",\n".join(ctes))
        inputs = {name: f"{name}_rows" for name in inputs}
    total = " + ".join(f"coalesce({name}.amount, 0)" for name in inputs)
    columns = [f"a.{column}" for column in COLUMNS if column != "amount"]
    columns.append(f"({total}) % {random.randrange(500, 5000)} as amount")
    for n, extra in enumerate(random.sample(EXTRA_COLUMNS, random.randint(0, 3))):
        number = str(random.randrange(11, 999))
        columns.append(extra.replace("NAME", f"extra_{n}").replace("NUMBER", number))
    lines += ["select", ",\n".join(f"    {column}" for column in columns)]
    lines.append(f"from {inputs.pop('a')} as a")
    lines += [f"left join {table} as {name} on {name}.id = a.id" for name, table in inputs.items()]
    if materialized == "incremental":
        newer = "where a.created_at > (select max(created_at) from {{ this }})"
        lines += ["{% if is_incremental() %}", newer, "{% endif %}"]
    return "\n".join(lines) + "\n"


def _properties(random: Random, name: str) -> dict[str, object]:
    possible = {
        "id": (0.7, ["unique", "not_null"]),
        "kind": (0.25, [{"accepted_values": {"arguments": {"values": list(KINDS)}}}]),
        "amount": (0.25, [{"at_least": {"arguments": {"bound": 0}}}]),
    }
    columns = []
    for column in COLUMNS:
        chance, tests = possible.get(column, (0, []))
        tested = {"data_tests": tests} if random.random() < chance else {}
        columns.append({"name": column, "description": f"What {name} has as {column}.", **tested})
    return {"name": name, "description": f"Events, as {name} sees them.", "columns": columns}
