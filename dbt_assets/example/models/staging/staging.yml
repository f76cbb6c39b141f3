models:
  - name: stg_customers
    description: Customers, with the names that the rest of the project uses.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
  - name: stg_orders
    description: Orders, with the names that the rest of the project uses.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: ref('stg_customers'), field: customer_id}
      - name: status
        description: "{{ doc('order_status') }}"
        data_tests:
          - accepted_values:
              arguments: {values: [shipped, returned]}
      - name: quantity
        data_tests:
          - dbt_utils.accepted_range:
              name: usual_quantity
              arguments: {min_value: 1, max_value: 10}
              config: {severity: warn}
  - name: stg_products
    description: Products and their prices.
