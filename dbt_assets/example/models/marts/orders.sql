{{ config(materialized='incremental', unique_key='order_id', event_time='ordered_at') }}

select * from {{ ref('int_priced_orders') }}
{% if is_incremental() %}
where loaded_at >= (select max(loaded_at) from {{ this }})
{% endif %}
