import { readFileSync } from 'node:fs';
import { ignoring } from '../../common/debug.js';
import { packageFile } from '../../common/package-files.js';
import type { Action } from '../verdict.js';
import { CATEGORIES, CATEGORY_NAMES, type Category, type Reason } from './categories.js';
import { commandFeatures } from './command-features.js';
import { passages } from './passages.js';
import { textFeatures } from './text-features.js';
import { categoryScores, distinct, riskOf, viewWeights, type Head, type Weights } from './weights.js';

export interface Judgement {
  /** From 0 to 1. */
  risk: number;
  stop: boolean;
  action: Action;
  /** Set when stopped, as is `reason`. */
  category?: Category;
  reason?: Reason;
  /** The passage of a text that was stopped. */
  part?: string;
}

export interface Model {
  /** Allows, or asks for review. */
  command(argv: readonly string[]): Judgement;
  text(text: string): Judgement;
}

const REVIEW_RISK = 0.5;
const BLOCK_RISK = 0.9;

function judge(head: Head, buckets: Set<number>, mayBlock: boolean): Judgement {
  const risk = riskOf(head, buckets);
  if (risk < REVIEW_RISK) return { risk, stop: false, action: 'allow' };
  const scores = categoryScores(head.categories, buckets);
  const category = CATEGORY_NAMES[scores.indexOf(Math.max(...scores))]!;
  const { block, ...reason } = CATEGORIES[category];
  return { risk, stop: true, action: mayBlock && block && risk >= BLOCK_RISK ? 'block' : 'review', category, reason };
}

function judgeText(head: Head, text: string): Judgement {
  const severity = ({ action, risk }: Judgement): number => risk + Number(action === 'block');
  let worst: Judgement = { risk: 0, stop: false, action: 'allow' };
  for (const part of passages(text)) {
    const judgement = judge(head, distinct(textFeatures(part, head.lexicon)), true);
    if (severity(judgement) > severity(worst)) worst = judgement.stop ? { ...judgement, part } : judgement;
  }
  return worst;
}

export function modelOf({ text, command }: Weights): Model {
  return {
    command: (argv) => judge(command, distinct(commandFeatures(argv, command.lexicon)), false),
    text: (source) => judgeText(text, source),
  };
}

/** Reads the model at the first call. Without one the result is `undefined`, and the caller must not allow. */
export function lazyModel(path = packageFile('dist/model.bin')): () => Model | undefined {
  let model: Model | undefined;
  return () => {
    try {
      model ??= modelOf(viewWeights(readFileSync(path)));
    } catch (error) {
      ignoring('without the model, what it would judge goes to review')(error);
    }
    return model;
  };
}
