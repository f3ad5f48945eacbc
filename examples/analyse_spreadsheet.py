"""A model explores an uploaded spreadsheet with pandas, mends its own mistake, and draws a chart.

    pip install pandas matplotlib openpyxl
    python analyse_spreadsheet.py [FOLDER]

The guest can import what this Python has installed. The chart is saved in FOLDER.
"""

import sys
import tempfile
from pathlib import Path

import openpyxl

import stockade

UNITS = {
    "North": [120, 135, 160, 158, 190, 214],
    "South": [200, 188, 176, 181, 165, 150],
    "West": [60, 82, 95, 130, 142, 171],
}

# What a model might write, turn by turn, having read each result.
LOOK_AROUND = """
import os
upload = os.listdir()[0]
upload
"""
LOAD = """
import pandas as pd
sales = pd.read_excel(upload)
sales.head(4)
"""
MISTAKE = "sales['Revenue'] = sales['Units'] * sales['Price']"
MEND = """
sales['Revenue'] = sales['Units'] * sales['Unit price']
sales.groupby('Region')['Revenue'].sum().to_dict()
"""
DRAW = """
import matplotlib.pyplot as plt
monthly = sales.pivot(index='Month', columns='Region', values='Revenue')
monthly.plot(marker='o', title='Revenue by region', ylabel='Revenue ($)', ylim=(0, None))
plt.savefig('revenue.png')
plt.show()
"""


def make_spreadsheet(path: Path) -> None:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.append(["Month", "Region", "Units", "Unit price"])
    for region, counts in UNITS.items():
        for month, units in enumerate(counts, start=1):
            sheet.append([f"2025-{month:02}", region, units, 12.5])
    book.save(path)


def take_turn(box: stockade.Sandbox, title: str, code: str) -> stockade.Result:
    result = box.run(code)
    print(f"\n== {title} ({result.status}, on the {result.tier} tier)\n{result}")
    return result


def main() -> None:
    chart = Path(sys.argv[1] if sys.argv[1:] else ".", "revenue.png")
    with tempfile.TemporaryDirectory() as folder, stockade.Sandbox() as box:
        make_spreadsheet(Path(folder, "sales.xlsx"))
        box.files.upload(Path(folder, "sales.xlsx"), "sales.xlsx")

        take_turn(box, "Light code stays in WebAssembly", LOOK_AROUND)
        take_turn(box, "pandas moves the sandbox, with its files and variables", LOAD)
        take_turn(box, "A wrong guess at a column's name", MISTAKE)
        take_turn(box, "The table is still there", MEND)
        drawn = take_turn(box, "A chart", DRAW)

        # An application would show `drawn.displays` at once, and offer the files.
        print(f"\nDownloading {drawn.files[0]} to {chart}")
        box.files.download(drawn.files[0], chart)


if __name__ == "__main__":
    main()
