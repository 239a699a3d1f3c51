"""What `catalog status` and `catalog problems` show."""
