// Building the page. Strings always become text, never markup.

// `tag` may carry classes, as in "div.row.wide". A plain object gives properties.
function element(tag, ...parts) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  for (const part of parts.flat().filter(Boolean)) {
    if (part.constructor === Object) Object.assign(made, part);
    else made.append(part);
  }
  return made;
}

function button(text, onclick, { key, kind, title = "" } = {}) {
  const hint = key && element("kbd", { ariaHidden: "true" }, key);
  return element(kind ? `button.${kind}` : "button", { onclick, title }, text, hint);
}

function checkbox(text, checked, change) {
  const box = element("input", { type: "checkbox", checked, onchange: () => change(box.checked) });
  return element("label.choice", box, text);
}

// One of `options`, which are texts. `kind` is "segments" for a row or "options" for a column.
function chooser(kind, name, options, chosen, change) {
  return element(`div.${kind}`, { role: "radiogroup", ariaLabel: name }, options.map((text) => {
    const input = element("input", { type: "radio", name, checked: text === chosen });
    input.onchange = () => change(text);
    return element("label.choice", input, element("span", text));
  }));
}

function signed(value, digits) {
  const text = Math.abs(value).toFixed(digits);
  return (Number(text) === 0 ? "" : value < 0 ? "−" : "+") + text;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const counted = (count) => count.toLocaleString("en");
