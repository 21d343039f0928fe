// A run's whole specification, with its raised findings marked.
import { replaceAddress } from "address";
import { ModelGraph } from "automaton";
import { formatCount, formatNumber } from "format";
import { html } from "html";
import { report } from "report";

export function Model({ run: { model, raised }, address }) {
  const marks = raised
    .flatMap((finding) => finding.around?.transitions ?? [])
    .filter(([, , , , kind]) => kind !== "plain" && kind !== "match");
  return html`
    <${ModelGraph} model=${model} names=${report.names} marks=${marks}
      initialCount=${Math.floor(address.transitions)} onSlide=${(transitions) => replaceAddress({ transitions })} />
    <p class="muted small">
      The model has ${formatCount(model.states, "state")}; a double ring marks one where a trace may end.
      Drag to move it, and hold Ctrl and scroll to zoom.
      ${
        model.transitions.length < model.total &&
        html`
        ${" "}This page holds its ${formatNumber(model.transitions.length)} busiest transitions; all are in${" "}
        <code>${report.store}/${model.file}</code>.`
      }
    </p>`;
}
