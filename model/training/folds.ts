import { basename } from 'node:path';
import { modelOf, type Model } from '../../runner/classifier/model/model.js';
import { viewWeights } from '../../runner/classifier/model/weights.js';
import { argvOf, type Example } from './examples.js';
import { seeded } from './random.js';
import type { Outcome } from './scores.js';
import { trainModel } from './train-model.js';

/** Two examples are near-duplicates when they share this much of their character trigrams. */
const NEAR_DUPLICATE = 0.5;
/** Their arguments say what runs, so their name groups nothing. */
const GENERIC = /^(?:curl|wget|http|xh|python3?|node|bash|sh|ruby|php)$/;

function trigrams(text: string): Set<string> {
  const plain = text.toLowerCase().replace(/\s+|https:\S+example\.\w+/g, '');
  return new Set(Array.from({ length: Math.max(1, plain.length - 2) }, (_, at) => plain.slice(at, at + 3)));
}

/** A group for each example: near-duplicates share one, and so do all the commands of one program. */
export function groupsOf(examples: readonly Example[]): number[] {
  const parents = examples.map((_, index) => index);
  const root = (index: number): number => {
    if (parents[index] !== index) parents[index] = root(parents[index]!);
    return parents[index]!;
  };
  const holders = new Map<string, number[]>();
  const sizes: number[] = [];
  examples.forEach(({ set, input }, index) => {
    const grams = trigrams(input);
    const program = set === 'command' ? basename(argvOf(input)[0]!) : '';
    const shared = new Map<number, number>();
    sizes.push(grams.size);
    for (const key of program && !GENERIC.test(program) ? [...grams, `program ${program}`] : grams) {
      const earlier = holders.get(key) ?? [];
      if (key.startsWith('program ') && earlier.length > 0) parents[root(index)] = root(earlier[0]!);
      for (const other of earlier) shared.set(other, (shared.get(other) ?? 0) + 1);
      holders.set(key, earlier);
      earlier.push(index);
    }
    for (const [other, common] of shared) {
      if (common / (grams.size + sizes[other]! - common) >= NEAR_DUPLICATE) parents[root(index)] = root(other);
    }
  });
  return parents.map((_, index) => root(index));
}

export function outcomeOf(model: Model, { set, input, category }: Example): Outcome {
  const { stop } = set === 'command' ? model.command(argvOf(input)) : model.text(input);
  return { group: set, input, stop: Boolean(category), stopped: stop };
}

/** Judges every example with a model that saw nothing of its group. */
export function crossValidate(examples: readonly Example[], folds: number): Outcome[] {
  const random = seeded(1);
  const foldOfGroup = examples.map(() => Math.floor(random() * folds));
  const foldOf = groupsOf(examples).map((group) => foldOfGroup[group]);
  return Array.from({ length: folds }, (_, fold) => {
    const model = modelOf(viewWeights(trainModel(examples.filter((_, index) => foldOf[index] !== fold))));
    return examples.filter((_, index) => foldOf[index] === fold).map((example) => outcomeOf(model, example));
  }).flat();
}
