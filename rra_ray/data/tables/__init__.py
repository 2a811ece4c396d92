"""Reading CSV and Parquet tables, as databases ship them and as people save them."""
