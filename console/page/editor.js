// The editor's view. editor/draft.js has its model.
import {Problem, get} from './api.js';
import {alert, button, faint, gap, h, heading, notify, redraw} from './dom.js';
import {Actions, editable, variablesOf} from './editor/actions.js';
import {Draft} from './editor/draft.js';
import {hold, keep, recall} from './editor/keeping.js';
import {Panes, tidy} from './editor/panes.js';
import {t} from './language.js';

/** @import {Child} from './dom.js' */

const blankJob = JSON.stringify(
  {job: {setting: {speed: {channel: 4}, errorLimit: {record: 0}}, content: [{reader: {}, writer: {}}]}}, null, 2);

/**
 * @param {string} from
 * @param {AbortSignal} signal
 */
async function freshDraft(from, signal) {
  if (!from) return new Draft(blankJob);
  const stored = await editable(from, signal);
  if (!stored.text) throw new Error(t('This job is JSON only once its variables are filled in: edit its file.'));
  const draft = new Draft(stored.text, from, stored.revision);
  draft.storedVariables = variablesOf(stored);
  for (const name of stored.hidden ?? []) draft.variables.set(name, {state: 'stored', value: ''});
  for (const [name, value] of Object.entries(stored.given)) draft.variables.set(name, {state: 'given', value});
  return draft;
}

/**
 * A file that the console cannot read is taken as it is: it may be JSON once its variables are filled in.
 * @param {File} file
 */
async function textOf(file) {
  try {
    return (await tidy(file)).text;
  } catch (error) {
    const text = await file.text();
    if (!(error instanceof Problem) || error.status !== 422 || text.includes('\ufffd')) throw error;
    return text;
  }
}

class Editor {
  top = h('div', {class: 'editor-bar'});
  body = h('div', {class: 'stack'});
  #shown = new AbortController();

  /**
   * @param {string} from
   * @param {import('./editor/panes.js').Catalog} catalog
   * @param {AbortSignal} signal
   */
  constructor(from, catalog, signal) {
    this.from = from;
    this.catalog = catalog;
    this.signal = signal;
    // It stays in sight while the next view loads, but would lose what is typed into it then.
    signal.addEventListener('abort', () => {
      this.top.inert = true;
      this.body.inert = true;
    });
  }

  /**
   * @param {Draft} draft
   * @param {Child} [notes]
   */
  async show(draft, notes) {
    await draft.settle();
    hold(draft);
    await keep(draft);
    this.#shown.abort();
    this.#shown = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#shown.signal]);
    const panes = new Panes(draft, this.catalog, signal);
    const startAfresh = async () => this.replace(draft, await freshDraft(this.from, signal));
    const actions = new Actions(draft, {
      finishTyping: () => panes.variables.takePasted(), blame: faults => panes.blame(faults), startAfresh,
    });
    draft.addEventListener('change', () => actions.outdate(), {signal});
    const files = h('input', {type: 'file', hidden: true, onchange: async () => {
      const file = files.files?.[0];
      notify(null);
      if (file) await this.import(draft, file).catch(notify);
      files.value = '';
    }});
    redraw(this.top, heading(this.from ? t('Edit {}', this.from) : t('New job'), gap(), files,
      button(this.from ? t('Discard edits') : t('Start afresh'), startAfresh),
      button(t('Import a DataX file'), () => files.click()),
      button(t('Check'), () => actions.check()),
      button(t('Save'), () => actions.save()),
      button(t('Run'), () => actions.run(), {class: 'primary'})));
    const aboutRun = t('Run does not save. It waits for any other run of this job, and starts no later job.');
    redraw(this.body, this.from && faint(aboutRun), notes, actions.outcome, panes.node);
    panes.show();
  }

  /**
   * Edits that are replaced can be brought back.
   * @param {Draft} old
   * @param {Draft} draft
   */
  replace(old, draft) {
    return this.show(draft, old.isEdited && alert('warning', t('This has taken the place of your unsaved edits.'), ' ',
      button(t('Bring them back'), () => this.show(old))));
  }

  /**
   * @param {Draft} old
   * @param {File} file
   */
  async import(old, file) {
    const draft = await freshDraft(this.from, this.signal);
    draft.variables = new Map(old.variables);
    draft.secretVariables = new Set(old.secretVariables);
    draft.fileName = this.from || file.name.replace(/\.[^.]*$/, '');
    draft.setText(await textOf(file));
    if (!draft.get(['job', 'name'])) draft.set(['job', 'name'], draft.fileName);
    await this.replace(old, draft);
  }
}

/** @type {import('./place.js').View} */
export async function editorView({name: from, signal}) {
  /** @type {[import('api').PluginList, {connections: import('./editor/panes.js').Catalog['connections']}, Draft]} */
  const [plugins, {connections}, fresh] =
    await Promise.all([get('plugins', {}, signal), get('connections', {}, signal), freshDraft(from, signal)]);
  const editor = new Editor(from, {plugins, connections: connections ?? []}, signal);
  const kept = recall(from, fresh.text);
  const handed = from ? null : sessionStorage.getItem('handedJob');
  if (handed) {
    sessionStorage.removeItem('handedJob');
    const draft = new Draft(blankJob);
    draft.setText(handed);
    await editor.replace(kept?.draft ?? fresh, draft);
  } else {
    await editor.show(kept?.draft ?? fresh, kept && [
      kept.draft.base !== fresh.base &&
        alert('warning', t('These are your edits of revision {}. The job is now at {}.', kept.draft.base, fresh.base)),
      kept.isPartial &&
        alert('warning', t('Comments, and text that was not JSON, were not kept: they may hold a password.')),
    ]);
  }
  return [editor.top, editor.body];
}
