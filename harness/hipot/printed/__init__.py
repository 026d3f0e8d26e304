"""Numbers and tables as papers print them."""
