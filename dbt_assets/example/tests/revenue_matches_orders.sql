-- Each day's revenue is the sum of its orders.
select revenue.order_day, revenue.total, sum(orders.amount) as ordered
from (
    select order_day, sum(revenue) as total from {{ ref('daily_revenue') }} group by order_day
) as revenue
inner join {{ ref('orders') }} as orders
    on {{ dbt.date_trunc('day', 'orders.ordered_at') }} = revenue.order_day
where orders.status <> 'returned'
group by revenue.order_day, revenue.total
having sum(orders.amount) <> revenue.total
