// The job that is being edited, as values that paths lead to. What the form does not touch stays as it was written.

/** Keeps as they are written the numbers that JavaScript would round. */
export function parse(text) {
  return JSON.parse(text, (_, value, {source}) => typeof value === 'number' && String(value) !== source ? JSON.rawJSON(source) : value);
}

export const isObject = value => typeof value === 'object' && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
export const isScalar = value => !isObject(value) && !Array.isArray(value);
export const asText = value => value?.rawJSON ?? String(value ?? '');

/** Writes a path as the server's errors do. */
export const keyOf = path => path.map(step => typeof step === 'number' ? `[${step}]` : `.${step}`).join('').slice(1);

export class Draft {
  constructor(root, onChange) {
    Object.assign(this, {root, onChange});
  }

  get(path) {
    return path.reduce((value, step) => isScalar(value) ? undefined : value[step], this.root);
  }

  /** Without a value, it removes the key, and the objects that are then empty. */
  set(path, value) {
    const holderPath = path.slice(0, -1), step = path.at(-1);
    let holder = this.get(holderPath);
    if (isScalar(holder) && value !== undefined) this.set(holderPath, holder = typeof step === 'number' ? [] : {});
    if (value !== undefined) holder[step] = value;
    else if (Array.isArray(holder)) holder.splice(step, 1);
    else if (isObject(holder)) delete holder[step];
    const isEmpty = !isScalar(holder) && !Object.keys(holder).length;
    if (isEmpty && holderPath.length > 1 && typeof holderPath.at(-1) === 'string' && holderPath.at(-1) !== 'parameter') this.set(holderPath, undefined);
    this.onChange();
  }
}
