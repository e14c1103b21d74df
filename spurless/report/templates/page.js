"use strict";
// Users' text reaches the page only as textContent or value.
const byId = (id) => document.getElementById(id);
const INITIAL_FINDING_COUNT = 12;
const INITIAL_DIFF_COUNT = 8;
const DIFF_PAGE_SIZE = 100;
const VERDICTS = ["shortcut", "genuine", "undecided"];
// Pages opened from files may share one storage area. A project's two pages share a directory and a data set.
const VIEW_KEY = `spurless-view:${location.pathname}`;
const VERDICTS_KEY = `spurless-verdicts:${location.pathname.replace(/[^/]*$/, "")}:${document.body.dataset.dataset}`;

/** Access one JSON value in `window[storageName]`, or in memory if the browser denies storage. */
function createStore(storageName, key) {
  let unstoredValue = null;
  return {
    read() {
      try {
        return unstoredValue ?? JSON.parse(window[storageName].getItem(key));
      } catch {
        return null;
      }
    },
    write(value) {
      try {
        window[storageName].setItem(key, JSON.stringify(value));
        unstoredValue = null;
      } catch {
        unstoredValue = value;
      }
    },
  };
}

/** Fold letter case, accents, typographic quotes and dashes, and runs of spaces. */
function normalizeText(text) {
  return text
    .replace(/[\u2018\u2019\u02bc\u00b4`]/g, "'")
    .replace(/[\u201c-\u201e]/g, '"')
    .normalize("NFKD")
    .replace(/[\u2010-\u2015]/g, "-")
    .replace(/[\u0300-\u036f\ufe0f]/g, "")
    .toUpperCase()
    .replace(/[^\S\n]+/g, " ")
    .trim();
}

/** Return the findings that contain `query`, or failing that, its whole words with any punctuation between them. */
function searchFindings(findings, query) {
  const removePunctuation = (text) =>
    ` ${normalizeText(text).replaceAll("\n", " \n ")} `.replace(/[^\p{L}\p{N}\p{M}\n]+/gu, " ");
  const findMatches = (normalize) => findings.filter(({ dataset }) => normalize(dataset.search).includes(normalize(query)));
  const matches = findMatches(normalizeText);
  return matches.length || !removePunctuation(query).trim() ? matches : findMatches(removePunctuation);
}

/** Mark the terms of `finding` that contain `query`, which also shows those beyond the table's initial rows. */
function markMatchingTerms(finding, query) {
  for (const cell of finding.querySelectorAll(".terms th[dir]")) {
    cell.parentElement.classList.toggle("match", query !== "" && normalizeText(cell.textContent).includes(query));
  }
}

function setUpFindings(list, findings) {
  const store = createStore("sessionStorage", VIEW_KEY);
  const controls = [...byId("filters").elements];
  let showAll = false;
  // An empty value was not measured, and sorts last.
  const getNumber = ({ dataset }, key) => Number(dataset[key] || Number.MIN_SAFE_INTEGER);
  const compareDescending = (key) => (a, b) => getNumber(b, key) - getNumber(a, key);
  const compareAlphabetically = (key) => (a, b) => a.dataset[key].localeCompare(b.dataset[key]);
  const comparators = {
    rank: () => 0,
    harm: compareDescending("harm"),
    cost: compareDescending("cost"),
    rows: compareDescending("rows"),
    title: compareAlphabetically("title"),
    label: compareAlphabetically("label"),
  };

  function renderList() {
    const [query, status, kind] = ["search", "status", "kind"].map((id) => byId(id).value);
    const matching = searchFindings(findings, query)
      .filter(({ dataset }) => !kind || dataset.kind === kind)
      .filter(({ dataset }) => !status || [...dataset.status.split(" "), dataset.change].includes(status))
      .sort(comparators[byId("order").value]);
    const shown = showAll ? matching : matching.slice(0, INITIAL_FINDING_COUNT);
    for (const finding of shown) markMatchingTerms(finding, normalizeText(query));
    list.replaceChildren(...shown);
    byId("finding-count").textContent = `Showing ${shown.length} of ${matching.length}`;
    byId("more-findings").hidden = shown.length === matching.length;
  }

  function revealFinding(hash) {
    const finding = findings.find(({ id }) => `#${id}` === hash);
    if (!finding) return;
    byId("filters").reset();
    showAll = finding.open = true;
    renderList();
    finding.scrollIntoView();
  }

  function saveView() {
    const openPhrases = findings.filter(({ open }) => open).map(({ dataset }) => dataset.phrase);
    store.write({ values: controls.map(({ value }) => value), showAll, openPhrases });
  }

  function restoreView(view) {
    for (const [index, control] of controls.entries()) {
      control.value = view.values[index];
      if (control.selectedIndex === -1) control.selectedIndex = 0; // A newer report may lack the option.
    }
    for (const finding of findings) finding.open = view.openPhrases.includes(finding.dataset.phrase);
    showAll = view.showAll;
  }

  byId("filters").hidden = false;
  byId("filters").addEventListener("input", renderList);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("more-findings").addEventListener("click", () => {
    const firstNewIndex = list.children.length;
    showAll = true;
    renderList();
    list.children[firstNewIndex]?.querySelector("summary").focus();
  });
  byId("changes")?.addEventListener("click", (event) => revealFinding(event.target.hash));
  addEventListener("pagehide", saveView);
  const isRevisit = ["reload", "back_forward"].includes(performance.getEntriesByType("navigation")[0]?.type);
  const view = isRevisit && store.read();
  if (view) restoreView(view);
  renderList();
  if (!view) revealFinding(location.hash);
}

/** Return verdicts.yaml with `changes` applied. Each name keeps its line and comment, so no key is repeated. */
function buildVerdictFile(lines, changes) {
  const unwritten = new Map(changes);
  const updatedLines = lines.flatMap(({ phrase, entry, comment }) => {
    if (!changes.has(phrase)) return [entry + comment];
    const change = unwritten.get(phrase);
    unwritten.delete(phrase);
    return change?.entry ? [change.entry + comment] : [];
  });
  return `${[...updatedLines, ...[...unwritten.values()].map(({ entry }) => entry)].join("\n").trim()}\n`;
}

/** Add the buttons to `container`, whose data attributes name a finding or a term. */
function addVerdictButtons(container) {
  const group = Object.assign(document.createElement("span"), { role: "group" });
  group.ariaLabel = `Your verdict on ${container.dataset.phrase}`;
  for (const value of VERDICTS) {
    group.append(Object.assign(document.createElement("button"), { type: "button", value, textContent: value }), " ");
  }
  container.append(group);
}

function setUpVerdicts(list, findings) {
  const store = createStore("localStorage", VERDICTS_KEY);
  const lines = JSON.parse(byId("verdict-lines").textContent);
  const getFileVerdict = (phrase) => lines.find((line) => line.phrase === phrase)?.verdict ?? null;
  // A change is obsolete once the audited file no longer has the verdict that it replaced.
  const readChanges = () =>
    new Map((store.read() ?? []).filter(([phrase, { replaces }]) => replaces === getFileVerdict(phrase)));

  function renderFinding(finding, changes) {
    const notes = [];
    let [isChanged, changedTermCount] = [false, 0];
    for (const container of finding.querySelectorAll(".verdict-buttons")) {
      const change = changes.get(container.dataset.phrase);
      const verdict = change ? change.verdict : getFileVerdict(container.dataset.phrase);
      for (const button of container.querySelectorAll("button")) {
        button.setAttribute("aria-pressed", button.value === verdict);
      }
      isChanged ||= Boolean(change);
      if (container.matches(".terms *")) changedTermCount += change ? 1 : 0;
      else if (change || verdict) notes.push(change ? `yours: ${verdict ?? "removed"}` : "in verdicts.yaml");
    }
    if (changedTermCount) notes.push(`${changedTermCount} ${changedTermCount === 1 ? "term" : "terms"} changed`);
    finding.dataset.change = isChanged ? "pending" : "";
    Object.assign(finding.querySelector(".override"), { textContent: notes.join(", "), hidden: !notes.length });
  }

  function renderVerdicts() {
    const changes = readChanges();
    for (const finding of findings) renderFinding(finding, changes);
    byId("tray").hidden = !changes.size;
    byId("pending-count").textContent = `${changes.size} ${changes.size === 1 ? "change" : "changes"}.`;
    byId("verdict-file").value = buildVerdictFile(lines, changes);
    byId("verdict-file").scrollTop = byId("verdict-file").scrollHeight;
    byId("copy").textContent = "Copy";
  }

  list.querySelectorAll(".verdict-buttons").forEach(addVerdictButtons);
  list.addEventListener("click", ({ target }) => {
    if (!target.matches(".verdict-buttons button")) return;
    const { phrase, entryPrefix } = target.closest(".verdict-buttons").dataset;
    const changes = readChanges();
    const replaces = getFileVerdict(phrase);
    const isPressed = target.getAttribute("aria-pressed") === "true";
    if (isPressed && !changes.has(phrase)) changes.set(phrase, { replaces, verdict: null, entry: null });
    else if (isPressed || target.value === replaces) changes.delete(phrase);
    else changes.set(phrase, { replaces, verdict: target.value, entry: entryPrefix + target.value });
    store.write([...changes]);
    renderVerdicts();
    scrollAboveTray(target);
  });
  store.write((store.read() ?? []).filter(([phrase, { verdict }]) => verdict !== getFileVerdict(phrase)));
  addEventListener("storage", renderVerdicts);
  addEventListener("pageshow", renderVerdicts);
  renderVerdicts();
}

function scrollAboveTray(target) {
  document.documentElement.style.setProperty("--tray-height", `${byId("tray").offsetHeight}px`);
  if (!byId("tray").hidden && !byId("tray").contains(target)) target.scrollIntoView({ block: "nearest" });
}

function setUpTray() {
  byId("save").addEventListener("click", () => {
    const href = URL.createObjectURL(new Blob([byId("verdict-file").value], { type: "application/yaml" }));
    Object.assign(document.createElement("a"), { href, download: "verdicts.yaml" }).click();
  });
  byId("copy").addEventListener("click", async () => {
    byId("verdict-file").select();
    try {
      await navigator.clipboard.writeText(byId("verdict-file").value);
      byId("copy").textContent = "Copied";
    } catch {
      byId("copy").textContent = "Selected";
    }
  });
  // Scrolling on mouse focus would move the target between the press and the release.
  addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && scrollAboveTray(target));
  // An on-screen keyboard shrinks the window after the input has taken focus.
  addEventListener("resize", () => document.activeElement.matches("input") && scrollAboveTray(document.activeElement));
}

function createTextElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text, dir: "auto" });
}

function setUpDiffs(list) {
  const rows = JSON.parse(byId("changed-rows").textContent);
  const searchTexts = rows.map(([label, edits]) => normalizeText(`${label} ${edits.map(([, text]) => text).join("")}`));
  let limit = INITIAL_DIFF_COUNT;

  function renderList() {
    const query = normalizeText(byId("diff-search").value);
    const matching = rows.filter((_, index) => searchTexts[index].includes(query));
    const items = matching.slice(0, limit).map(([label, edits]) => {
      const item = createTextElement("li", "");
      for (const [kind, text] of edits) {
        item.append(kind === "same" ? text : text.match(/^\s*/)[0]);
        if (kind !== "same") item.append(createTextElement(kind, text.trimStart()));
      }
      item.append(" ", createTextElement("small", label));
      return item;
    });
    list.replaceChildren(...items);
    byId("diff-count").textContent = `Showing ${items.length} of ${matching.length}`;
    byId("more-diffs").hidden = items.length === matching.length;
  }

  byId("diff-search").addEventListener("input", renderList);
  byId("more-diffs").addEventListener("click", () => {
    const firstNewIndex = list.children.length;
    limit += DIFF_PAGE_SIZE;
    renderList();
    Object.assign(list.children[firstNewIndex], { tabIndex: -1 }).focus();
  });
  renderList();
}

if (byId("finding-list")) {
  const findings = [...byId("finding-list").children];
  setUpVerdicts(byId("finding-list"), findings);
  setUpFindings(byId("finding-list"), findings);
  setUpTray();
}
if (byId("diffs")) setUpDiffs(byId("diffs"));
