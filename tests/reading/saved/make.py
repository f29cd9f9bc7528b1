"""Writes the workbooks in this folder. It needs xlwt and odfpy, which the tests do not."""

from datetime import date
from pathlib import Path

ROWS = [["g", "x", "day"], ["Zürich", 1.25, date(1970, 1, 11)], ["Oslo", 3, date(1970, 1, 2)]]

if __name__ == "__main__":
    import pandas as pd
    import xlwt

    folder = Path(__file__).parent
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    frame.to_excel(folder / "table.ods", index=False, engine="odf")
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    sheet = book.add_sheet("data")
    for number, (g, x, day) in enumerate(ROWS):
        sheet.write(number, 0, g)
        sheet.write(number, 1, x)
        sheet.write(number, 2, day, dated)
    book.save(folder / "table.xls")
