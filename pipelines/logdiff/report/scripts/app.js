// Starts a report: shows the overview or the run that the address names.
import { useAddress } from "address";
import { Coverage } from "coverage";
import { html } from "html";
import { Merchants } from "merchants";
import { render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Releases } from "releases";
import { report, storeDirectoryUrl } from "report";
import { Run } from "run";

const OVERVIEWS = { releases: Releases, merchants: Merchants, coverage: Coverage };

/** When `viewKey` changes, focus the heading and scroll to the top, as on a new page. */
function useFocusOnNavigation(viewKey) {
  const previous = useRef(viewKey);
  useLayoutEffect(() => {
    if (previous.current === viewKey) return;
    previous.current = viewKey;
    document.querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [viewKey]);
}

function App() {
  const address = useAddress();
  useFocusOnNavigation(`${address.run} ${address.finding}`);
  const requestedRun = report.runs.find((run) => run.run_id === address.run);
  const run = report.overview ? requestedRun : report.runs[0];
  return html`
    <div class="stack">
      ${address.run && !requestedRun && html`<p class="card padded" role="alert">This page has no run ${address.run}.</p>`}
      ${
        run
          ? html`<${Run} key=${run} run=${run} address=${address} />`
          : html`<${OVERVIEWS[report.workflow]} address=${address} />`
      }
    </div>`;
}

render(html`<${App} />`, document.getElementById("app"));
if (storeDirectoryUrl)
  render(
    html`<a href="${storeDirectoryUrl}index.html">All runs</a>`,
    document.getElementById("navigation"),
  );
