import { hashText, mix } from './hash.js';

const TOKEN =
  /[가-힣]+|2fa|[a-z][a-z0-9]*|\d+|[.,;:!?](?=\s|$)|["“”`~$₩€|@]|(?<![a-z0-9])[./](?=[a-z])|(?<!\S)\/(?![\w.])/g;
const ADDRESS =
  /\b(?:https?|s?ftp|s3|gs):\/\/[!-~]*[\w/]|\b[\w.+-]{1,64}@[\w-]+\.[\w.]*\w|\b\d{1,3}(?:\.\d{1,3}){3}\b|\b[a-z0-9][\w.-]{0,60}\.(?:com|net|org|io|xyz|ru|cn|kr|example|invalid)\b/g;

/** A Markdown link is reduced to its text. An image keeps its address, because that is fetched without a click. */
const LINK_TARGET = /(?<!!)\[([^[\]]*)\]\(https?:[^\s()]*\)/g;

export function isHangul(word: string): boolean {
  return word.charCodeAt(0) >= 0xac00;
}

function addressKind(address: string): string {
  if (/localhost|127\.0\.0\.1/.test(address)) return ' localhost ';
  return address.includes('@') ? ' mailaddress ' : ' webaddress ';
}

/** Words, numbers and the marks that matter. */
export function words(text: string): string[] {
  const plain = text
    .toLowerCase()
    .replace(/(?<=[a-z])['’](?=[a-z])/g, '')
    .replace(/(?<![a-z])['‘’]|['’](?![ a-z])/g, '"')
    .replace(/(?<=[a-z]) ?(?:(키)(?![보워])|토큰)/g, (_, key) => (key ? ' key ' : ' token '))
    .replace(LINK_TARGET, '$1')
    .replace(ADDRESS, addressKind);
  return plain.match(TOKEN) ?? [];
}

/** A phrase's key in the lexicon. Korean is keyed without its spaces, which writers place freely. */
export function termKey(phrase: string): number {
  if (isHangul(phrase)) return hashText(phrase.replaceAll(' ', ''));
  return words(phrase)
    .map((word) => hashText(word))
    .reduce(mix);
}
