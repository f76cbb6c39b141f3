# Schedules and sensors for Dagster. Without this file they all exist, but start stopped.
enabled: true

schedule:
  cron: "0 6 * * *"
  timezone: UTC
  retries: 1

jobs:
  - name: refresh_orders
    description: Keeps orders and revenue current through the day.
    select: stg_orders+
    cron: "30 * * * *"
    skip_unchanged: true  # most hours bring no new order
    publish_after_tests: true  # a bad order never reaches the dashboard

sensors:
  new_rows:
    every: 1 minute

assets:
  - select: path:models/marts
    freshness:
      warn_after: 25 hours
      fail_after: 2 days
  # Keep names and addresses out of the checks' results.
  - select: source:raw.customers stg_customers customers customers_history
    failing_rows: 0
