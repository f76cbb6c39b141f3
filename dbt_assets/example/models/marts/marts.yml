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

  - name: product_sales
    description: What each product has sold. Its contract keeps the columns as they are.
    config:
      contract: {enforced: true}
    columns:
      - {name: product_id, data_type: integer}
      - {name: product_name, data_type: varchar(100)}
      - {name: units_sold, data_type: integer}
      - {name: revenue, data_type: "decimal(16, 2)"}

exposures:
  - name: sales_dashboard
    type: dashboard
    description: Where the finance team reads revenue and customers.
    owner: {name: finance}
    depends_on: [ref('daily_revenue'), ref('customers'), ref('product_sales')]
