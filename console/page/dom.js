// Building blocks. Text goes in only as text nodes, so nothing that a user wrote can become markup.
import {t} from './language.js';

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value === true ? '' : value);
  }
  node.append(...present(children));
  return node;
}

const present = children => children.flat(Infinity).filter(child => child || child === 0);

export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** Replaces what a node holds, and gives the focus back to the control that takes the place of the one that had it. */
export function redraw(node, ...children) {
  const controls = () => [...node.querySelectorAll('a, button, input, select, textarea, summary, [tabindex]')];
  const focused = document.activeElement, at = controls().indexOf(focused);
  node.replaceChildren(...present(children));
  if (at < 0) return;
  const now = controls();
  (now.find(control => control === focused || focused.href && control.href === focused.href) ?? now[Math.min(at, now.length - 1)])?.focus({preventScroll: true});
}

/** Returns a function that redraws a node only when its data changed, which spares selections and open rows. */
export function whenChanged(node, draw) {
  let last;
  return data => {
    const text = JSON.stringify(data);
    if (text !== last) redraw(node, draw(data));
    last = text;
  };
}

export const card = (title, ...children) => h('section', {class: 'card'}, title && h('h2', {}, title), children);
export const alert = (tone, ...children) => h('div', {class: `alert ${tone}`}, children);
export const badge = state => h('span', {class: `state ${state}`}, t(state.replace('_', ' ')));
export const faint = text => h('p', {class: 'faint'}, text);
export const heading = (title, ...rest) => h('div', {class: 'row'}, h('h1', {}, title), rest);
export const gap = () => h('span', {class: 'grow'});
export const link = (kind, name, text = name) => h('a', {href: `#/${kind}/${encodeURIComponent(name)}`}, text);
export const notify = error => redraw(document.getElementById('notice'), error && alert('', error.message));

/** A button that ignores presses while its action runs, and shows the action's error. */
export function button(text, action, attributes = {}) {
  let busy = false;
  return h('button', {type: 'button', ...attributes, async onclick() {
    if (busy) return;
    busy = true;
    notify(null);
    try {
      await action();
    } catch (error) {
      notify(error);
    }
    busy = false;
  }}, text);
}

/** Each column is its title, a function that gives a row's cell, and perhaps a class. */
export function table(rows, columns, empty) {
  if (!rows.length) return faint(empty);
  return h('table', {},
    h('thead', {}, h('tr', {}, columns.map(([title, , kind]) => h('th', {scope: 'col', class: kind}, t(title))))),
    h('tbody', {}, rows.map(row => h('tr', {}, columns.map(([, cell, kind]) => h('td', {class: kind}, cell(row)))))));
}

/** Buttons for a list whose pages so far started at these cursors. */
export function pager(cursors, next, load) {
  return (cursors.length > 0 || next) && h('div', {class: 'row'},
    button(t('Previous'), () => (cursors.pop(), load()), {disabled: !cursors.length}),
    button(t('Next'), () => (cursors.push(next), load()), {disabled: !next}));
}

export const figures = pairs => h('dl', {class: 'figures'}, pairs.filter(Boolean).map(([name, value]) => h('div', {}, h('dt', {}, t(name)), h('dd', {}, value))));
