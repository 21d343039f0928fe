// The search box and the filters above a run's findings, groups and tree.
import { replaceAddress, navigate, buildRelativeLink } from "address";
import { sql } from "commands";
import { getRunAttributes, isFilter, getFilterParameter } from "filters";
import { capitalise, formatNumber } from "format";
import { html } from "html";
import { useMemo } from "preact/hooks";
import { TruncationNote } from "widgets";

const ORDERS = [
  ["frequent", "Most frequent first"],
  ["rare", "Rarest first"],
];

export const Search = ({ address, hint }) => html`
  <input type="search" aria-label="Search" placeholder=${hint} value=${address.q ?? ""}
    onInput=${(event) => replaceAddress({ q: event.target.value })} />`;

function Select({ address, part, name, blank, options }) {
  const selected = address[part] ?? "";
  const isListed = !selected || options.some(([value]) => value === selected);
  return html`
    <select aria-label=${name} class=${selected && "set"} value=${selected}
      onChange=${(event) => navigate({ [part]: event.target.value })}>
      <option value="">${blank ?? name}</option>
      ${[...options, ...(isListed ? [] : [[selected, selected]])].map(
        ([value, text]) => html`<option value=${value}>${text}</option>`,
      )}
    </select>`;
}

function buildChoices(run) {
  const listValues = (key) => [...new Set(run.findings.map((finding) => finding[key]))].sort();
  return [
    { part: "kind", name: "kind", values: listValues("kind") },
    { part: "status", name: "status", values: listValues("status") },
    ...getRunAttributes(run).map((attribute) => ({
      ...attribute,
      part: getFilterParameter(attribute.name),
    })),
  ];
}

export function FilterBar({ run, address, defaultOrder, children }) {
  const choices = useMemo(() => buildChoices(run), [run]);
  const orders = ORDERS.filter(([, text]) => text !== defaultOrder);
  const active = Object.keys(address).filter(isFilter);
  return html`
    <div class="filters" role="search">
      <div class="line">
        ${children}
        <${Search} address=${address} hint="Search events and trace ids" />
        ${
          defaultOrder &&
          html`
          <${Select} address=${orders.some(([value]) => value === address.order) ? address : {}}
            part="order" name="Order" blank=${defaultOrder} options=${orders} />`
        }
      </div>
      <div class="chips">
        ${
          address.in &&
          html`
          <a class="set" href=${buildRelativeLink({ in: "" })} title="Remove this filter">Finding ${address.in} ✕</a>`
        }
        ${choices
          .filter(({ values }) => values.length)
          .map(
            ({ part, name, values }) => html`
          <${Select} key=${part} address=${address} part=${part} name=${capitalise(name.replaceAll("_", " "))}
            options=${values.map((value) => [value, value])} />`,
          )}
        ${
          active.length > 0 &&
          html`
          <a href=${buildRelativeLink(Object.fromEntries(active.map((part) => [part, ""])))}>Clear filters</a>`
        }
      </div>
    </div>`;
}

/** Lists the attributes whose rarest values the filters omit. */
export function FilterLimits({ run, attributes }) {
  const truncated = attributes.filter((attribute) => attribute.left_out);
  return (
    truncated.length > 0 &&
    html`
    <${TruncationNote} query=${sql.alignments(run)}>
      The filters leave out the rarest values: ${truncated.map(({ name, left_out }) => `${formatNumber(left_out)} of ${name}`).join(", ")}.
    <//>`
  );
}
