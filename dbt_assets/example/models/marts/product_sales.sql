select
    cast(products.product_id as integer) as product_id,
    cast(products.product_name as varchar(100)) as product_name,
    cast(coalesce(sum(orders.quantity), 0) as integer) as units_sold,
    cast(coalesce(sum(orders.amount), 0) as decimal(16, 2)) as revenue
from {{ ref('stg_products') }} as products
left join {{ ref('orders') }} as orders
    on orders.product_id = products.product_id and orders.status <> 'returned'
group by products.product_id, products.product_name
