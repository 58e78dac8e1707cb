"""What a manager asks of the plant: the report, what is due, and the weekly digest."""
