// Takes a script's arguments and runs it.
import { query, send } from "../api/cosmos.js";
import { at, parse, valueOf } from "../logic/json.js";
import { pathsOf, typedKey } from "../logic/partition.js";
import { empty, field, input, shortcut } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { Tabs } from "../ui/tabs.js";
import { resultOf, showRun } from "./run.js";

/** @import { Container, Resource } from "../api/cosmos.js" */
/** @import { Notice } from "../ui/controls.js" */
/** @import { Editor } from "../ui/editor.js" */
/**
 * @typedef {object} Subject
 * @property {Container} container
 * @property {Editor} editor
 * @property {Notice} notice
 * @property {() => Resource | undefined} unedited the stored script, if the editor holds just that
 * @property {() => Promise<void>} ran called after each run, which may have blocked the script
 */

function argumentsField() {
  const control = input({ value: "[]", class: "mono" });
  function read() {
    const { items } = parse(control.value.trim() || "[]", "The list of arguments");
    if (!items) throw new Error('The arguments must be a JSON array, such as ["a", 1].');
    return items.map(({ text }) => text);
  }
  return { element: field("Arguments", control), read };
}

/** @param {Subject} subject */
export function procedureRunner({ container, editor, notice, unedited, ran }) {
  const paths = pathsOf(container);
  const levels = paths.map(() => input({ class: "mono", placeholder: 'text, 7, "7", null or {}' }));
  const values = argumentsField();
  const output = new Tabs(empty("play", "Nothing has run yet", "A dry run shows what would change, and then undoes it."));

  /** @param {boolean} dryRun */
  async function run(dryRun) {
    const blank = levels.findIndex((level) => !level.value);
    if (blank >= 0) {
      levels[blank].focus();
      throw new Error(`A procedure runs in one partition. Enter a value for ${paths[blank]}.`);
    }
    const [stored, source] = [unedited(), editor.text];
    // In a path of _rids, the procedure too is named by its _rid.
    const script = stored ? `"id":"${stored._rid}"` : `"body":${JSON.stringify(source)}`;
    const body = `{${script},"arguments":[${values.read()}],"dryRun":${dryRun}}`;
    editor.mark();
    output.clear();
    const reply = await send("POST", `${container._self}runs`, { body, key: typedKey(levels.map((level) => level.value)) }).finally(ran);
    const report = parse(reply.text);
    const error = valueOf(at(report, "error"));
    showRun(output, report);
    if (error) notice.say("bad", error.line ? `Line ${error.line}: ${error.message}` : error.message);
    if (editor.text === source) editor.mark(error?.line, error?.message);
    for (const warning of valueOf(at(report, "warnings")) ?? []) notice.say("warn", warning);
  }

  return [
    h("div", { class: "strip fields" },
      levels.map((level, i) => field(`Partition key ${paths[i]}`, level)),
      values.element,
      h("div", { class: "actions" },
        notice.button("Dry run", () => run(true), shortcut("Shift+Enter")),
        notice.button([icon("play"), "Run"], () => run(false), { class: "primary", ...shortcut("Enter") }))),
    output.element,
  ];
}

/** @param {Subject} subject */
export function functionRunner({ container, editor, notice, unedited, ran }) {
  const values = argumentsField();
  const output = new Tabs(empty("play", "Nothing has run yet", "Run calls the saved function from a SQL query."));

  async function run() {
    const id = unedited()?.id;
    if (id === undefined) throw new Error("Save the function first: SQL can call only what is stored.");
    if (!/^[A-Za-z_]\w*$/.test(id)) throw new Error("SQL cannot name this function: its id may hold only letters, digits and _.");
    const given = values.read();
    const sql = `SELECT VALUE udf.${id}(${given.map((_, i) => `@p${i}`)})`;
    output.clear();
    const { rows } = await editor.check(() => query(container, sql, { values: given })).finally(ran);
    output.show([{ name: "Result", content: () => resultOf(rows[0]) }], h("code", {}, sql));
  }

  return [
    h("div", { class: "strip fields" }, values.element, h("div", { class: "actions" }, notice.button([icon("play"), "Run"], run, shortcut("Enter")))),
    output.element,
  ];
}
