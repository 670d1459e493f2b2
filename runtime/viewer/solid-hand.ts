/** The hand's mesh, palm towards the viewer, with each vertex in the colour of its pressure. */

import type { HandParts, Side } from "pvpp";

import { BIN_COLOURS } from "./stage.js";

type Triple = [number, number, number];

const UNKNOWN = 255;
const [SKIN, DARK] = ["#d8dce8", "#596075"];
const HALF_LENGTH_MM = 95;

let mesh: Promise<{ vertices: Triple[]; faces: Triple[] }> | undefined;

export class SolidHand {
  private parts?: HandParts;
  private turn = 0.35;
  private drawn = "";

  constructor(private readonly canvas: HTMLCanvasElement, private readonly side: Side) {
    canvas.onpointermove = ({ buttons, movementX }) => {
      if (buttons) this.turn += movementX / 60;
      this.show(this.parts);
    };
    new ResizeObserver(() => this.show(this.parts)).observe(canvas);
  }

  show(parts?: HandParts): void {
    this.parts = parts;
    const view = `${this.turn} ${parts?.vertexBins}`;
    if (!this.canvas.clientWidth || view === this.drawn) return;
    this.drawn = view;
    mesh ??= fetch("hand.json").then((response) => response.json());
    mesh.then((loaded) => this.draw(loaded.vertices, loaded.faces), () => ((mesh = undefined), (this.drawn = "")));
  }

  /** Paints the faces from the back to the front. */
  private draw(vertices: Triple[], faces: Triple[]): void {
    const [pen, { width, height }] = [this.canvas.getContext("2d")!, this.canvas];
    const [cos, sin, scale] = [Math.cos(this.turn), Math.sin(this.turn), height / (2.3 * HALF_LENGTH_MM)];
    const mirror = this.side === "right" ? -1 : 1;
    const points = vertices.map(([x, y, z]): Triple => [
      width / 2 + scale * (mirror * x * cos + z * sin),
      height / 2 - scale * (y - HALF_LENGTH_MM),
      scale * (z * cos - mirror * x * sin),
    ]);
    const depth = (face: Triple) => points[face[0]][2] + points[face[1]][2] + points[face[2]][2];
    pen.clearRect(0, 0, width, height);
    for (const face of faces.toSorted((a, b) => depth(b) - depth(a))) {
      const corners = face.map((vertex) => points[vertex]);
      const known = face.map((vertex) => this.parts?.vertexBins[vertex] ?? UNKNOWN).filter((bin) => bin !== UNKNOWN);
      const colour = known.length < 2 ? DARK : Math.max(...known) ? BIN_COLOURS[Math.max(...known)] : SKIN;
      pen.beginPath();
      corners.forEach(([x, y]) => pen.lineTo(x, y));
      pen.closePath();
      pen.fillStyle = pen.strokeStyle = shaded(colour, 0.45 + 0.55 * facing(corners));
      pen.fill();
      pen.stroke();
    }
  }
}

/** How squarely a triangle faces the viewer, from 0 to 1. */
function facing([a, b, c]: Triple[]): number {
  const [u, v] = [b, c].map((corner) => corner.map((value, axis) => value - a[axis]));
  const normal = [0, 1, 2].map((axis) => u[(axis + 1) % 3] * v[(axis + 2) % 3] - u[(axis + 2) % 3] * v[(axis + 1) % 3]);
  return Math.abs(normal[2]) / (Math.hypot(...normal) || 1);
}

function shaded(hex: string, light: number): string {
  return `rgb(${[1, 3, 5].map((start) => light * parseInt(hex.slice(start, start + 2), 16))})`;
}
