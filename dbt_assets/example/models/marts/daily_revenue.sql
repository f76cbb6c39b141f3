{{ config(
    materialized='incremental',
    incremental_strategy='microbatch',
    event_time='order_day',
    batch_size='day',
    begin=first_day() | string
) }}

select
    {{ dbt.date_trunc('day', 'orders.ordered_at') }} as order_day,
    products.category,
    count(*) as order_count,
    sum(orders.amount) as revenue
from {{ ref('orders') }} as orders
inner join {{ ref('stg_products') }} as products on products.product_id = orders.product_id
where orders.status <> 'returned'
group by {{ dbt.date_trunc('day', 'orders.ordered_at') }}, products.category
