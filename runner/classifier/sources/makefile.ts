// Enough of make to know which recipes a goal runs. Both sides of a conditional are taken.
import { basename, relative } from 'node:path';
import type { Call } from '../call.js';
import { absolute } from '../files/target.js';
import type { Inquiry } from '../inquiry.js';
import { hasOption, valuesOf } from '../rules/arguments.js';
import { wildcard, words } from '../rules/wildcard.js';
import { hasHole, hole } from '../shell/holes.js';
import { currentText, follow, runRecipe } from './follow.js';
import { logicalLines, visitRecipes, type Recipe } from './recipes.js';

const MAX_NESTING = 16;
const ASSIGNMENT = /^(?:(?:export|override) +)*([\w.-]+)[ \t]*(:{0,3}|[?+!])=[ \t]*(.*)$/;

class Makefile {
  readonly recipes = new Map<string, Recipe>();
  readonly variables = new Map([
    ['MAKE', 'make'],
    ['RM', 'rm -f'],
    ['CC', 'cc'],
    ['CXX', 'c++'],
    ['AR', 'ar'],
  ]);
  firstGoal?: string;
  readonly #read = new Set<string>();

  constructor(
    private readonly cwd: string,
    /** Set on the command line, which beats the file. */
    private readonly given: Map<string, string>,
    private readonly inquiry: Inquiry,
    private readonly shell: (source: string) => string,
  ) {
    this.variables.set('CURDIR', cwd).set('PWD', cwd).set('HOME', inquiry.context.home);
  }

  expand(text: string, depth = 0): string {
    let result = '';
    let at = 0;
    for (let dollar = text.indexOf('$'); dollar >= 0; dollar = text.indexOf('$', at)) {
      const open = text[dollar + 1] ?? '';
      const close = { '(': ')', '{': '}' }[open];
      let end = dollar + 2;
      for (let level = close ? 1 : 0; level > 0 && end < text.length; end++)
        level += Number(text[end] === open) - Number(text[end] === close);
      result +=
        text.slice(at, dollar) +
        (open === '$' ? '$' : this.#reference(close ? text.slice(dollar + 2, end - 1) : open, depth + 1));
      at = end;
    }
    this.inquiry.spend(text.length + 16);
    return result + text.slice(at);
  }

  #reference(text: string, depth: number): string {
    if (depth > MAX_NESTING) return hole('unknown');
    const [, name, rest = ''] = /^([a-z-]+)\s(.*)/s.exec(text) ?? [];
    if (name === 'shell') return this.shell(this.expand(rest, depth)).trim().replaceAll('\n', ' ');
    if (name === 'call') {
      const [macro = '', ...args] = this.expand(rest, depth).split(',');
      args.forEach((arg, index) => this.variables.set(String(index + 1), arg.replaceAll('$', '$$$$')));
      return this.#reference(macro.trim(), depth + 1);
    }
    const expanded = this.expand(name ? rest : text, depth);
    if (name) return /^(wildcard|strip|abspath|realpath|sort)$/.test(name) ? expanded : hole('unknown');
    const value = this.given.get(expanded) ?? this.variables.get(expanded);
    if (value !== undefined) return this.expand(value, depth);
    // Make leaves the rest to the environment, as the shell does.
    return /^[a-z_]\w*$/i.test(expanded) ? `\${${expanded}}` : hole('unknown');
  }

