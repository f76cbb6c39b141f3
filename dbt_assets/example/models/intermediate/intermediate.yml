models:
  - name: int_priced_orders
    description: Orders with their amounts in dollars.
    columns:
      - name: amount
        data_tests: [not_null]
  - name: int_customer_orders
    description: What each customer has ordered, and has paid for.
