// An image with dots, under the same camera as a surface. A point is (x, y, 0) in pixels, from
// the centre of the top left one.

class Photo extends Viewport {
  flat = true;
  dots = [];

  // `picture` is { bitmap, width, height }. The bitmap may be smaller than the image.
  // With `points`, only the part around them is in view.
  setPicture(picture, points = null) {
    this.picture = picture;
    const [[x, width], [y, height]] = [picture.width, picture.height].map((size, axis) => {
      const values = points?.map((point) => point[axis]) ?? [0, size - 1];
      const [low, high] = [Math.min(...values), Math.max(...values)];
      return [(low + high) / 2, points ? Math.max(1.3 * (high - low), size / 3) : 1.02 * size];
    });
    const rotation = [1, 0, 0, 0, -1, 0, 0, 0, -1];
    this.setView({ rotation, centre: [x, y, 0], extent: height, aspect: width / height, upright: true });
    this.look();
  }

  show([{ dots }]) {
    this.dots = dots;
    this.redraw();
  }

  sees() { return true; }

  pick(x, y) {
    if (!this.picture) return null;
    const [left, top] = this.project([0, 0, 0]);
    const point = [(x - left) / this.scale, (y - top) / this.scale, 0];
    const within = (value, size) => value >= -0.5 && value <= size - 0.5;
    return within(point[0], this.picture.width) && within(point[1], this.picture.height)
      ? { point } : null;
  }

  paint(ratio, pen) {
    if (!this.picture) return;
    const { bitmap, width, height } = this.picture;
    const [left, top] = this.project([-0.5, -0.5, 0]);
    pen.imageSmoothingQuality = "high";
    pen.drawImage(bitmap, left, top, width * this.scale, height * this.scale);
    for (const { point, colour = PALETTE.landmark, size = 10 } of this.dots) {
      const [x, y] = this.project(point);
      circle(pen, x, y, 0.4 * size, `rgb(${colour})`, "#fff");
    }
  }
}

async function decoded({ file, width, height }) {
  return { bitmap: await createImageBitmap(new Blob([file])), width, height };
}
