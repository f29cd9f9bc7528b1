"""Files and data frames, read as batches of numbers and labels.

`opening` turns what the user gave into parts, one for each file or frame. A part knows a format
and yields chunks of cells. A `ColumnReader` decides what a column's cells mean, and `Table`
joins the two.
"""

from fitline.reading.opening import input_paths, open_table
from fitline.reading.options import ReadOptions
from fitline.reading.table import RawBatch, Table

__all__ = ["RawBatch", "ReadOptions", "Table", "input_paths", "open_table"]
