"""What to keep of the examples, and which theorem bounds it: a file for each family."""
