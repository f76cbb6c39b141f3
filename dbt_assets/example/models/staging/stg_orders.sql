select
    id as order_id,
    customer_id,
    product_id,
    quantity,
    currency,
    lower(status) as status,
    ordered_at,
    loaded_at
from {{ source('raw', 'orders') }}
