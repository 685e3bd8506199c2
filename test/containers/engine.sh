#!/bin/bash
# Runs a command beside a Docker engine of its own, which has local stand-ins under the official images' names.
# By default the command is the tests that need an engine. Needs root, and Debian's docker.io, mmdebstrap and iproute2.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export PATH=$PATH:/usr/sbin:/sbin

if [ $$ != 1 ] || [ -z "${ENGINE_HOME-}" ]; then
  [ "$(id -u)" = 0 ] || { echo "This needs root, to make namespaces and run dockerd." >&2; exit 3; }
  for program in dockerd mmdebstrap ip; do
    command -v $program >/dev/null ||
      { echo "$program is missing: apt-get install --no-install-recommends docker.io mmdebstrap iproute2" >&2; exit 3; }
  done
  # Downloads come first: inside, there is no network.
  ENGINE_HOME=$(node "$here/prepare.mjs")
  export ENGINE_HOME
  [ $# -gt 0 ] || set -- npx vitest run --config "$here/vitest.config.js"
  # When the first process of a pid namespace ends, the kernel ends the engine and every container with it.
  exec flock "$ENGINE_HOME/lock" unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

mount -t tmpfs tmpfs /run
ip link set lo up
echo '{}' >/run/daemon.json
unset DOCKER_CONTEXT DOCKER_TLS_VERIFY OUTBOX_CRASHTEST_PROVIDER
export DOCKER_HOST=unix:///run/docker.sock DOCKER_BUILDKIT=0 TESTCONTAINERS_HOST_OVERRIDE=localhost
dockerd --config-file=/run/daemon.json --data-root="$ENGINE_HOME/data" --iptables=false --ip-masq=false \
  >"$ENGINE_HOME/dockerd.log" 2>&1 &
engine=$!
trap 'kill $engine 2>/dev/null; wait $engine' EXIT
until docker info >/dev/null 2>&1; do
  if [ $SECONDS -gt 60 ] || ! kill -0 $engine; then
    echo "dockerd did not start:" >&2
    tail "$ENGINE_HOME/dockerd.log" >&2
    exit 3
  fi
  sleep 0.1
done

# The engine's data is kept between runs, so an interrupted one may have left containers in it.
docker ps -aq | xargs -r docker rm -fv >/dev/null
docker network prune -f >/dev/null
docker image inspect crashtest-base >/dev/null 2>&1 || docker import "$ENGINE_HOME/base.tar" crashtest-base >/dev/null
while read -r target image; do
  docker build -q --force-rm --target "$target" -t "$image" "$ENGINE_HOME/context" &>/run/build.log ||
    { cat /run/build.log >&2; exit 3; }
done <"$ENGINE_HOME/images"

"$@"
