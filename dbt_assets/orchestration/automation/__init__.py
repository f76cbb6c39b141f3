"""What launches runs, and what reports on them: jobs, schedules, sensors and alerts."""
