"""People's own tables, as spreadsheets and scripts save them."""
