#include <penstock/service/detail/page.hpp>

namespace penstock::detail::page {

const char* const html = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Streams</title>
<link rel="stylesheet" href="page.css">
<script src="page.js" defer></script>
<header><h1>Streams</h1><a href="health">health</a><a href="metrics">metrics</a></header>
<div id="health" role="status">Loading</div>
<main id="streams"></main>
<table><tbody id="rows"></tbody></table>
</html>
)";

const char* const style = R"(
:root { color-scheme: light dark; --line: #8a94a0; --good: #23863c; --bad: #d43d2f; --fill: #3f86d9; }
body { font: 14px system-ui, sans-serif; margin: 1.5rem; }
header { display: flex; gap: 1rem; align-items: baseline; }
h1 { font-size: 1.4rem; margin: 0 auto 0 0; }
h2 { font-size: 1.05rem; margin: 1.4rem 0 0; overflow-wrap: anywhere; }
p { margin: .3rem 0; overflow-wrap: anywhere; }
td { padding: .2rem 1.2rem .2rem 0; }
table { margin-top: 1.2rem; }
.good { color: var(--good); }
.bad { color: var(--bad); }
.picture { overflow-x: auto; }
svg text { fill: CanvasText; font-size: 12px; text-anchor: middle; }
svg .kind { font-weight: 600; }
svg .detail { opacity: .7; font-size: 11px; }
svg path { fill: none; stroke: var(--line); }
svg .box { fill: Canvas; stroke: var(--line); }
svg .boundary .box { stroke-dasharray: 4 3; }
svg .culprit .box { stroke: var(--bad); stroke-width: 3; }
svg .level { fill: var(--fill); }
)";

// Whatever comes from the service goes into the page by `textContent`, so it stays text.
const char* const script = R"js('use strict';
const box = {width: 160, height: 62, across: 232, down: 80};
const verbs = {running: 'Busy in', holding_back: 'Held back by', no_element: 'Waits for an element from',
               no_thread: 'Waits for a thread to run'};
const short = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
const sections = new Map();  // by the name of the stream
const recent = [];           // the last few states, over which rates are taken

function fill(node, attributes, text) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return node;
}
const html = (tag, attributes, text) => fill(document.createElement(tag), attributes, text);
const svg = (tag, attributes, text) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, text);
const clip = (text, most) => text.length > most ? text.slice(0, most - 1) + '…' : text;

// Each node stands to the right of all that feed it, but for the edge that closes a cycle.
function place(stream) {
  const columns = stream.nodes.map(() => 0);
  for (const {from, to} of stream.edges) {
    if (from < to) columns[to] = Math.max(columns[to], columns[from] + 1);
  }
  const taken = [];
  return columns.map(column => {
    taken[column] = (taken[column] ?? 0) + 1;
    return {x: 2 + column * box.across, y: 8 + (taken[column] - 1) * box.down};
  });
}

function drawEdge(edge, places, rate) {
  const [from, to] = [places[edge.from], places[edge.to]];
  const [x1, y1, x2, y2] = [from.x + box.width, from.y + box.height / 2, to.x, to.y + box.height / 2];
  const bend = (box.across - box.width) / 2;
  const dip = x2 - x1 === 2 * bend ? 0 : box.down;  // round the nodes between
  const group = svg('g', {class: 'edge'});
  group.append(svg('path', {d: `M${x1} ${y1} C${x1 + bend} ${y1 + dip} ${x2 - bend} ${y2 + dip} ${x2} ${y2}` +
                               'm-6 -4 l6 4 l-6 4'}));
  const [x, y] = [(x1 + x2) / 2, (y1 + y2) / 2 + dip * 0.75];
  if (rate !== null) group.append(svg('text', {x, y: y - 6, class: 'rate'}, `${short.format(rate)}/s`));
  if (edge.count !== null) group.append(svg('text', {x, y: y + 15, class: 'detail'}, short.format(edge.count)));
  return group;
}

function contentOf(stream, index) {
  const node = stream.nodes[index];
  if ('window' in node) return `${node.buffered} of ${node.window} buffered`;
  const [taken, emitted] = ['to', 'from'].map(end => stream.edges.find(edge => edge[end] === index)?.count);
  if (node.name.startsWith('flow::buffer ') && Number.isInteger(taken) && Number.isInteger(emitted))
    return `${Math.max(0, taken - emitted)} held or dropped`;
  return `actor ${node.actor}`;
}

