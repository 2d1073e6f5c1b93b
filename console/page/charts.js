import {faint, svg} from './dom.js';
import {brief, count, seconds, span} from './format.js';
import {t} from './language.js';

const width = 580, right = width - 8;

function timeAxis(left, bottom, total) {
  return ['start', 'middle', 'end'].map((anchor, i) =>
    svg('text', {x: left + (right - left) * i / 2, y: bottom + 16, 'text-anchor': anchor}, i ? span(total * i / 2) : '0'));
}

const chart = (label, height, ...children) => svg('svg', {class: 'chart', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': label}, children);

/** Draws the rate between each two samples. */
export function throughput(samples) {
  if (samples.length < 2) return faint(t('No rows have been read yet.'));
  const left = 46, top = 10, bottom = 150, at = sample => seconds(samples[0].time, sample.time), total = at(samples.at(-1)) || 0.001;
  // The last sample comes just after a report, and takes in what that lagged by.
  if (samples.length > 2 && total - at(samples.at(-2)) < 0.9) samples = samples.toSpliced(-2, 1);
  // The count falls when a task starts over.
  const steps = samples.slice(1).map((sample, i) => ({
    from: at(samples[i]), to: at(sample), rate: Math.max(sample.read - samples[i].read, 0) / (at(sample) - at(samples[i]) || 0.001),
  }));
  const peak = Math.max(...steps.map(step => step.rate), 1), unit = 10 ** Math.floor(Math.log10(peak)) / 2, ceiling = Math.ceil(1.1 * peak / unit) * unit;
  const x = time => left + (right - left) * time / total, y = rate => bottom - (bottom - top) * rate / ceiling;
  const points = steps.map(step => `${x(step.from)},${y(step.rate)} ${x(step.to)},${y(step.rate)}`).join(' ');
  return chart(t('At most {} rows a second', count(peak)), bottom + 26,
    [0, ceiling / 2, ceiling].map(rate => [
      svg('line', {class: 'grid', x1: left, x2: right, y1: y(rate), y2: y(rate)}),
      svg('text', {x: left - 6, y: y(rate) + 4, 'text-anchor': 'end'}, brief(rate)),
    ]),
    svg('polygon', {class: 'area', points: `${left},${bottom} ${points} ${right},${bottom}`}), svg('polyline', {class: 'curve', points}),
    timeAxis(left, bottom, total));
}

/** Draws a bar for each attempt, in as many lanes as its executor ran at once. */
export function timeline(tasks, ended) {
  const attempts = tasks.flatMap(task => (task.attempts ?? []).map(attempt => ({...attempt, task})));
  if (!attempts.length) return faint(t('This run has no attempts of its own yet.'));
  attempts.sort((a, b) => new Date(a.started) - new Date(b.started));
  const first = attempts[0].started, end = attempt => seconds(first, attempt.ended ?? ended), total = Math.max(...attempts.map(end), 0.001);
  const x = time => 4 + (right - 4) * time / total, lane = attempts.length > 40 ? 8 : 16, shapes = [];
  let y = 0;
  for (const [executor, own] of Map.groupBy(attempts, attempt => attempt.executor)) {
    shapes.push(svg('text', {x: 4, y: y + 12}, executor));
    const freeAt = [];
    for (const attempt of own) {
      const from = seconds(first, attempt.started), free = freeAt.findIndex(time => time <= from), row = free < 0 ? freeAt.length : free;
      const state = attempt.fault ? 'stopped' : attempt.ended ? 'succeeded' : 'running';
      freeAt[row] = end(attempt);
      shapes.push(svg('rect', {class: state, x: x(from), y: y + 18 + row * lane, width: Math.max(x(end(attempt)) - x(from) - 1, 2), height: lane - 3, rx: 2},
        svg('title', {}, [`${t('Task')} ${attempt.task.index}`, attempt.task.label, t(state), span(end(attempt) - from), attempt.error].filter(Boolean).join(' · '))));
    }
    y += 22 + freeAt.length * lane;
  }
  return chart(t('Attempts by executor'), y + 22, shapes, svg('line', {class: 'grid', x1: 4, x2: right, y1: y, y2: y}), timeAxis(4, y, total));
}
