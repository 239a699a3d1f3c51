"""The only Dagster code: assets, ops, sensors, the schedule, and starting the services."""
