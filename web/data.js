// Reads the tables that src/output/html/data.c wrote into the page.

/** @typedef {Record<string, any>} Row  A value that is not known is null. */

const pageData = JSON.parse(String(/** @type {Element} */ (document.getElementById("data")).textContent));

/** @type {Map<string, Row[]>} */
const rowsByTable = new Map();

/**
 * The bytes after which long texts were cut, or null.
 * @type {number | null}
 */
export const textLimit = pageData.text_limit;

/**
 * A table that is absent is empty.
 * @param {string} name @returns {Row[]}
 */
export function table(name) {
  const rows = rowsByTable.get(name) || unpack(pageData.tables[name] || { columns: [], rows: [] });
  rowsByTable.set(name, rows);
  return rows;
}

/** @param {{columns: string[], rows: any[][]}} packed */
function unpack({ columns, rows }) {
  return rows.map(cells => {
    /** @type {Row} */
    const row = {};
    cells.forEach((cell, i) => {
      row[columns[i]] = typeof cell === "number" && cell < 0 ? pageData.texts[-1 - cell] : cell;
    });
    return row;
  });
}
