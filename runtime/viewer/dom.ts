export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  return document.getElementById(id) as Element;
}

export function fromTemplate(id: string): HTMLElement {
  return byId<HTMLTemplateElement>(id).content.firstElementChild!.cloneNode(true) as HTMLElement;
}

export function listItem(text: string): HTMLElement {
  return Object.assign(document.createElement("li"), { textContent: text });
}

export function fillTable(table: HTMLElement, rows: { cells: string[] }[]): void {
  table.replaceChildren(...rows.map(({ cells }, index) => {
    const row = document.createElement("tr");
    row.append(...cells.map((textContent) => Object.assign(document.createElement(index ? "td" : "th"), { textContent })));
    return row;
  }));
}

export function pause(ms: number): Promise<void> {
  return new Promise((resume) => setTimeout(resume, ms));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
