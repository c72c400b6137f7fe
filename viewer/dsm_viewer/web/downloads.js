// Files that the browser saves. They land on the user's own computer, also over SSH.

const PICTURE_SIDE_PIXELS = 2400;

function download(name, blob) {
  const link = element("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function savePicture(name, stage) {
  const picture = stage.snapshot(PICTURE_SIDE_PIXELS / Math.max(stage.width, stage.height));
  picture.toBlob((blob) => download(`${name}.png`, blob));
}

// A binary PLY file. `comment` is one line of ASCII.
function saveSurface(name, { origin, vertices, triangles, count }, comment) {
  const header = [
    "ply", "format binary_little_endian 1.0", `comment ${comment}`, `element vertex ${count}`,
    "property float x", "property float y", "property float z",
    `element face ${triangles.length / 3}`, "property list uchar int vertex_indices", "end_header\n",
  ];
  const faces = new DataView(new ArrayBuffer((13 * triangles.length) / 3));
  triangles.forEach((vertex, i) => {
    const start = 13 * Math.floor(i / 3);
    faces.setUint8(start, 3);
    faces.setInt32(start + 1 + 4 * (i % 3), vertex, true);
  });
  const points = vertices.map((value, i) => value + origin[i % 3]);
  download(`${name}.ply`, new Blob([header.join("\n"), points, faces]));
}
