"""dbt_project.yml, profiles.yml, installed packages, and the layering of configs."""
