// Packs trees of items into lanes of rows: each item above its children, and no two overlapping.

/** @typedef {import("../model.js").Item} Item */
/** @typedef {{title: string, first: number, count: number}} Lane */

/**
 * @typedef {object} Layout
 * @property {Lane[]} lanes
 * @property {Item[][]} rows  Each is in time order.
 * @property {Map<Item, number>} rowOf
 */

/**
 * The rectangle that an item and its descendants take up.
 * @typedef {{start: number, end: number, height: number, offset: number, inner: Block[]}} Block
 */

/**
 * Gives each block the highest offset at which it fits, and returns the height of all.
 * @param {Block[]} blocks
 */
function stackBlocks(blocks) {
  if (blocks.length < 2) return blocks.length && blocks[0].height;
  /**
   * By row.
   * @type {number[]}
   */
  const busyUntil = [];
  for (const block of blocks.sort((a, b) => a.start - b.start)) {
    for (let row = 0; row < block.offset + block.height && row < busyUntil.length; row++) {
      if (busyUntil[row] > block.start) block.offset = row + 1;
    }
    for (let row = 0; row < block.height; row++) busyUntil[block.offset + row] = block.end;
  }
  return busyUntil.length;
}

/** @param {Layout} layout @param {string} title @param {Item[]} items  Parents first. */
function addLane(layout, title, items) {
  /** @type {Map<Item, Block>} */
  const blocks = new Map();
  /** @type {Block} */
  const whole = { start: 0, end: 0, height: 0, offset: layout.rows.length - 1, inner: [] };
  for (const item of items) {
    const block = { start: item.start, end: item.end, height: 1, offset: 0, inner: [] };
    ((item.parent && blocks.get(item.parent)) || whole).inner.push(block);
    blocks.set(item, block);
  }
  const outsideIn = [whole, ...blocks.values()];
  for (const block of [...outsideIn].reverse()) {
    block.height = 1 + stackBlocks(block.inner);
    for (const inner of block.inner) {
      block.start = Math.min(block.start, inner.start);
      block.end = Math.max(block.end, inner.end);
    }
  }
  for (const block of outsideIn) for (const inner of block.inner) inner.offset += block.offset + 1;

  layout.lanes.push({ title, first: layout.rows.length, count: whole.height - 1 });
  for (let row = 1; row < whole.height; row++) layout.rows.push([]);
  for (const [item, { offset }] of blocks) {
    layout.rows[offset].push(item);
    layout.rowOf.set(item, offset);
  }
}

/**
 * A row for each owner of one physical CPU.
 * @param {Layout} layout @param {string} title @param {Item[]} turns  Owner by owner.
 */
function addCpuLane(layout, title, turns) {
  const first = layout.rows.length;
  turns.forEach((turn, i) => {
    if (!i || turn.name !== turns[i - 1].name) layout.rows.push([]);
    layout.rows[layout.rows.length - 1].push(turn);
    layout.rowOf.set(turn, layout.rows.length - 1);
  });
  layout.lanes.push({ title, first, count: layout.rows.length - first });
}

/**
 * Lanes come in the order of their first items.
 * @param {Item[]} items @returns {Layout}
 */
export function layOut(items) {
  /** @type {Map<string, Item[]>} */
  const byLane = new Map();
  for (const item of items) {
    const key = `${item.type} ${item.lane}`;
    const members = byLane.get(key) || [];
    members.push(item);
    byLane.set(key, members);
  }
  /** @type {Layout} */
  const layout = { lanes: [], rows: [], rowOf: new Map() };
  for (const members of byLane.values()) {
    (members[0].type === "turn" ? addCpuLane : addLane)(layout, members[0].lane, members);
  }
  for (const row of layout.rows) row.sort((a, b) => a.start - b.start || a.end - b.end);
  return layout;
}
