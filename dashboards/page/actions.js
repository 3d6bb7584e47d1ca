// What an operator can do from the page: freeze, thaw, kill and export.
import { byId, make, setText, typed } from "./dom.js";
import { ask, Refusal } from "./link.js";
import { sandboxOptions } from "./sandboxes.js";
import { store } from "./store.js";

const TOAST_MS = 6000;
const DONE = { freeze: "Froze", thaw: "Thawed", kill: "Killed" };

const confirmation = typed("confirm", HTMLDialogElement);
const exporter = typed("export", HTMLDialogElement);
const form = typed("export-form", HTMLFormElement);
const go = typed("export-go", HTMLButtonElement);
let toastTimer = 0;
let download = new AbortController();

/** @param {string} text */
export function toast(text) {
  setText(byId("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(setText, TOAST_MS, byId("toast"), "");
}

/** @param {string} name */
function confirmKill(name) {
  setText(byId("confirm-title"), `Kill ${name}?`);
  confirmation.returnValue = "";
  confirmation.showModal();
  return new Promise((resolve) =>
    confirmation.addEventListener("close", () => resolve(confirmation.returnValue === "yes"), { once: true }),
  );
}

/**
 * Goes by the id, since a name may have passed to another sandbox while the question was open.
 * @param {"freeze" | "thaw" | "kill"} action
 * @param {Listing} sandbox
 */
export async function act(action, { id, name }) {
  if (action === "kill" && !(await confirmKill(name))) return;
  try {
    await (await ask(action, { sandbox: id })).text();
    toast(`${DONE[action]} ${name}.`);
  } catch (error) {
    toast(`Could not ${action} ${name}. ${error instanceof Refusal ? error.message : "The server did not answer"}.`);
  }
}

async function exportRun() {
  const choices = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form)));
  const contents = await (await ask("export", choices, { signal: download.signal })).blob();
  const link = make("a");
  const extension = choices.format === "ocsf" ? "ocsf.jsonl" : choices.format;

  link.href = URL.createObjectURL(contents);
  link.download = `cordon-${store.host}-${new Date(store.nowMs).toISOString().slice(0, 10)}.${extension}`;
  link.click();
  setTimeout(URL.revokeObjectURL, 60e3, link.href);
  toast(`Exported ${link.download}.`);
}

/** @param {SubmitEvent} event */
async function onExport(event) {
  event.preventDefault();
  go.disabled = true;
  setText(byId("export-note"), "Exporting…");
  try {
    await exportRun();
    exporter.close();
  } catch (error) {
    const cut = "The export did not finish, so nothing was saved. The dashboard's terminal may say why.";
    setText(byId("export-note"), error instanceof Refusal ? `${error.message}.` : cut);
  }
  go.disabled = false;
}

export function actionsStart() {
  byId("export-open").addEventListener("click", () => {
    download = new AbortController();
    sandboxOptions(typed("export-sandbox", HTMLSelectElement));
    go.disabled = !store.root;
    setText(byId("export-note"),
      store.root ? "The export itself goes on the record." : "Only root can read the record: run sudo cordon dashboard.");
    exporter.showModal();
  });
  byId("export-cancel").addEventListener("click", () => exporter.close());
  exporter.addEventListener("close", () => download.abort());
  form.addEventListener("submit", onExport);
}
