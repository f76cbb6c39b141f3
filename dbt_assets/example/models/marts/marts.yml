models:
  - name: orders
    description: "{{ doc('orders') }}"
    config:
      tags: [finance]
      meta:
        dagster: {owners: ["team:finance"]}
    columns:
      - name: order_id
        description: The order's number.
        data_tests: [unique, not_null]
      - name: status
        description: "{{ doc('order_status') }}"
      - name: amount
        description: In dollars.
        data_tests: [positive]

  - name: daily_revenue
    description: Revenue for each day and category, without returns. Each day is one partition.
    config:
      tags: [finance]
      meta:
        dagster: {owners: ["team:finance"]}
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          name: one_row_a_day_and_category
          arguments: {combination_of_columns: [order_day, category]}
    columns:
      - name: revenue
        description: In dollars.
        data_tests: [positive]

  - name: customers
    description: Every customer, with what they have spent.
    columns:
      - name: customer_key
        data_tests: [unique]
      - name: spent
        description: In dollars, without returns.
        data_tests: [not_null]

exposures:
  - name: sales_dashboard
    type: dashboard
    description: Where the finance team reads revenue and customers.
    owner: {name: finance}
    depends_on: [ref('daily_revenue'), ref('customers')]
