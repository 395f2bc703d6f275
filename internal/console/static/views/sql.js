// Runs SQL on a container.
import { query } from "../api/cosmos.js";
import { textHeader } from "../api/http.js";
import { at, contentOf, pretty } from "../logic/json.js";
import { code } from "../ui/code.js";
import { facts } from "../ui/controls.js";
import { counted, h } from "../ui/dom.js";
import { resultTable } from "../ui/table.js";
import { duration, noRows, size, workbench } from "./workbench.js";

/** @import { Json } from "../logic/json.js" */
/** @import { InContainer } from "./shell.js" */

const mostColumns = 100;

/** @type {[label: string, name: string, format: (figure: number) => string][]} figures that add up over pages */
const metrics = [
  ["Documents read", "retrievedDocumentCount", String],
  ["Size read", "retrievedDocumentSize", size],
  ["Rows returned", "outputDocumentCount", String],
  ["Size returned", "outputDocumentSize", size],
  ["Total time", "totalExecutionTimeInMs", duration],
  ["In the index", "indexLookupTimeInMs", duration],
  ["Loading documents", "documentLoadTimeInMs", duration],
  ["In UDFs", "userFunctionExecuteTimeInMs", duration],
];

/**
 * Gives each property a column, if the rows are objects. Whole documents leave out the server's properties.
 * @param {Json[]} rows
 */
function tableOf(rows) {
  const shown = rows.map((row) => (at(row, "_attachments") && at(row, "_self") ? contentOf(row) : row));
  const names = [...new Set(shown.flatMap(({ members = [] }) => members.map(({ name }) => name)))];
  if (names.length === 0 || names.length > mostColumns || !rows.every((row) => row.members)) {
    return { columns: [{ name: "Value" }], rows: rows.map((row) => [row]) };
  }
  return { columns: names.map((name) => ({ name })), rows: shown.map((row) => names.map((name) => at(row, name))) };
}

/** @param {InContainer} place */
export function sqlView({ container }) {
  const { element, notice, output } = workbench({ language: "sql", owner: container._self, sample: "SELECT * FROM c", run: (sql) => readOn(sql, []) });

  /**
   * Reads the next page, and shows it with those before it.
   * @param {string} sql
   * @param {Awaited<ReturnType<typeof query>>[]} earlier
   */
  async function readOn(sql, earlier) {
    const headers = { "x-sprocket-explain": "true", "x-ms-documentdb-populatequerymetrics": "true" };
    const last = await query(container, sql, { headers, continuation: earlier.at(-1)?.continuation });
    const pages = [...earlier, last];
    const rows = pages.flatMap((page) => page.rows);
    const figures = pages.map((page) => new URLSearchParams(textHeader(page.headers, "x-ms-documentdb-query-metrics").replaceAll(";", "&")));
    const total = (/** @type {string} */ name) => figures.reduce((sum, page) => sum + Number(page.get(name)), 0);
    const passed = figures.reduce((sum, page) => sum + Number(page.get("indexUtilizationRatio")) * Number(page.get("retrievedDocumentCount")), 0);
    const charge = `${pages.reduce((sum, page) => sum + Number(page.headers.get("x-ms-request-charge")), 0).toFixed(2)} RU`;
    const steps = textHeader(last.headers, "x-sprocket-plan").split(/(?<=\.) (?=[A-Z])/);
    const read = total("retrievedDocumentCount");
    output.show([
      { name: "Rows", content: () => (rows.length > 0 ? resultTable(tableOf(rows)) : noRows()) },
      { name: "JSON", content: () => code(pretty({ text: "", items: rows }), "json") },
      { name: "Plan", content: () => h("ol", { class: "steps" }, steps.map((step) => h("li", {}, step))) },
      {
        name: "Metrics",
        content: () => facts([
          ...metrics.map(([label, name, format]) => /** @type {[string, string]} */ ([label, format(total(name))])),
          ["Passed the filter", read ? `${Math.round((100 * passed) / read)}%` : "–"],
          ["Charge", charge],
          ["Pages", pages.length],
        ]),
      },
    ], [
      h("span", { role: "status" }, `${counted(rows.length, "row")} · ${duration(total("totalExecutionTimeInMs"))} · ${charge}`),
      last.continuation && notice.button("Load more", () => readOn(sql, pages)),
    ]);
  }
  return { element };
}
