"""Microsoft Fabric Warehouse and SQL Server. `fabric/` and `sqlserver` hold their differences."""
