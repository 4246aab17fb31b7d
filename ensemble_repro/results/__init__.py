"""Results: the table, its files, and comparing two of them."""
