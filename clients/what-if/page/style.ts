import { html } from './markup.ts';

/** Each configuration has a colour, and there are this many. */
export const maxConfigs = 8;

export const style = html`<style>
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --text: #1b2129; --quiet: #636d7a; --rule: #e1e5ea;
  --s0: #1f6fd0; --s1: #d4620a; --s2: #12875f; --s3: #a347ba;
  --s4: #c9304b; --s5: #0c8ba3; --s6: #8a7500; --s7: #5c6570;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #101317; --card: #191d23; --text: #e5e9ee; --quiet: #939dab; --rule: #2c333c;
    --s0: #62a5f7; --s1: #f5a04f; --s2: #4cc79a; --s3: #d08ce3;
    --s4: #f57d90; --s5: #55c8de; --s6: #d6c352; --s7: #b3bcc7;
  }
}
${Array.from({ length: maxConfigs }, (_, n) => `.s${n} { --series: var(--s${n}); }`)}
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; }
main { max-width: 1180px; margin: 0 auto; padding: 28px 16px; }
h1 { margin: 0; font-size: 26px; }
h2 { margin: 0 0 8px; font-size: 16px; overflow-wrap: anywhere; }
p { margin: 4px 0; }
.quiet { color: var(--quiet); }
.remarks { margin: 14px 0 20px; padding-left: 18px; overflow-wrap: anywhere; }
section { margin: 14px 0; padding: 16px 20px; background: var(--card); border: 1px solid var(--rule); border-radius: 8px; }
.summary { overflow-wrap: anywhere; }
.summary > p { font-size: 15px; }
.lists { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); gap: 0 28px; }
h3 { margin: 14px 0 2px; color: var(--quiet); font-size: 13px; }
.lists ul { margin: 0; padding-left: 18px; }
header, .legend { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0 16px; margin: 0; }
.key { white-space: nowrap; }
.key::before { content: ""; display: inline-block; width: 9px; height: 9px; margin-right: 7px; border-radius: 50%; background: var(--series); }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 0 4px 12px; vertical-align: top; text-align: right; white-space: nowrap; }
tr > :first-child { padding-left: 0; }
thead th { color: var(--quiet); font-size: 12px; font-weight: 500; }
tbody th { min-width: 9em; white-space: normal; overflow-wrap: anywhere; font-weight: 600; }
tr:not(.first) bdi { display: none; }
tbody th, .name { text-align: left; }
.first { border-top: 1px solid var(--rule); }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(270px, 1fr)); gap: 16px 28px; }
figure { display: grid; grid-template: auto 150px auto / auto minmax(0, 1fr); gap: 0 8px; margin: 0; color: var(--quiet); font-size: 12px; }
figcaption { grid-column: 1 / 3; margin-bottom: 14px; font-size: 13px; }
.x, .y { display: flex; justify-content: space-between; white-space: nowrap; }
.y { flex-direction: column; line-height: 0; text-align: right; }
.x { grid-column: 2; margin-top: 6px; }
.x span { display: flex; justify-content: center; width: 0; }
.x :first-child { justify-content: flex-start; }
.x :last-child { justify-content: flex-end; }
svg { width: 100%; height: 100%; overflow: visible; }
line, polyline { fill: none; stroke: var(--series); vector-effect: non-scaling-stroke; }
polyline { stroke-width: 1.5; stroke-linejoin: round; }
/* The first line is wider, so that it shows where another lies on it. */
polyline.s0:not(:last-of-type) { stroke-width: 3.5; opacity: 0.7; }
.grid { stroke: var(--rule); }
.limit { stroke-width: 1.5; stroke-dasharray: 2 4; }
/* On a narrow screen each row is a card, so that a name and all its figures show together. */
@media (width < 980px) {
  section { padding: 14px; }
  thead { display: none; }
  tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(60px, 1fr)); gap: 2px 4px; padding: 8px 0; }
  th, td { padding: 0; text-align: left; }
  tbody th, td.name { grid-column: 1 / -1; }
  tr:not(.first) bdi { display: inline; }
  .key { white-space: normal; overflow-wrap: anywhere; }
  td[data-label]::before { content: attr(data-label); display: block; color: var(--quiet); font-size: 11px; }
}
</style>`;