function drawNode(stream, index, {x, y}) {
  const node = stream.nodes[index];
  const culprit = stream.wait?.stage === node.name && stream.wait.reason !== 'no_element';
  const group = svg('g', {class: `node${'window' in node ? ' boundary' : ''}${culprit ? ' culprit' : ''}`,
                          transform: `translate(${x} ${y})`});
  const [, kind, rest] = node.name.match(/^(\S*) ?(.*)$/s);
  const middle = box.width / 2;
  group.append(svg('title', {}, node.name),
               svg('rect', {class: 'box', width: box.width, height: box.height, rx: 6}),
               svg('text', {x: middle, y: 18, class: 'kind'}, clip(kind, 21)),
               svg('text', {x: middle, y: 34, class: 'detail'}, clip(rest, 26)),
               svg('text', {x: middle, y: 49, class: 'detail'}, contentOf(stream, index)));
  if (node.window > 0) {
    const width = (box.width - 12) * Math.min(1, node.buffered / node.window);
    group.append(svg('rect', {class: 'level', x: 6, y: box.height - 8, width, height: 4}));
  }
  return group;
}

function drawGraph(stream, seconds) {
  const sameRun = other => other.name === stream.name && other.starts === stream.starts;
  const earlier = recent.find(state => state.streams.some(sameRun));
  const before = earlier?.streams.find(sameRun);
  const rateOf = (edge, index) => edge.count === null || !before ? null :
      (edge.count - before.edges[index].count) / (seconds - earlier.seconds);

  const places = place(stream);
  const picture = svg('svg', {});
  picture.append(...stream.edges.map((edge, index) => drawEdge(edge, places, rateOf(edge, index))),
                 ...places.map((at, index) => drawNode(stream, index, at)));
  return picture;
}

// A stream keeps its section, and so how far its picture is scrolled.
function drawStream(stream, seconds) {
  if (!sections.has(stream.name)) {
    const section = html('section', {});
    section.append(html('h2', {}, stream.name), html('p', {}), html('div', {class: 'picture'}));
    document.getElementById('streams').append(section);
    sections.set(stream.name, section);
  }
  const [, summary, frame] = sections.get(stream.name).children;
  const facts = [stream.phase[0].toUpperCase() + stream.phase.slice(1)];
  if (stream.wait) facts.push(`${verbs[stream.wait.reason]} ${stream.wait.stage}`);
  if (stream.failures > 0) facts.push(`Failures: ${stream.failures}, the latest: ${stream.failure}`);
  summary.textContent = facts.join('. ');

  const scrolled = frame.scrollLeft;
  const picture = drawGraph(stream, seconds);
  frame.replaceChildren(picture);
  const bounds = picture.getBBox();
  fill(picture, {width: bounds.x + bounds.width + 4, height: bounds.y + bounds.height + 4});
  frame.scrollLeft = scrolled;
}

function showHealth(problems) {
  const lines = problems.map(problem => html('p', {class: 'bad'}, problem));
  document.getElementById('health').replaceChildren(...lines.length ? lines : [html('p', {class: 'good'}, 'Healthy')]);
}

function show(state) {
  showHealth(state.problems);
  for (const [name, section] of sections) {
    if (state.streams.some(stream => stream.name === name)) continue;
    section.remove();
    sections.delete(name);
  }
  for (const stream of state.streams) drawStream(stream, state.seconds);
  document.getElementById('rows').replaceChildren(...state.rows.map(cells => {
    const row = html('tr', {});
    row.append(...cells.map(cell => html('td', {}, cell)));
    return row;
  }));
  if (recent.push(state) > 5) recent.shift();
}

async function refresh() {
  try {
    if (!document.hidden) show(await (await fetch('state')).json());
  } catch (error) {
    recent.length = 0;
    showHealth([`No answer from the service: ${error.message}`]);
  }
  setTimeout(refresh, 1000);
}
refresh();
)js";

}  // namespace penstock::detail::page
