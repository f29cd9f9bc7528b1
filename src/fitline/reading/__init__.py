"""Files and data frames, read as batches of numbers and labels.

1. `opening` turns what the user gave into a `Table` of parts, one for each file or frame.
2. A part, from `formats`, yields blocks of cells that are not yet interpreted.
3. A `Reader` takes the rows of `totals` out, and has `cells` decide what each column means.
4. `staging` keeps the batches as `chunks`, and looks over the `profiles` of a training table.

What was decided becomes the `conventions` that a model saves.
"""

from fitline.reading.opening import input_paths, open_table
from fitline.reading.options import ReadOptions
from fitline.reading.table import Table

__all__ = ["ReadOptions", "Table", "input_paths", "open_table"]
