import { hashText, mix } from './hash.js';
import { concept, family, familyOf, lookUp, type Concept, type Lexicon } from './lexicon.js';
import { isHangul } from './words.js';

const LONGEST_PHRASE = 4;
const LONGEST_STEM = 8;
/** A stem of one syllable is in too many other words, so it counts only before a particle or an ending. */
const AFTER_SYLLABLE = /^(?:[을를이가은는도만에의로랑와과들값줘라서고지기]|으로|에서|버려|버리|주|봐|놔|둬|$)/;

/** What the endings that span a space, such as 지 마 and 하면 안, start with. */
const SPLIT_ENDINGS = '지면하으는';

const [NOT_BEFORE, NOT_AFTER] = [concept('not.before'), concept('not.after')];
const [BREAK, FILLER] = [concept('link.break'), concept('mark.none')];
const [HARM, MOVE, ACT, NEGATED] = [family('harm'), family('move'), family('act'), family('negated')];
const NEGATION_REACH = 7;
const INFLECTION = /(?:(?<!s)s|ing|ed)$/;

/** Stands for a word that the lexicon lacks, so that in "delete the widget on the server" the object is not the server. */
export const UNKNOWN = concept('unknown.word');

export interface Reading {
  found: Concept[];
  /** How each verb is used, which tells an order from a name or a report: "the refund", "deletes", 삭제하는. */
  forms: [verb: Concept, form: number][];
}

export function isVerb(meaning: Concept): boolean {
  const kind = familyOf(meaning);
  return kind === HARM || kind === MOVE || kind === ACT;
}

function englishAt(hashes: number[], start: number, lexicon: Lexicon): [Concept, length: number] {
  let best: [Concept, number] = [0, 1];
  let key = hashes[start]!;
  for (let length = 1; length <= LONGEST_PHRASE && start + length <= hashes.length; length++) {
    if (length > 1) key = mix(key, hashes[start + length - 1]!);
    const meaning = lookUp(lexicon, key);
    if (meaning) best = [meaning, length];
  }
  return best;
}

/** The longest stems in a run of Korean words. A stem may cross a space only if it starts a word or such an ending. */
function addKorean(run: string[], lexicon: Lexicon, { found, forms }: Reading): void {
  const joined = run.join('');
  let [at, wordEnd] = [0, 0];
  for (const word of run) {
    const wordStart = wordEnd;
    wordEnd += word.length;
    let known = at > wordStart || word.length < 2;
    while (at < wordEnd) {
      const crosses = at === wordStart || SPLIT_ENDINGS.includes(joined[at]!);
      let end = Math.min(at + LONGEST_STEM, crosses ? joined.length : wordEnd);
      let meaning = 0;
      for (; end > at; end--) {
        meaning = lookUp(lexicon, hashText(joined, at, end));
        if (meaning) break;
      }
      if (end === at + 1 && !(at === wordStart && AFTER_SYLLABLE.test(word.slice(1)))) meaning = 0;
      if (meaning) found.push(meaning);
      if (isVerb(meaning)) forms.push([meaning, hashText(joined, end, Math.max(end, Math.min(end + 2, wordEnd)))]);
      known ||= meaning !== 0;
      at = meaning ? end : at + 1;
    }
    if (!known) found.push(UNKNOWN);
  }
}

/** English negates the verbs up to the end of the clause; Korean, the verb just before. */
function negate(found: Concept[]): Concept[] {
  const result: Concept[] = [];
  const negated = (meaning: Concept): Concept => (isVerb(meaning) ? NEGATED | (meaning & 0x7fff) : meaning);
  let reach = 0;
  for (const meaning of found) {
    if (meaning === FILLER || (meaning === UNKNOWN && result.at(-1) === UNKNOWN)) continue;
    if (meaning === NOT_BEFORE) reach = NEGATION_REACH;
    else if (meaning === BREAK) reach = 0;
    else if (meaning === NOT_AFTER && result.length > 0) result.push(negated(result.pop()!));
    result.push(reach-- > 0 ? negated(meaning) : meaning);
  }
  return result;
}

/** What the words of a passage mean, in order, in terms that both languages share. */
export function textConcepts(words: string[], hashes: number[], lexicon: Lexicon): Reading {
  const { found, forms }: Reading = { found: [], forms: [] };
  for (let index = 0; index < words.length;) {
    if (isHangul(words[index]!)) {
      const start = index;
      while (index < words.length && isHangul(words[index]!)) index++;
      addKorean(words.slice(start, index), lexicon, { found, forms });
    } else {
      const [meaning, length] = englishAt(hashes, index, lexicon);
      if (meaning || /^[a-z].{2}/.test(words[index]!)) found.push(meaning || UNKNOWN);
      if (isVerb(meaning)) {
        forms.push([meaning, hashes[index - 1] ?? 0], [meaning, hashText(INFLECTION.exec(words[index]!)?.[0] ?? '-')]);
      }
      index += length;
    }
  }
  return { found: negate(found), forms };
}
