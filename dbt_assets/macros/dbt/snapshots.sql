{#
    `plan` is materializations.snapshot.Plan. In these queries `source_data` is the snapshot's query
    and `snapshotted_data` is its table, the names that custom strategies expect.
#}

{% macro default__snapshot_get_time() %}cast({{ current_timestamp() }} as {{ dbt.type_timestamp() }}){% endmacro %}


{% macro default__snapshot_hash_arguments(args) -%}
    md5({% for arg in args %}coalesce(cast({{ arg }} as varchar), ''){{ " || '|' || " if not loop.last }}{% endfor %})
{%- endmacro %}


{% macro snapshot_version_columns(plan, scd_id, updated_at, valid_from, valid_to=none, is_deleted=false) -%}
    {%- set open_end = 'nullif(' ~ valid_from ~ ', ' ~ valid_from ~ ')' -%}
    {{ scd_id }} as {{ plan.meta.dbt_scd_id }},
    {{ updated_at }} as {{ plan.meta.dbt_updated_at }},
    {{ valid_from }} as {{ plan.meta.dbt_valid_from }},
    {{ valid_to or ('coalesce(' ~ open_end ~ ', ' ~ plan.open_end ~ ')' if plan.open_end else open_end) }}
        as {{ plan.meta.dbt_valid_to }}
    {%- if plan.hard_deletes == 'new_record' %},
    '{{ is_deleted }}' as {{ plan.meta.dbt_is_deleted }}
    {%- endif %}
{%- endmacro %}


{% macro snapshot_is_current(plan, table) -%}
    {%- set valid_to = table ~ '.' ~ plan.meta.dbt_valid_to -%}
    ({{ valid_to }} is null{{ ' or ' ~ valid_to ~ ' = ' ~ plan.open_end if plan.open_end }})
{%- endmacro %}


{% macro default__snapshot_first_versions_sql(plan, source) -%}
select source_data.*, {{ snapshot_version_columns(plan, plan.scd_id, plan.updated_at, plan.updated_at) }}
from {{ source }} as source_data
{%- endmacro %}


{#
    The versions to add ('insert') and to close ('update', 'delete').

    A version starts at its `updated_at`, unless the key's history already reaches past that, as
    when a deleted row comes back unchanged. Then it starts now, so that no two versions overlap.
#}
{% macro default__snapshot_changes_sql(plan, source, target, columns) -%}
{%- set meta, now = plan.meta, snapshot_get_time() -%}
{%- set same_key = keys_match('snapshotted_data', 'source_data', plan.keys) -%}
{%- set is_tombstone = "snapshotted_data." ~ meta.dbt_is_deleted ~ " = 'True'" if plan.hard_deletes == 'new_record' else '1 = 0' -%}
with changed as (
    select
        source_data.*,
        {{ plan.scd_id }} as dbt_new_id,
        {{ plan.updated_at }} as dbt_new_time,
        snapshotted_data.{{ meta.dbt_scd_id }} as dbt_old_id,
        coalesce(snapshotted_data.{{ meta.dbt_valid_from }}, (
            select max(history.{{ meta.dbt_valid_to }}) from {{ target }} as history
            where snapshotted_data.{{ meta.dbt_scd_id }} is null
                and {{ keys_match('history', 'source_data', plan.keys) }}
        )) as dbt_history_end
    from {{ source }} as source_data
    left join {{ target }} as snapshotted_data
        on {{ same_key }} and {{ snapshot_is_current(plan, 'snapshotted_data') }}
    where snapshotted_data.{{ meta.dbt_scd_id }} is null or {{ is_tombstone }} or ({{ plan.row_changed }})
),

timed as (
    select
        changed.*,
        case
            when dbt_history_end is null or dbt_new_time > dbt_history_end then dbt_new_time
            when {{ now }} > dbt_history_end then {{ now }}
            else dbt_history_end
        end as dbt_start,
        case
            when dbt_history_end is null or dbt_new_time > dbt_history_end then dbt_new_id
            else {{ snapshot_hash_arguments(['dbt_new_id', 'dbt_history_end', now]) }}
        end as dbt_id
    from changed
)
{%- if plan.hard_deletes != 'ignore' %},

deleted as (
    select
        snapshotted_data.*,
        case
            when {{ meta.dbt_valid_from }} > {{ now }} then {{ meta.dbt_valid_from }} else {{ now }}
        end as dbt_end
    from {{ target }} as snapshotted_data
    where {{ snapshot_is_current(plan, 'snapshotted_data') }}
        {%- if plan.hard_deletes == 'new_record' %}
        and coalesce(snapshotted_data.{{ meta.dbt_is_deleted }}, 'False') <> 'True'
        {%- endif %}
        and not exists (select 1 from {{ source }} as source_data where {{ same_key }})
)
{%- endif %}

select 'insert' as dbt_change_type, {{ quoted_columns(columns) }},
    {{ snapshot_version_columns(plan, 'dbt_id', 'dbt_new_time', 'dbt_start') }}
from timed
union all
select 'update', {{ quoted_columns(columns) }},
    {{ snapshot_version_columns(plan, 'dbt_old_id', 'dbt_new_time', 'dbt_start', 'dbt_start') }}
from timed where dbt_old_id is not null
{%- if plan.hard_deletes != 'ignore' %}
union all
select 'delete', {{ quoted_columns(columns) }},
    {{ snapshot_version_columns(plan, meta.dbt_scd_id, 'dbt_end', 'dbt_end', 'dbt_end') }}
from deleted
{%- endif %}
{%- if plan.hard_deletes == 'new_record' %}
union all
select 'insert', {{ quoted_columns(columns) }},
    {{ snapshot_version_columns(plan, snapshot_hash_arguments([meta.dbt_scd_id, now]), 'dbt_end', 'dbt_end', is_deleted=true) }}
from deleted
{%- endif %}
{%- endmacro %}


{% macro default__snapshot_merge_sql(target, source, insert_cols) -%}
{%- set meta = snapshot_plan.meta -%}
{{ get_update_sql(target, source, [meta.dbt_valid_to], [
    "DBT_INTERNAL_SOURCE.dbt_change_type <> 'insert'",
    'DBT_INTERNAL_SOURCE.' ~ meta.dbt_scd_id ~ ' = DBT_INTERNAL_DEST.' ~ meta.dbt_scd_id,
    keys_match('DBT_INTERNAL_SOURCE', 'DBT_INTERNAL_DEST', snapshot_plan.keys),
    snapshot_is_current(snapshot_plan, 'DBT_INTERNAL_DEST'),
]) }};

insert into {{ target }} ({{ insert_cols | join(', ') }})
select {{ insert_cols | join(', ') }} from {{ source }} where dbt_change_type = 'insert'
{%- endmacro %}
