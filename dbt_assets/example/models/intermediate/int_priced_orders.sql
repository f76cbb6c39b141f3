{{ config(materialized='ephemeral') }}

select
    orders.order_id,
    orders.customer_id,
    orders.product_id,
    orders.quantity,
    orders.status,
    {{ to_dollars('orders.quantity * products.price_cents', 'rates.dollars_per_unit') }} as amount,
    orders.ordered_at,
    orders.loaded_at
from {{ ref('stg_orders') }} as orders
inner join {{ ref('stg_products') }} as products on products.product_id = orders.product_id
left join {{ ref('exchange_rates') }} as rates on rates.currency = orders.currency
