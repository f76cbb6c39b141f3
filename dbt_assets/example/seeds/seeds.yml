seeds:
  - name: products
    description: What the shop sells. A price is the same number in every currency.
    columns:
      - name: product_id
        data_tests: [unique, not_null]
  - name: exchange_rates
    description: Made-up, fixed rates.
    config:
      column_types:
        dollars_per_unit: decimal(10, 4)
    columns:
      - name: currency
        data_tests: [unique]
