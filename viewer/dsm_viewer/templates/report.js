"use strict";
const body = document.querySelector("tbody");
const headings = [...document.querySelectorAll("th")];
const [search, choice, shown] = ["search", "status", "shown"].map((id) => document.getElementById(id));
const cards = [...document.querySelectorAll(".gallery figure")];
const scans = [...body.rows].map((row, index) => ({
  row,
  card: cards[index],
  words: [...cards[index].querySelectorAll("b, p")].map((part) => part.textContent).join(" ").toLowerCase(),
}));

function filter() {
  const wanted = search.value.trim().toLowerCase();
  let count = 0;
  for (const { row, card, words } of scans) {
    const matches = words.includes(wanted) && ["", row.dataset.status].includes(choice.value);
    row.hidden = card.hidden = !matches;
    count += matches;
  }
  shown.value = `Showing ${count.toLocaleString("en")} of ${scans.length.toLocaleString("en")}`;
}

// Empty cells go last in either direction.
function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const compare = heading.matches(".n") ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const keyed = scans.map(({ row }) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: cell.dataset.key ?? cell.textContent };
  });
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
for (const control of [search, choice]) control.addEventListener("input", filter);
document.querySelector(".filter").hidden = false;
filter();
