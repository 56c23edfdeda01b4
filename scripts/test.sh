#!/bin/sh
# `npm test`: installs what the tests need, then runs them.
root=$(CDPATH= cd -- "$(dirname -- "$0")/.." && pwd) || exit
. "$root/scripts/setup.sh"
tools=/var/tmp/sandbox-test-cache-$(id -u)/tools
PATH=$PATH:/usr/sbin:/sbin:/usr/libexec/docker/cli-plugins

missing_packages() {
  while read -r line; do
    case $line in
      '#'* | '') continue ;;
      'root '*) [ "$(id -u)" = 0 ] || continue ;;
    esac
    for program in $(set -f; set -- ${line#root }; echo "$1"); do has "$program" && continue 2; done
    line=${line#root }
    printf '%s ' "${line#* }"
  done <"$root/test/setup/programs.txt"
}

has_compose() {
  case $(docker-compose version --short 2>/dev/null) in '' | 1.*) return 1 ;; esac
}

# Debian 12 has only Compose 1, which conda-forge makes up for.
install_compose() {
  if has micromamba; then
    say 'installing Docker Compose'
    micromamba create --quiet --yes --prefix "$tools" --channel conda-forge docker-compose </dev/null >&2
  elif apt-cache show docker-compose-v2 >/dev/null 2>&1; then install_packages docker-compose-v2
  elif apt-cache show docker-compose 2>/dev/null | grep -q '^Version: [2-9]'; then install_packages docker-compose
  fi
}

install_node_modules
missing=$(missing_packages)
[ -z "$missing" ] || install_packages $missing || say 'tests that need those will be skipped, or fail'
if ! has_compose; then
  PATH=$tools/bin:$PATH
  has_compose || [ "$(id -u)" != 0 ] || install_compose
fi
# Hooks in git's settings came after Debian 12's git.
if [ ! -x "$tools-git/bin/git" ] && has micromamba; then
  say 'installing a recent git'
  micromamba create --quiet --yes --prefix "$tools-git" --channel conda-forge 'git>=2.54' </dev/null >&2
fi
cd "$root" && exec node_modules/.bin/vitest run "$@"
