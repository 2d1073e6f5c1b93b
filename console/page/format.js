import {language} from './language.js';

export const count = n => Math.round(n).toLocaleString(language);
export const brief = n => n.toLocaleString(language, {notation: 'compact', maximumSignificantDigits: 3});
// Swedish writes times as ISO 8601 does, in the browser's zone.
export const time = text => text ? new Date(text).toLocaleString('sv') : '';
export const seconds = (from, to) => Math.max((to ? new Date(to) : new Date()) - new Date(from), 0) / 1000;

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

export function span(total) {
  if (total < 60) return `${total.toFixed(total < 1 ? 2 : 1)} s`;
  const minutes = Math.floor(total / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(total % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
