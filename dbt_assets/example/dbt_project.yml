name: shop
profile: shop

# A stand-in for your loader: it fills the raw tables with made-up rows, up to today.
on-run-start:
  - "{{ load_raw_data() }}"

vars:
  days_of_history: 30
  # Try: dbt-assets build --publish-after-tests --vars 'bad_order: true'
  bad_order: false

models:
  shop:
    staging:
      +materialized: view
    intermediate:
      +materialized: view
    marts:
      +materialized: table
