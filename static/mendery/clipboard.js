// Cells as spreadsheets put them on the clipboard: tabs between them, and a line for each row.

// Only a cell with a tab, a line break or a quotation mark is quoted. Any other quotes are text.
const CELL = /(?:"((?:[^"]|"")*)"|([^\t\n]*))(\t|\n|$)/y;

export function readBlock(pasted) {
  const text = pasted.replace(/\r\n?/g, "\n").replace(/\n$/, "");
  const block = [[]];
  CELL.lastIndex = 0;
  for (;;) {
    const [, quoted, plain, end] = CELL.exec(text);
    const isQuoted = /[\t\n"]/.test(quoted ?? "");
    block.at(-1).push(isQuoted ? quoted.replaceAll('""', '"') : plain ?? `"${quoted}"`);
    if (!end) return block;
    if (end === "\n") block.push([]);
  }
}

export function writeBlock(block) {
  const cell = (text) => {
    // A spreadsheet would run such text as a formula. The apostrophe keeps it text there.
    const safe = /^\s*[=+\-@]/.test(text) && Number.isNaN(Number(text)) ? `'${text}` : text;
    return /[\t\n]|^"/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  return block.map((row) => row.map(cell).join("\t")).join("\n");
}
