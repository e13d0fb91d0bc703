// A canvas that draws in pixels of the page, in the colours of the style sheet.

import { h } from "../core/dom.js";

export const DARK = matchMedia("(prefers-color-scheme: dark)");

export class Pen {
  canvas = h("canvas");
  context = this.canvas.getContext("2d");
  #styles = new Map();

  /** Start a new picture. */
  clear({ width, height }) {
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (this.canvas.width !== across || this.canvas.height !== down) {
      Object.assign(this.canvas, { width: across, height: down });
    }
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.clearRect(0, 0, width, height);
    Object.assign(this.context, { lineJoin: "round", lineCap: "round", textBaseline: "middle", globalAlpha: 1 });
  }

  /** The value of a custom property of the style sheet. */
  style(name) {
    const key = `${DARK.matches} ${name}`;
    if (!this.#styles.has(key)) this.#styles.set(key, getComputedStyle(document.body).getPropertyValue(`--${name}`));
    return this.#styles.get(key);
  }

  path(points, closed = false) {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
    if (closed) this.context.closePath();
    return this;
  }

  circle([x, y], radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    return this;
  }

  /** As one shape, so that where they overlap it is filled only once. */
  circles(centres, radius) {
    this.context.beginPath();
    for (const [x, y] of centres) {
      this.context.moveTo(x + radius, y);
      this.context.arc(x, y, radius, 0, 2 * Math.PI);
    }
    return this;
  }

  rounded(rectangle, radius) {
    this.context.beginPath();
    this.context.roundRect(...rectangle, radius);
    return this;
  }

  /** Let `paint` draw only inside the present path. */
  within(paint) {
    this.context.save();
    this.context.clip();
    paint();
    this.context.restore();
  }

  fill(colour, alpha = 1) {
    this.context.fillStyle = this.style(colour);
    this.context.globalAlpha = alpha;
    this.context.fill();
    return this;
  }

  stroke(colour, width = 1, alpha = 1, dash = []) {
    this.context.strokeStyle = this.style(colour);
    this.context.lineWidth = width;
    this.context.globalAlpha = alpha;
    this.context.setLineDash(dash);
    this.context.stroke();
    return this;
  }

  image(bitmap, rectangle, alpha) {
    this.context.globalAlpha = alpha;
    this.context.drawImage(bitmap, ...rectangle);
  }

  font(size, weight) {
    this.context.font = `${weight} ${size}px ${this.style("font")}`;
  }

  width(text) {
    return this.context.measureText(text).width;
  }

  /** The text, cut to `space` pixels; or nothing, if too little would be left. A number at its end tells most. */
  shortened(text, space) {
    const width = this.width(text);
    if (width <= space) return text;
    const kept = Math.floor(((space - 10) / width) * text.length);
    const number = text.match(/ (\S*\d\S*)$/)?.[1];
    if (number?.length <= kept + 1) return `…${number}`;
    return kept > 3 ? `${text.slice(0, kept).trimEnd()}…` : "";
  }

  text(text, [x, y], colour) {
    this.context.fillStyle = this.style(colour);
    this.context.globalAlpha = 1;
    this.context.fillText(text, x, y);
  }
}
