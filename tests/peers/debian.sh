#!/usr/bin/env bash
# Installs the Debian packages that the tests and benchmarks need, if any is missing.
set -euo pipefail

packages=(
  chromium faketime git postgresql prometheus prometheus-alertmanager
  prometheus-blackbox-exporter python3-venv systemd
)

if ! command -v dpkg-query >/dev/null; then
  echo "Not a Debian system. The tests need the equivalents of: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing for the tests: ${missing[*]}" >&2
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
