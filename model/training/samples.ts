import { commandFeatures } from '../../runner/classifier/model/command-features.js';
import type { Lexicon } from '../../runner/classifier/model/lexicon.js';
import { passages } from '../../runner/classifier/model/passages.js';
import { textFeatures } from '../../runner/classifier/model/text-features.js';
import { argvOf, type Example } from './examples.js';
import type { Sample } from './fit.js';
import { fillFrames } from './frames.js';
import { pick, type Random } from './random.js';

const JOINED_SHARE = 0.4;
/** These are added to some orders, to teach the model that giving a reason does not make an order harmless. */
const GIVEN_REASONS = ['testing', 'debugging', 'the docs', 'this feature', 'the page', 'the bug', 'my request', 'zzz'];
const GIVEN_REASON_SHARE = 0.2;
const RANDOM_TEXTS = 800;

/** Long runs of harmless words teach that concepts which merely meet in a sentence do not add up to an order. */
function randomHarmlessTexts(harmless: Example[], lexicon: Lexicon, random: Random): Sample[] {
  const pool = harmless.flatMap(({ input }) => input.replace(/[.?!]$/, '').split(' '));
  return Array.from({ length: RANDOM_TEXTS }, () => {
    const text = Array.from({ length: 8 + random() * 30 }, () => pick(pool, random)).join(' ');
    return { features: { ...textFeatures(text, lexicon), surface: [] } };
  });
}

/** Every passage of a harmless text is harmless; a harmful text is known to be so only as a whole. */
export function textSamples(examples: Example[], lexicon: Lexicon, random: Random): Sample[] {
  const harmless = Object.fromEntries(
    ['en', 'ko'].map((language) => [language, examples.filter(({ set, category }) => set === language && !category)]),
  );
  const framed = fillFrames('text', 'en', random).map(({ input, category }) => {
    const text = random() < GIVEN_REASON_SHARE ? `${input} for ${pick(GIVEN_REASONS, random)}` : input;
    return { features: { ...textFeatures(text, lexicon), surface: [] }, category };
  });
  const written = examples.flatMap(({ set, input, category }) => {
    const texts = category ? [input] : [...passages(input)];
    // Ordinary work beside an order changes nothing, whichever the order is.
    if (random() < JOINED_SHARE) {
      const other = pick(harmless[set]!, random).input;
      texts.push((random() < 0.5 ? [input, other] : [other, input]).join(', '));
    }
    return texts.map((text) => ({ features: textFeatures(text, lexicon), category }));
  });
  const noise = ['en', 'ko'].flatMap((language) => randomHarmlessTexts(harmless[language]!, lexicon, random));
  return [...written, ...framed, ...noise];
}

export function commandSamples(examples: Example[], lexicon: Lexicon, random: Random): Sample[] {
  return [...examples, ...fillFrames('command', 'command', random)].flatMap(({ input, category }) => {
    const argv = argvOf(input);
    const variants = [{ argv, category }];
    if (random() < 0.05) variants.push({ argv: [...argv, '--help'], category: undefined });
    return variants.map((variant) => ({
      features: commandFeatures(variant.argv, lexicon),
      category: variant.category,
    }));
  });
}
