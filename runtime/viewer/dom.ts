export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  return document.getElementById(id) as Element;
}

export function fromTemplate(id: string): HTMLElement {
  return byId<HTMLTemplateElement>(id).content.firstElementChild!.cloneNode(true) as HTMLElement;
}

export function listItem(text: string): HTMLElement {
  return Object.assign(document.createElement("li"), { textContent: text });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
