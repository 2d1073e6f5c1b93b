import {get, poll} from './api.js';
import {badge, card, figures, h, heading, table, whenChanged} from './dom.js';
import {count, time} from './format.js';
import {t} from './language.js';

function group(name, executors, backlog = {open: 0, tasks: 0, calls: 0}) {
  const sum = key => executors.reduce((total, executor) => total + executor[key], 0);
  return card(`${t('Group')} ${name}`,
    figures([
      ['Executors', count(executors.length)], ['Busy channels', `${sum('busy')} / ${sum('channels')}`],
      ['Open runs', count(backlog.open)], ['Queued tasks', count(backlog.tasks)], ['Queued hooks', count(backlog.calls)],
    ]),
    table(executors, [
      ['Executor', executor => executor.executor],
      ['State', executor => badge(executor.draining ? 'draining' : 'running')],
      ['Load', executor => h('progress', {value: executor.busy, max: executor.channels, 'aria-label': t('Load')})],
      ['Busy channels', executor => `${executor.busy} / ${executor.channels}`, 'number'],
      ['Since', executor => time(executor.started), 'number'],
    ], t('This group has no executor. Start one with: dray executor --groups {}', name)));
}

export function fleetView({signal}) {
  const node = h('div', {class: 'stack'});
  const draw = whenChanged(node, ({executors, backlogs}) => {
    const queued = new Map(Object.entries(backlogs)), names = new Set([...executors.flatMap(executor => executor.groups), ...queued.keys()]);
    return (names.size ? [...names].sort() : ['default']).map(name => group(name, executors.filter(executor => executor.groups.includes(name)), queued.get(name)));
  });
  poll(signal, async () => draw(await get('executors', {}, signal)));
  return [heading(t('Fleet')), node];
}
