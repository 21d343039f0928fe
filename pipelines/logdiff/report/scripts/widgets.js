// Small parts that several views use.
import { buildRelativeLink } from "address";
import { shell } from "commands";
import { formatNumber, formatPercent } from "format";
import { html } from "html";
import { useRef, useState } from "preact/hooks";

export const VERDICT_ICONS = { pass: "✓", fail: "✕", unknown: "?" };

export const Verdict = ({ verdict }) =>
  html`<span class="badge ${verdict}">${VERDICT_ICONS[verdict]} ${verdict}</span>`;

export const Headline = ({ verdict, title, children }) => html`
  <div class="verdict ${verdict}">
    <span class="mark" aria-hidden="true">${VERDICT_ICONS[verdict]}</span>
    <div>
      <h1 tabindex="-1">${title} <span class="badge">${verdict}</span></h1>
      ${children}
    </div>
  </div>`;

export const Figure = ({ name, note, children }) =>
  html`<div><dt>${name}</dt><dd>${children}${note && html`<small>${note}</small>`}</dd></div>`;

export const Section = ({ title, note, flush, children }) => html`
  <section class="card">
    <header class="heading"><h2>${title}</h2>${note && html`<span>${note}</span>`}</header>
    <div class=${flush ? "" : "body"}>${children}</div>
  </section>`;

/** A sentence, with the event names that it quotes set off. */
export const Sentence = ({ text }) =>
  text
    .split(/(“[^”]*”)/)
    .map((part, index) => (index % 2 ? html`<${Quoted} name=${part.slice(1, -1)} />` : part));

// Many names start with the same level and logger, so these are dimmed.
const LOGGER = /^(?:(?:[A-Z]{4,7} )?\w+\.[\w.$]+:? (?=\S))?/;

function Quoted({ name }) {
  const [logger] = name.match(LOGGER);
  return html`<code class="event"><i>“</i><span class="muted">${logger}</span>${name.slice(logger.length)}<i>”</i></code>`;
}

export const Bar = ({ rate, tone = "now" }) =>
  html`<span class="track"><span class=${tone} style=${{ width: `${100 * rate}%` }} hidden=${!rate} /></span>`;

/** Bars for rows of {name, observed, reference?, href?}. */
export function PairedBars({ rows, legend, format = formatPercent, scale = 1 }) {
  const paired = rows.some((row) => row.reference != null);
  return html`
    <ul class="paired">
      ${rows.map(
        ({ name, observed, reference, href }) => html`
        <li>
          <span class="name">${href ? html`<a href=${href}>${name}</a>` : name}</span>
          ${observed != null && html`<${Bar} rate=${observed / scale} /><b>${format(observed)}</b>`}
          ${
            reference != null &&
            html`
            <${Bar} rate=${reference / scale} tone="before" /><span class="muted">${format(reference)}</span>`
          }
        </li>`,
      )}
    </ul>
    ${
      paired &&
      html`
      <p class="legend"><i class="now" /> ${legend[0]} <i class="before" /> ${legend[1]}</p>`
    }`;
}

/** Links that set one part of the address. Choices are [value, name, count?]. */
export const Choices = ({ label, part, selected, choices, look = "segments" }) => html`
  <nav class=${look} aria-label=${label}>
    ${choices.map(
      ([value, name, count]) => html`
      <a key=${value} href=${buildRelativeLink({ [part]: value })} aria-current=${value === selected && "true"}>
        ${name}${count != null && html` <span class="count">${formatNumber(count)}</span>`}
      </a>`,
    )}
  </nav>`;

export function Copyable({ label, text }) {
  const [state, setState] = useState("Copy");
  const code = useRef();
  async function copy() {
    // If the clipboard API is unavailable, the user can copy the selection.
    getSelection().selectAllChildren(code.current);
    try {
      await navigator.clipboard.writeText(text);
      setState("Copied");
    } catch {
      setState("Selected");
    }
  }
  return html`
    <div class="copyable">
      <pre ref=${code}>${text}</pre>
      <button aria-label="Copy ${label}" onClick=${copy} onBlur=${() => setState("Copy")}>${state}</button>
    </div>`;
}

export const Query = ({ label, text }) => html`
  <${Copyable} label=${label} text=${text} />
  <p class="muted small hint">Run it in <code>${shell.sql()}</code></p>`;

export const TruncationNote = ({ query, children }) => html`
  <details class="left-out">
    <summary>${children} <span class="link">SQL for the rest</span></summary>
    <${Query} label="the SQL for the rest" text=${query} />
  </details>`;

/** Return the first of `items` and a button for more, since rendering thousands is slow. */
export function usePaged(items, step) {
  const [visibleCount, setVisibleCount] = useState(step);
  const remainingCount = items.length - visibleCount;
  const moreButton =
    remainingCount > 0 &&
    html`
    <button class="more" onClick=${() => setVisibleCount(visibleCount + 2 * step)}>Show more (${formatNumber(remainingCount)} left)</button>`;
  return [items.slice(0, visibleCount), moreButton];
}
