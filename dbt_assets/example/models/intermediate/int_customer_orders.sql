select
    customer_id,
    count(*) as order_count,
    sum(case when status = 'returned' then 0 else amount end) as spent
from {{ ref('orders') }}
group by customer_id
