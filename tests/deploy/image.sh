#!/usr/bin/env bash
# Builds the real Dockerfile with buildah on a Debian base made here, and runs the result.
# Needs root, buildah, debootstrap and micromamba, but no container engine or image registry.
#
#   tests/deploy/image.sh [FOLDER]    A FOLDER keeps the base between runs.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=${1:-$(mktemp -d)}
run=$(mktemp -d -p "$work")
[[ $# == 1 ]] && scratch=$run || scratch=$work
trap '[[ -z ${daemon:-} ]] || kill "$daemon"; wait; rm -rf "$scratch"' EXIT
export BUILDAH_ISOLATION=chroot
b() { buildah --root "$run/images" --runroot "$run/run" --storage-driver vfs "$@"; }

if [[ ! -d $work/base ]]; then
  debootstrap --variant=minbase --include=ca-certificates bookworm "$work/partial" >/dev/null
  # Debian's own Python is too old.
  micromamba create --quiet --yes --always-copy --prefix "$work/partial/opt/python" \
    --relocate-prefix /opt/python --channel conda-forge "python=$(<.python-version)"
  # pip in the build trusts what this machine trusts.
  cp /etc/ssl/certs/ca-certificates.crt "$work/partial/etc/ssl/certs/"
  printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$work/partial/etc/pip.conf"
  rm -rf "$work"/partial/var/cache/apt/* "$work"/partial/dev/*
  mv "$work/partial" "$work/base"
fi
base=$(b from scratch)
b add --quiet "$base" "$work/base" /
b config --env PATH=/opt/python/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
b commit --quiet --rm "$base" local-base

# The OCI format has no health check.
b bud --format docker --pull-never --build-arg BASE=localhost/local-base --tag forgetwatch .

setting() {
  b inspect --type image --format "{{range .Docker.Config.$1}}{{println .}}{{end}}" forgetwatch |
    grep .
}
mapfile -t entry < <(setting Entrypoint)
mapfile -t command < <(setting Cmd)
mapfile -t health < <(setting Healthcheck.Test | tail -n +2)

# A chroot shares this machine's network, so the listener moves to a free loopback port.
port=$(python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])')
container=$(b from --pull-never forgetwatch)
sed -i "s/0.0.0.0:9860/127.0.0.1:$port/" "$(b mount "$container")/etc/forgetwatch/config.toml"
install -d -o 10001 -g 10001 "$run/state"
inside() { b run --volume "$run/state:/var/lib/forgetwatch" "$container" -- "$@"; }

[[ $(inside id -u) == 10001 ]]
[[ $(inside python3 -c 'import asyncpg; print("asyncpg==" + asyncpg.__version__)') == \
  $(grep ^asyncpg== constraints.txt) ]]
if inside "${health[@]}" 2>/dev/null; then
  echo "The health check passed with no daemon." >&2
  exit 1
fi

inside sh -c 'echo $$ >/var/lib/forgetwatch/pid && exec "$@"' - "${entry[@]}" "${command[@]}" &
running=$!
for _ in {1..60}; do
  inside "${health[@]}" 2>/dev/null && break
  sleep 1
done
daemon=$(<"$run/state/pid")
inside "${health[@]}"
inside "${entry[@]}" status
kill "$daemon"
daemon=
wait "$running"
echo "The image builds, runs as 10001, is healthy only while the daemon runs, and stops cleanly."
