// Additions to the theme: its drawers and search, folded rows, the ledger's filter and downloads.

// On a phone, a link to an anchor in the same page leaves the drawer open.
document.addEventListener("click", (event) => event.target.closest("dialog a[href]")?.closest("dialog").close());

// A ledger row may be inside a closed <details>.
function revealTarget() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  const details = target?.closest("details:not([open])");
  if (details) {
    details.open = true;
    target.scrollIntoView();
  }
}

function customizeSearchSummaries() {
  if (typeof Search === "undefined") return;
  // Excerpts are fetched, which a page opened from disk may not do.
  DOCUMENTATION_OPTIONS.SHOW_SEARCH_SUMMARY = location.protocol !== "file:";
  const makeSummary = Search.makeSearchSummary;
  const query = new URLSearchParams(location.search).get("q") ?? "";
  Search.makeSearchSummary = (html, words, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const excluded = ".cell_input, details.hide, .pavebook-parameters, .pavebook-download, .onlyprint, .bd-header-article";
    page.querySelectorAll(excluded).forEach((element) => element.remove());
    // The last word found centres the excerpt, and Sphinx omits numbers from its words.
    return makeSummary(page.documentElement.outerHTML, [...words, query], anchor) ?? document.createElement("p");
  };
}

// Shows the ledger's rows that have the selected verdict and every word of the query.
function addLedgerFilter() {
  const rows = [...document.querySelectorAll(".pavebook-filterable tbody tr")];
  if (!rows.length) return;
  const form = document.createElement("form");
  form.className = "pavebook-filter";
  form.innerHTML = `
    <input name="query" type="search" aria-label="Filter the ledger" placeholder="Filter, as in: Table 2 RMSE">
    <select name="verdict" aria-label="Verdict"><option value="">Any verdict</option></select>
    <output name="count" aria-live="polite"></output>`;
  const { query, verdict, count } = form.elements;
  for (const name of new Set(rows.map((row) => row.dataset.verdict).sort())) verdict.add(new Option(name));

  const normalizeText = (text) => text.toLowerCase().replaceAll("−", "-").replace(/\s+/g, " ");
  function applyFilter() {
    // "Table 2" is one term, so that it does not match every table's row that has a 2.
    const terms = normalizeText(query.value).match(/(?:table|figure) \d+|\S+/g) ?? [];
    const matchesTerm = (row, term) =>
      term.includes(" ") ? normalizeText(row.dataset.item) === term : normalizeText(`${row.dataset.paper} ${row.textContent}`).includes(term);
    for (const row of rows) {
      row.hidden = !terms.every((term) => matchesTerm(row, term)) || !["", row.dataset.verdict].includes(verdict.value);
    }
    for (const details of document.querySelectorAll(".pavebook-filterable details")) {
      details.hidden = !details.querySelector("tbody tr:not([hidden])");
      details.open = Boolean(terms.length || verdict.value);
    }
    count.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
  }
  form.addEventListener("input", applyFilter);
  form.addEventListener("submit", (event) => event.preventDefault());
  const firstList = rows[0].closest(".pavebook-filterable");
  (firstList.closest("section section") ?? firstList).before(form);
  applyFilter();
}

// From disk, a browser ignores the `download` attribute and forbids fetch(). It does load scripts,
// so the build writes NAME.ipynb.js beside each notebook, which calls this with the notebook's text.
function saveNotebook(text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  link.download = decodeURIComponent(document.currentScript.src.split("/").pop().replace(/\.js$/, ""));
  link.click();
}

function downloadNotebookFromDisk(event) {
  const link = event.target.closest('a[href*="_sources/"][href$=".ipynb"]');
  if (!link || location.protocol !== "file:") return;
  event.preventDefault();
  const script = document.createElement("script");
  script.src = `${link.href}.js`;
  document.head.append(script);
}

window.addEventListener("hashchange", revealTarget);
document.addEventListener("click", downloadNotebookFromDisk);
document.addEventListener("DOMContentLoaded", addLedgerFilter);
document.addEventListener("DOMContentLoaded", revealTarget);
document.addEventListener("DOMContentLoaded", customizeSearchSummaries);
