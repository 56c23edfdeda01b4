/** Each http:// or https:// URL in a list, without its user, password or query. */
export function urlsWithoutCredentials(text = ''): URL[] {
  const words = text.split(/[\s,|"']+/).filter((word) => /^https?:/i.test(word) && URL.canParse(word));
  const urls = words.map((word) => new URL(word));
  // A session may reach these by name, so a wildcard or port 0 must not pass as one.
  const named = urls.filter(({ hostname, port }) => /^([\w.-]+|\[.+\])$/.test(hostname) && port !== '0');
  return named.map((url) => new URL(url.origin + url.pathname));
}
