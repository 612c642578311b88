// npm run -s bench -- --peers --json | node bench/chart.js > docs/performance.svg
import { text } from "node:stream/consumers";
import { figure } from "./stats.js";

const PANEL = { width: 440, label: 170, bar: 190, row: 20, rows: 5, title: 26 };
const HEIGHT = PANEL.title + PANEL.rows * PANEL.row + 14;

const results = (await text(process.stdin))
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

function panel({ suite, rows }, index) {
  const measured = rows.filter(({ unit }) => unit !== "x");
  const [{ unit, better }] = measured;
  const most = Math.max(...measured.map(({ value }) => value));
  const bars = measured.map(({ name, value, limit }, row) => {
    const y = PANEL.title + row * PANEL.row;
    const width = Math.max(1, Math.round((value / most) * PANEL.bar));
    const fill = row === 0 ? "#2563eb" : limit ? "#d4d4d8" : "#71717a";
    return `<text y="${y + 11}">${name.replace(/ [\d.]+(?=,|$)| \(.*|, which.*/g, "")}</text>
<rect x="${PANEL.label}" y="${y}" width="${width}" height="14" fill="${fill}"/>
<text x="${PANEL.label + width + 6}" y="${y + 11}">${figure(value)}</text>`;
  });
  return `<g transform="translate(${20 + (index % 2) * PANEL.width} ${16 + Math.floor(index / 2) * HEIGHT})">
<text y="14"><tspan font-weight="bold">${suite}</tspan> (${unit}; ${better} is better)</text>\n${bars.join("\n")}\n</g>`;
}

const size = `width="${2 * PANEL.width + 40}" height="${Math.ceil(results.length / 2) * HEIGHT + 16}"`;
console.log(`<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="11" fill="#18181b">
<title>Wakeful beside its peers</title>
<rect ${size} fill="#fff"/>\n${results.map(panel).join("\n")}\n</svg>`);
