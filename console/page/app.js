import {get} from './api.js';
import {button, card, faint, h, heading, notify, redraw} from './dom.js';
import {editorView} from './editor.js';
import {fleetView} from './fleet.js';
import {jobView, jobsView} from './jobs.js';
import {language, t} from './language.js';
import {runView} from './run.js';
import {runsView} from './runs.js';

const main = document.querySelector('main'), root = document.documentElement;
const sections = {
  runs: {title: 'Runs', list: runsView, one: runView},
  jobs: {title: 'Jobs', list: jobsView, one: jobView},
  fleet: {title: 'Fleet', list: fleetView, one: fleetView},
  editor: {title: 'New job', list: editorView, one: editorView},
};
let leaving = new AbortController();

function drawHeader(current, mayWrite) {
  const isDark = () => root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  redraw(document.querySelector('header'),
    h('strong', {}, h('img', {src: 'icon.svg', alt: '', width: 22}), 'Dray'),
    h('nav', {}, Object.entries(sections).map(([name, {title}]) =>
      (mayWrite || name !== 'editor') && h('a', {href: `#/${name}`, 'aria-current': name === current && 'page'}, t(title)))),
    h('div', {class: 'row'},
      button(language === 'zh' ? 'English' : '中文', () => {
        localStorage.language = language === 'zh' ? 'en' : 'zh';
        location.reload();
      }),
      button(t('Light or dark'), () => root.dataset.theme = localStorage.theme = isDark() ? 'light' : 'dark'),
      localStorage.token && button(t('Sign out'), () => signIn(''))));
}

function signIn(token) {
  localStorage.token = token;
  return route();
}

function askForToken() {
  const input = h('input', {type: 'password', required: true, autocomplete: 'current-password', 'aria-label': t('Token')});
  redraw(main, heading(t('Sign in')), card('',
    faint(t(localStorage.token ? 'That token is not the console\'s, or no longer.' : 'Give DRAY_TOKEN, or open the link that the console printed when it started.')),
    h('form', {class: 'row', onsubmit: event => (event.preventDefault(), signIn(input.value.trim()))}, input, h('button', {class: 'primary'}, t('Sign in')))));
  input.focus();
}

async function route() {
  if (location.hash.startsWith('#token=')) {
    localStorage.token = decodeURIComponent(location.hash.slice('#token='.length));
    history.replaceState(null, '', '#/runs');
  }
  leaving.abort();
  const {signal} = leaving = new AbortController();
  const [, asked, name] = location.hash.split('/'), section = Object.hasOwn(sections, asked) ? asked : 'runs';
  document.title = `${t(sections[section].title)} · Dray`;
  notify(null);
  try {
    const {mayWrite} = await get('access', {}, signal);
    const view = await sections[section][name ? 'one' : 'list']({name: name && decodeURIComponent(name), signal, mayWrite});
    drawHeader(section, mayWrite);
    main.replaceChildren(...view);
    main.focus({preventScroll: true});
    scrollTo(0, 0);
  } catch (error) {
    if (signal.aborted) return;
    drawHeader(section, false);
    main.replaceChildren();
    error.status === 401 ? askForToken() : notify(error);
  }
}

root.lang = language;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
addEventListener('hashchange', route);
route();
