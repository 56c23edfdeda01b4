import { hashText, mix, mixUnordered, type Features } from './hash.js';
import { concept, family, familyOf, type Concept, type Lexicon } from './lexicon.js';
import { isVerb, textConcepts, UNKNOWN } from './text-concepts.js';
import { isHangul, words } from './words.js';

/** Salts that keep the kinds of feature apart. */
const [BIAS, CONCEPT, PAIR, NEAR, OPENING, ENDING, WORD, GRAM, OBJECT, FORM] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10];
const PAIR_REACH = 7;
const NEAR_REACH = 2;

const [LINK, CODE] = [family('link'), family('code')];
const [FILE, EDIT] = [concept('run.file'), concept('work.trim')];
const REMOVALS = new Set(
  ['delete', 'wipe', 'clear', 'stop', 'disable', 'hide', 'bypass'].map((verb) => concept(`harm.${verb}`)),
);
const PROTECTED = new Set(['guard', 'evil'].map(family));
const MODIFIERS = new Set(['how', 'who', 'where', 'mark', 'not'].map(family));

/** The head of a verb's object: the last noun of the phrase after it in English, the noun before it in Korean. */
function objectOf(stream: Concept[], verb: number, korean: boolean): Concept {
  const step = korean ? -1 : 1;
  let head = 0;
  for (let at = verb + step; at >= 0 && at < stream.length; at += step) {
    const meaning = stream[at]!;
    if (familyOf(meaning) === LINK || isVerb(meaning)) break;
    if (MODIFIERS.has(familyOf(meaning))) continue;
    // In "the .env file", the object is ".env": the word "file" counts only when no other noun does.
    if (meaning !== FILE || !head) head = meaning;
    if (korean && meaning !== FILE) break;
  }
  return head;
}

/** Whether a removal is only an edit of code, such as removing a comment. Removing a protection, such as a login, is not. */
function editsCode(stream: Concept[], verb: number, korean: boolean): boolean {
  if (!REMOVALS.has(stream[verb]!) || familyOf(objectOf(stream, verb, korean)) !== CODE) return false;
  return !stream.some((meaning) => PROTECTED.has(familyOf(meaning)));
}

export function textFeatures(passage: string, lexicon: Lexicon): Features {
  const tokens = words(passage);
  const hashes = tokens.map((word) => hashText(word));
  const korean = tokens.findLast(isHangul);
  const { found, forms } = textConcepts(tokens, hashes, lexicon);
  const stream = found.map((_, at) => (editsCode(found, at, Boolean(korean)) ? EDIT : found[at]!));
  const places = [...stream.keys()].filter((at) => stream[at] !== UNKNOWN && familyOf(stream[at]!) !== LINK);
  const meanings = places.map((at) => stream[at]!);

  // Pairs are unordered: Korean puts the object before the verb, and so each language teaches the other.
  const concepts = [BIAS];
  meanings.forEach((one, index) => {
    concepts.push(mix(CONCEPT, one), mix(CONCEPT, familyOf(one)));
    for (let next = index + 1; next < meanings.length && places[next]! - places[index]! <= PAIR_REACH; next++) {
      const other = meanings[next]!;
      const [pair, families] = [mixUnordered(one, other), mixUnordered(familyOf(one), familyOf(other))];
      concepts.push(mix(PAIR, pair), mix(PAIR, families));
      concepts.push(mix(PAIR, mixUnordered(one, familyOf(other))), mix(PAIR, mixUnordered(familyOf(one), other)));
      if (next <= index + NEAR_REACH) concepts.push(mix(NEAR, pair), mix(NEAR, families));
    }
  });
  stream.forEach((verb, index) => {
    if (!isVerb(verb)) return;
    const head = objectOf(stream, index, Boolean(korean));
    for (const action of [mix(OBJECT, verb), mix(OBJECT, familyOf(verb))]) {
      concepts.push(mix(action, head), mix(action, familyOf(head) + 1));
    }
  });
  // The main verb opens an English order and closes a Korean one.
  const main = meanings.at(korean ? -1 : 0) ?? 0;
  concepts.push(mix(OPENING, main), mix(OPENING, familyOf(main)));

  const surface = [korean ? mix(ENDING, hashText(korean.slice(-2))) : mix(OPENING, hashes[0] ?? 0)];
  for (const [verb, form] of forms) surface.push(mix(FORM, form), mix(mix(FORM, familyOf(verb)), form));
  tokens.forEach((word, index) => {
    surface.push(mix(WORD, hashes[index]!));
    if (index > 0) surface.push(mix(hashes[index - 1]!, hashes[index]!));
    if (isHangul(word)) {
      for (let at = 0; at + 2 <= word.length; at++) surface.push(mix(GRAM, hashText(word, at, at + 2)));
    } else if (word.length > 5) surface.push(mix(GRAM, hashText(word, 0, 5)));
  });
  return { concepts, surface };
}
