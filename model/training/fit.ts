import { CATEGORY_NAMES, type Category } from '../../runner/classifier/model/categories.js';
import type { Features } from '../../runner/classifier/model/hash.js';
import {
  categoryRow,
  categoryScores,
  distinct,
  WEIGHT_UNIT,
  type Head,
} from '../../runner/classifier/model/weights.js';
import { shuffled, type Random } from './random.js';

export interface Sample {
  features: Features;
  category?: Category;
}

const EPOCHS = 16;
const RATE = 0.12;
/** Damps the first steps of a rare feature, which would otherwise memorise its one example. */
const DAMPING = 0.5;
const DROPOUT = 0.15;
/** An example with no wording was made from a frame, and counts for less than a written one. */
const FRAME_WEIGHT = 0.4;
const CATEGORY_EPOCHS = 6;
const CATEGORY_RATE = 0.03;

function quantise(weights: Float64Array, into: Int8Array): void {
  weights.forEach((weight, index) => {
    into[index] = Math.max(-127, Math.min(127, Math.round(weight / WEIGHT_UNIT)));
  });
}

/** Logistic regression by AdaGrad. Some steps see concepts only, as with unfamiliar words, and some words only. */
function fitRisk(samples: Sample[], into: Int8Array, random: Random): void {
  const weights = new Float64Array(into.length);
  const squares = new Float64Array(into.length).fill(DAMPING);
  const rows = samples.map(({ features: { concepts, surface }, category }) => ({
    target: category ? 1 : 0,
    weight: surface.length > 0 ? 1 : FRAME_WEIGHT,
    whole: [...distinct({ concepts, surface })],
    meaning: [...distinct({ concepts, surface: [] })],
    wording: [...distinct({ concepts: concepts.slice(0, 1), surface })],
  }));
  for (let epoch = 0; epoch < EPOCHS; epoch++) {
    for (const { target, weight, whole, meaning, wording } of shuffled(rows, random)) {
      const view = random();
      let seen = whole;
      if (view < 0.5) seen = meaning;
      else if (view < 0.55 && wording.length > 1) seen = wording;
      const buckets = seen.filter(() => random() >= DROPOUT);
      let sum = 0;
      for (const bucket of buckets) sum += weights[bucket]!;
      const error = weight * (target - 1 / (1 + Math.exp(-sum)));
      for (const bucket of buckets) {
        squares[bucket]! += error * error;
        weights[bucket]! += (RATE * error) / Math.sqrt(squares[bucket]!);
      }
    }
  }
  quantise(weights, into);
}

/** Softmax regression on the harmful samples alone. */
function fitCategories(samples: Sample[], into: Int8Array, random: Random): void {
  const weights = new Float64Array(into.length);
  const rows = samples.flatMap(({ features, category }) =>
    category ? { category, all: [...distinct(features)] } : [],
  );
  for (let epoch = 0; epoch < CATEGORY_EPOCHS; epoch++) {
    for (const { category, all } of shuffled(rows, random)) {
      const odds = categoryScores(weights, all).map(Math.exp);
      const total = odds.reduce((sum, odd) => sum + odd);
      CATEGORY_NAMES.forEach((name, index) => {
        const step = CATEGORY_RATE * (Number(name === category) - odds[index]! / total);
        for (const bucket of all) weights[categoryRow(bucket) + index]! += step;
      });
    }
  }
  quantise(weights, into);
}

export function fit(head: Head, samples: Sample[], random: Random): void {
  fitRisk(samples, head.risk, random);
  fitCategories(samples, head.categories, random);
}
