sources:
  - name: raw
    description: The shop's own database, as its loader copies it.
    schema: "{{ target.schema }}_raw"
    tables:
      - name: customers
        description: One row for each customer, overwritten when it changes.
        columns:
          - name: id
            data_tests: [unique]
      - name: orders
        description: One row for each order. Rows are only added.
        config:
          loaded_at_field: loaded_at
          freshness:
            warn_after: {count: 26, period: hour}
            error_after: {count: 3, period: day}
        columns:
          - name: id
            data_tests: [not_null]
