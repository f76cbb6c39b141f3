models:
  - name: int_priced_orders
    description: Orders with their amounts in dollars.
    columns:
      - name: amount
        data_tests: [not_null]
  - name: int_customer_orders
    description: What each customer has ordered, and has paid for.

unit_tests:
  - name: returns_are_not_spending
    model: int_customer_orders
    given:
      - input: ref('orders')
        rows:
          - {customer_id: 1, status: shipped, amount: 10}
          - {customer_id: 1, status: returned, amount: 5}
    expect:
      rows:
        - {customer_id: 1, order_count: 2, spent: 10}
