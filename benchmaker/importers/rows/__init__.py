"""The one reader of rows: CSV, TSV, Excel, JSON Lines, JSON and Parquet.

A cell is text, as it was typed. Rows keep the numbers that they have in the file, so that a message
can point to one.
"""

from benchmaker.importers.rows.cells import Layout
from benchmaker.importers.rows.reading import (
    Row,
    first_record,
    frame_rows,
    frame_table,
    read_rows,
    read_table,
)

__all__ = ["Layout", "Row", "first_record", "frame_rows", "frame_table", "read_rows", "read_table"]
