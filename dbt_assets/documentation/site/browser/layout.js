// Placing a graph's boxes in layers from left to right, with few crossings.

const BOX = { height: 42, gapX: 56, gapY: 14, lane: 6 };
const MOST_WAYPOINTS = 3000; // beyond that, long edges run straight, behind the boxes
const SWEEPS = 6;

/** Gives each box `x` and `y`, and each edge the `stops` that it passes. There are no cycles. */
function layOut(boxes, edges) {
  for (const box of boxes) Object.assign(box, { before: [], after: [], height: BOX.height, y: 0 });
  assignLayers(boxes, edges);
  const span = (edge) => edge.to.layer - edge.from.layer;
  const routed = edges.reduce((sum, edge) => sum + span(edge) - 1, 0) <= MOST_WAYPOINTS;
  const places = [...boxes];
  for (const edge of edges) {
    const stops = Array.from({ length: routed ? span(edge) - 1 : 0 }, (_, index) => (
      { layer: edge.from.layer + index + 1, before: [], after: [], height: BOX.lane, width: 0, y: 0 }
    ));
    places.push(...stops);
    edge.stops = [edge.from, ...stops, edge.to];
    edge.stops.slice(1).forEach((stop, index) => {
      stop.before.push(edge.stops[index]);
      edge.stops[index].after.push(stop);
    });
  }
  let x = 0;
  for (const layer of layersOf(places)) {
    const width = largest(layer, (place) => place.width);
    for (const place of layer) Object.assign(place, { x, width });
    x += width + BOX.gapX + Math.min(layer.length * 2, 200);
  }
  let bottom = 0;
  for (const island of islandsOf(places)) {
    arrange(layersOf(island));
    const shift = bottom + largest(island, (place) => place.height / 2 - place.y);
    for (const place of island) place.y += shift;
    bottom = largest(island, (place) => place.y + place.height / 2) + BOX.gapY;
  }
}

const largest = (items, measure) => items.reduce((most, item) => Math.max(most, measure(item)), -Infinity);

function layersOf(places) {
  return [...groupBy(places, (place) => place.layer)].sort(([a], [b]) => a - b).map(([, layer]) => layer);
}

/** The parts that no edge joins, the largest first. */
function islandsOf(places) {
  const [left, islands] = [new Set(places), []];
  for (const first of left) {
    islands.push(reach([first], (place) => [...place.before, ...place.after]));
    for (const place of islands.at(-1)) left.delete(place);
  }
  return islands.sort((a, b) => b.length - a.length);
}

function arrange(layers) {
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of [...layers].reverse()) settle(layer, (place) => place.after);
    for (const layer of layers) settle(layer, (place) => place.before);
  }
}

/** A box is one layer past its last input; one with no inputs sits just before its first reader. */
function assignLayers(boxes, edges) {
  const out = groupBy(edges, (edge) => edge.from);
  for (const box of boxes) Object.assign(box, { layer: 0, waiting: 0 });
  for (const edge of edges) edge.to.waiting++;
  const roots = boxes.filter((box) => !box.waiting);
  const ready = [...roots];
  for (const box of ready) {
    for (const { to } of out.get(box) ?? []) {
      to.layer = Math.max(to.layer, box.layer + 1);
      if (!--to.waiting) ready.push(to);
    }
  }
  for (const root of roots.filter((box) => out.has(box))) {
    root.layer = out.get(root).reduce((first, { to }) => Math.min(first, to.layer), Infinity) - 1;
  }
}

/** Moves each place towards its neighbours. Those that would overlap move as one block. */
function settle(layer, neighbours) {
  for (const place of layer) {
    const near = neighbours(place);
    place.wanted = near.length ? near.reduce((sum, other) => sum + other.y, 0) / near.length : place.y;
  }
  layer.sort((a, b) => a.wanted - b.wanted);
  const blocks = [];
  let offset = 0;
  for (const place of layer) {
    place.offset = offset + place.height / 2;
    offset += place.height + BOX.gapY;
    const block = { size: 1, shift: place.wanted - place.offset };
    while (blocks.length && blocks.at(-1).shift >= block.shift) {
      const above = blocks.pop();
      block.shift = (block.shift * block.size + above.shift * above.size) / (block.size + above.size);
      block.size += above.size;
    }
    blocks.push(block);
  }
  const shifts = blocks.flatMap((block) => Array(block.size).fill(block.shift));
  layer.forEach((place, index) => (place.y = place.offset + shifts[index]));
}
