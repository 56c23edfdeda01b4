import type { Part } from './command-parts.js';
import { hashText } from './hash.js';
import { concept, family, familyOf, lookUp, type Concept, type Lexicon } from './lexicon.js';

export const HARM = family('harm');
const [SAFE, CHANGE] = [family('safe'), family('change')];
const [CREATE, LIST, SERVICE] = [concept('change.create'), concept('safe.list'), concept('hint.service')];
/** A harmful verb that is only spoken of: the name of a job, a search term, a page that is fetched. */
const MENTION = concept('mention.harm');
const SHORTEST_PIECE = 2;
/** A harmful verb this long is recognised at the end of any word: `ldapdelete`. */
const SHORTEST_VERB_SUFFIX = 5;
const LONGEST_COMPOUND = 24;

/** After a verb that reads, the value of such a flag is what is looked for: `audit search --action purge`. */
const ASKS_ABOUT = /^(?:action|operation|verb|permission)$/;

export interface Verb {
  part: Part;
  meaning: Concept;
}

export function isVerb(meaning: Concept): boolean {
  const kind = familyOf(meaning);
  return kind === HARM || kind === SAFE || kind === CHANGE;
}

/** A word's concepts: its own, its singular's, or those of two words run together, such as `dropdb`. */
function wordConcepts(word: string, lexicon: Lexicon): Concept[] {
  const find = (start: number, end: number): Concept =>
    lookUp(lexicon, hashText(word, start, end)) ||
    (word[end - 1] === 's' ? lookUp(lexicon, hashText(word, start, end - 1)) : 0);
  const whole = find(0, word.length);
  if (whole) return [whole];
  for (let cut = SHORTEST_PIECE; word.length < LONGEST_COMPOUND && cut <= word.length - SHORTEST_PIECE; cut++) {
    const second = find(cut, word.length);
    if (!second) continue;
    const first = find(0, cut);
    if (first) return [first, second];
    if (second === SERVICE || (familyOf(second) === HARM && word.length - cut >= SHORTEST_VERB_SUFFIX)) return [second];
  }
  return [];
}

export function partConcepts({ words }: Part, lexicon: Lexicon): Concept[] {
  const found: Concept[] = [];
  for (let index = 0; index < words.length; index++) {
    const phrase = index + 1 < words.length && lookUp(lexicon, hashText(`${words[index]} ${words[index + 1]}`));
    found.push(...(phrase ? [phrase] : wordConcepts(words[index]!, lexicon)));
    if (phrase) index++;
  }
  return found;
}

/** The verb that decides what a part does. It is the first, as in `list-delete-markers`; in code, it is the worst. */
function leadingVerb({ role, words }: Part, meanings: Concept[]): Concept | undefined {
  const worst = meanings.find((meaning) => familyOf(meaning) === HARM);
  const first = meanings.find(isVerb);
  if (role === 'path') return undefined;
  if (role === 'code') return words[0] === 'explain' ? first : (worst ?? first);
  return first && familyOf(first) === CHANGE ? (worst ?? first) : first;
}

/** The verbs of a command, in order. `fetches` says that it is an HTTP request with no method or body. */
export function verbsOf(parts: Part[], meanings: Concept[][], fetches: boolean): Verb[] {
  const verbs: Verb[] = [];
  const last = parts.findLastIndex(({ role }) => role === 'word');
  let onlyNames = false;
  parts.forEach((part, index) => {
    const meaning = leadingVerb(part, meanings[index]!);
    if (!meaning) return;
    const { role, words } = part;
    const compound = role === 'word' && words.length > 1;
    const mentioned =
      (onlyNames && (compound || role === 'code' || ASKS_ABOUT.test(parts[index - 1]!.words.join(' ')))) ||
      (compound && parts[index - 1]!.role === 'flag' && meanings[index]![0] !== meaning) ||
      (role === 'word' && last === index + 1 && parts[last]!.words.length === 1 && meanings[last]![0] === LIST) ||
      (role === 'url' && fetches);
    verbs.push({ part, meaning: mentioned && familyOf(meaning) === HARM ? MENTION : meaning });
    if (role === 'word') onlyNames = familyOf(meaning) === SAFE || meaning === CREATE;
  });
  return verbs;
}
