/** The public registries that every session may reach. npm's and apt's are found on the user's own machine. */
export const PUBLIC_REGISTRIES = [
  ...['registry.yarnpkg.com', 'repo.yarnpkg.com', 'jsr.io', 'npm.jsr.io', 'nodejs.org'],
  ...['pypi.org', 'files.pythonhosted.org'],
  ...['crates.io', 'index.crates.io', 'static.crates.io', 'static.rust-lang.org'],
  ...['proxy.golang.org', 'sum.golang.org', 'rubygems.org', 'index.rubygems.org'],
  ...['repo.maven.apache.org', 'repo1.maven.org', 'plugins.gradle.org', 'plugins-artifacts.gradle.org'],
  ...['services.gradle.org', 'api.nuget.org', 'repo.packagist.org', 'repo.hex.pm', 'pub.dev'],
  'dl-cdn.alpinelinux.org',
];
