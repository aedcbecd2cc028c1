"""What is read off posterior draws: plain functions on arrays."""
