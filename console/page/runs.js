import {get, poll} from './api.js';
import {badge, card, gap, h, heading, link, notify, pager, table, whenChanged} from './dom.js';
import {count, seconds, span, time} from './format.js';
import {t} from './language.js';

const states = ['queued', 'running', 'committing', 'hooks', 'succeeded', 'hook_failed', 'failed', 'cancelled'];

export const progress = run => h('progress', {value: run.state === 'succeeded' ? 1 : run.progress, 'aria-label': t('Progress')});

export function runTable(runs, empty) {
  return table(runs, [
    ['Run', run => h('span', {class: 'mono'}, link('runs', run.id))],
    ['Job', run => [run.job, h('div', {class: 'faint'}, (run.waiting || run.error).slice(0, 140))]],
    ['State', run => [badge(run.state), !run.ended && progress(run)]],
    ['Written', run => count(run.written), 'number'],
    ['Dirty', run => run.dirty ? count(run.dirty) : '', 'number'],
    ['Started by', run => run.cause && t(run.cause.kind)],
    ['Submitted', run => time(run.submitted), 'number'],
    ['Took', run => span(seconds(run.submitted, run.ended)), 'number'],
  ], empty);
}

/** A list of runs that keeps itself current. Call reset after a change to the filter. */
export function liveRuns(signal, filter) {
  const node = h('div', {}), cursors = [];
  let latest = 0;
  const draw = whenChanged(node, list => [
    runTable(list.runs, t('There are no runs to show.')),
    list.total > 0 && h('div', {class: 'row'}, pager(cursors, list.next, load), gap(), h('span', {class: 'faint'}, t('{} in all', count(list.total)))),
  ]);
  async function load() {
    const own = ++latest, list = await get('runs', {...filter, before: cursors.at(-1), limit: 50}, signal);
    if (own === latest) draw({...list, tick: list.runs.some(run => !run.ended) && own});
  }
  poll(signal, load);
  return {node, reset: () => (cursors.length = 0, load().catch(notify))};
}

export function runsView({signal}) {
  const filter = {}, runs = liveRuns(signal, filter);
  const setting = name => event => (filter[name] = event.target.value, runs.reset());
  return [
    heading(t('Runs'), gap(),
      h('input', {type: 'search', placeholder: t('Job or run'), 'aria-label': t('Job or run'), oninput: setting('search')}),
      h('select', {'aria-label': t('State'), onchange: setting('state')},
        h('option', {value: ''}, t('All states')), states.map(state => h('option', {value: state}, t(state.replace('_', ' ')))))),
    card('', runs.node),
  ];
}
