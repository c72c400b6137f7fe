// Values as colours, and the key that is drawn on the picture.

const NO_VALUE_COLOUR = [170, 170, 170];
const BAR_WIDTH_PIXELS = 240;

function mapColours({ low, high, ramp }, values) {
  const colours = new Uint8Array(3 * values.length);
  const last = ramp.length - 1;
  for (let v = 0; v < values.length; v++) {
    const place = clamp((values[v] - low) / (high - low), 0, 1) * last;
    const stop = Math.min(Math.floor(place), last - 1);
    for (let c = 0; c < 3; c++) {
      colours[3 * v + c] = Number.isNaN(place) ? NO_VALUE_COLOUR[c]
        : ramp[stop][c] + (place - stop) * (ramp[stop + 1][c] - ramp[stop][c]);
    }
  }
  return colours;
}

// The key to a map of these `values`, with the middle of its top edge at x, y.
function drawColourBar(pen, { label, low, high, ramp, classes }, values, x, y) {
  const left = x - BAR_WIDTH_PIXELS / 2;
  pen.fillStyle = "#ffffffe0";
  pen.fillRect(left - 26, y, BAR_WIDTH_PIXELS + 52, 62);
  inscribe(pen, label, x, y + 13, { weight: 600 });
  const swatch = (fill, ...box) => {
    Object.assign(pen, { fillStyle: fill, strokeStyle: "#9aa5b1", lineWidth: 1 });
    pen.fillRect(...box);
    pen.strokeRect(...box);
  };
  if (classes?.length) {
    const widths = classes.map((name) => pen.measureText(name).width + 26);
    classes.forEach((name, i) => {
      const start = x - (widths[0] + widths[1]) / 2 + i * (widths[0] + 6);
      swatch(`rgb(${ramp[i]})`, start, y + 30, 14, 14);
      inscribe(pen, name, start + 20, y + 38, { align: "left" });
    });
    return;
  }
  const gradient = pen.createLinearGradient(left, 0, left + BAR_WIDTH_PIXELS, 0);
  ramp.forEach((colour, i) => gradient.addColorStop(i / (ramp.length - 1), `rgb(${colour})`));
  swatch(gradient, left, y + 26, BAR_WIDTH_PIXELS, 12);
  const beyond = [values.some((v) => v < low) && "≤ ", "", values.some((v) => v > high) && "≥ "];
  [low, (low + high) / 2, high].forEach((value, i) => {
    const text = (beyond[i] || "") + String(Number(value.toPrecision(3))).replace("-", "−");
    inscribe(pen, text, left + (i * BAR_WIDTH_PIXELS) / 2, y + 51, { size: 12 });
  });
}
