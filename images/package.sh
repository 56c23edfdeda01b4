#!/bin/sh
# Puts sandbox in /.sandbox: from the archive that `sandbox init --compose` wrote, else from source.
set -eu
export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false

mkdir /.sandbox
cd /source
if [ -f sandbox.tgz ]; then
  tar -xzf sandbox.tgz -C /.sandbox --no-same-owner
else
  npm ci --ignore-scripts
  npm run build
  cp -R dist package.json /.sandbox/
fi

# All else is bundled.
mkdir /addons
npm install --prefix /addons --ignore-scripts "koffi@$(node -p 'require("/.sandbox/package.json").dependencies.koffi')"
mv /addons/node_modules images/team.sh /.sandbox/
chmod -R u=rwX,go=rX /.sandbox
