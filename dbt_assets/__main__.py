from dbt_assets.cli import main

main()
