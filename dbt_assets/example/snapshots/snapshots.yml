snapshots:
  - name: customers_history
    description: Every version of each customer, found by the time of its last change.
    relation: source('raw', 'customers')
    config:
      unique_key: id
      strategy: timestamp
      updated_at: updated_at

  - name: prices_history
    description: Every price that each product has had, found by comparing it.
    relation: ref('stg_products')
    config:
      unique_key: product_id
      strategy: check
      check_cols: [price_cents]
      hard_deletes: invalidate
    columns:
      - name: dbt_scd_id
        data_tests: [unique]