  #assign(name: string, operator: string, value: string): void {
    const earlier = this.variables.get(name);
    if (operator === '?' && earlier !== undefined) return;
    const now = operator === '!' ? `$(shell ${value})` : value;
    if (/^[:!]/.test(operator)) this.variables.set(name, this.expand(now).replaceAll('$', '$$$$'));
    else this.variables.set(name, operator === '+' && earlier ? `${earlier} ${value}` : value);
  }

  #rule(line: string): Recipe[] {
    const semicolon = line.indexOf(';');
    const [targets = '', ...needs] = this.expand(semicolon < 0 ? line : line.slice(0, semicolon)).split(':');
    if (needs.length === 0 || (line.includes('=') && (semicolon < 0 || line.indexOf('=') < semicolon))) return [];
    return words(targets).map((target) => {
      if (!/^\.|%/.test(target)) this.firstGoal ??= target;
      const recipe = this.recipes.get(target) ?? { needs: [], lines: [] };
      this.recipes.set(target, recipe);
      recipe.needs = recipe.needs.concat(words(needs.join(' ')));
      if (semicolon >= 0) recipe.lines.push(line.slice(semicolon + 1));
      return recipe;
    });
  }

  read(path: string): boolean {
    const text = this.#read.has(path) || hasHole(path) ? undefined : currentText(path, this.inquiry);
    this.#read.add(path);
    let current: Recipe[] = [];
    let macro: string | undefined;
    for (const whole of logicalLines(text ?? '')) {
      const line = whole.replace(/(?<!\\)#.*/, '').trim();
      const assignment = ASSIGNMENT.exec(line);
      if (macro !== undefined) {
        if (line === 'endef') macro = undefined;
        else this.variables.set(macro, `${this.variables.get(macro) ?? ''}${whole}\n`);
      } else if (
        current.length > 0 &&
        (whole[0] === '\t' || (whole[0] === ' ' && !assignment && !/^(if|else|endif)/.test(line)))
      ) {
        for (const recipe of current) recipe.lines.push(whole);
      } else if (line.startsWith('define ')) macro = words(line)[1];
      else if (assignment) this.#assign(assignment[1] ?? '', assignment[2] ?? '', assignment[3] ?? '');
      else if (/^[-s]?include /.test(line))
        for (const name of words(this.expand(line)).slice(1)) this.read(absolute(name, this.cwd));
      else if (line && !/^(ifn?eq|ifn?def|else|endif)\b/.test(line)) current = this.#rule(line);
    }
    return text !== undefined;
  }

  recipeFor(name: string): Recipe | undefined {
    const own = this.recipes.get(name);
    if (own?.lines.length) return own;
    this.#patterns ??= [...this.recipes].filter(([target]) => target.includes('%'));
    const lines = this.#patterns.find(([target]) => wildcard(target.replace('%', '*'))(name))?.[1].lines;
    return lines ? { needs: own?.needs ?? [], lines } : own;
  }

  #patterns?: [string, Recipe][];
}

export function runMake(call: Call, inquiry: Inquiry): string | undefined {
  const { parsed, operands, scope } = call;
  const cwd = valuesOf(parsed, '-C --directory').reduce((at, to) => absolute(to, at), scope.cwd);
  const given = new Map(
    operands
      .filter((word) => word.includes('='))
      .map((word) => [word.split('=', 1)[0] ?? '', word.slice(word.indexOf('=') + 1)]),
  );
  const named = valuesOf(parsed, '-f --file --makefile');
  let file = '';
  const run = (source: string, where = ''): string =>
    runRecipe(source, cwd, `${relative(inquiry.context.cwd, file)}${where}`, call, inquiry);
  const makefile = new Makefile(cwd, given, inquiry, run);
  let isFound: boolean | undefined;
  follow(`${cwd} make ${call.args.join(' ')}`, inquiry, () => {
    const candidates = (named.length > 0 ? named : ['GNUmakefile', 'makefile', 'Makefile']).map((name) =>
      absolute(name, cwd),
    );
    isFound = candidates.some((path) => {
      file = path;
      return makefile.read(path);
    });
    if (!isFound || hasOption(parsed, '-n', '--dry-run', '--just-print', '-q', '--version', '--help')) return '';
    const asked = operands.filter((word) => !word.includes('=') && !/^\d+$/.test(word));
    const goals = asked.length > 0 ? asked : [makefile.variables.get('.DEFAULT_GOAL') ?? makefile.firstGoal ?? ''];
    isFound = visitRecipes(
      goals,
      (name) => makefile.recipeFor(name),
      inquiry,
      (name, { needs, lines }) => {
        makefile.variables
          .set('@', name)
          .set('<', needs[0] ?? '')
          .set('^', needs.join(' '))
          .set('@F', basename(name));
        const commands = lines.map((line) => makefile.expand(line).replace(/^[ \t@+-]+/gm, ''));
        for (const command of makefile.recipes.has('.ONESHELL') ? [commands.join('\n')] : commands)
          run(command, ` ${name}`);
      },
    );
    return '';
  });
  return isFound === false ? undefined : hole('listing');
}
