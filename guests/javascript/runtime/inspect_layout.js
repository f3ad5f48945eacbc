// Breaks an inspected object's entries into lines where Node would.

const SEPARATOR = ", ".length;

/** How many columns suit a list of short entries: 1 if it should have none. */
function columnCount(entries, count, { indent, options }) {
  const widths = entries.slice(0, count).map((entry) => entry.length + SEPARATOR);
  const total = widths.reduce((sum, width) => sum + width, 0);
  const widest = widths.reduce((most, width) => Math.max(most, width), 0);
  const isEven = total / widest > 5 || widest <= 6 + SEPARATOR;
  if (!isEven || 3 * widest + indent >= options.breakLength) return 1;
  // Aims at a square block, given that characters are about 2.5 times as high as they are wide.
  const cell = Math.max(widest - 3 - Math.sqrt(widest - total / entries.length), 1);
  const square = Math.round(Math.sqrt(2.5 * cell * count) / cell);
  const fitting = Math.floor((options.breakLength - indent) / widest);
  return Math.min(square, fitting, 4 * options.compact, 15);
}

function inColumns(entries, shape) {
  const count = entries.length - (shape.hasTail ? 1 : 0);
  const columns = columnCount(entries, count, shape);
  if (columns <= 1) return entries;
  const widths = new Array(columns).fill(0);
  let alignRight = true;
  for (let i = 0; i < count; i++) {
    widths[i % columns] = Math.max(widths[i % columns], entries[i].length);
    alignRight &&= typeof shape.list[i] === "number" || typeof shape.list[i] === "bigint";
  }
  const rows = [];
  for (let start = 0; start < count; start += columns) {
    const row = entries.slice(start, Math.min(start + columns, count));
    const cells = row.map((entry, column) => {
      const padding = " ".repeat(widths[column] - entry.length);
      const [before, after] = alignRight ? [padding, ""] : ["", padding];
      return column === row.length - 1 ? before + entry : `${before}${entry}, ${after}`;
    });
    rows.push(cells.join(""));
  }
  return [...rows, ...entries.slice(count)];
}

function fitsOneLine(entries, { open, height, indent, options }) {
  if (options.compact !== true && !(height < options.compact)) return false;
  const length = entries.reduce((sum, entry) => sum + entry.length + SEPARATOR, 0);
  const fits = length + indent + open.length + 10 <= options.breakLength;
  return fits && ![open, ...entries].some((text) => text.includes("\n"));
}

/** `shape.height` counts the levels of objects inside; `shape.list` is the array, if it is one. */
export function layOut(entries, shape) {
  const { open, close, list, indent, options } = shape;
  const tabulate = list && entries.length > 6 && options.compact >= 1 && options.compact !== true;
  const lines = tabulate ? inColumns(entries, shape) : entries;
  if (lines === entries && fitsOneLine(entries, shape)) {
    return `${open} ${entries.join(", ")} ${close}`;
  }
  const newline = `\n${" ".repeat(indent)}`;
  return `${open}${newline}  ${lines.join(`,${newline}  `)}${newline}${close}`;
}
