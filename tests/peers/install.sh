#!/usr/bin/env bash
# Installs the third-party memory servers that the tests run, each apart from the others and from
# the project's own dependencies.
#
#   install.sh [server-memory] [chroma] [mcp-memory-service] [mem0]     (default: all)
#
# FORGETWATCH_PEERS          where they go (default: ~/.cache/forgetwatch-peers)
# FORGETWATCH_PEERS_PYTHON   the Python that they run on (default: found)
set -euo pipefail

root=${FORGETWATCH_PEERS:-$HOME/.cache/forgetwatch-peers}
mkdir -p "$root"
root=$(cd "$root" && pwd)

UV=uv==0.14.1
MODEL=Xenova/all-MiniLM-L6-v2
# The servers' own dependencies are taken as of this moment, so that no new release breaks a run.
AS_OF=2027-01-07T00:00:00Z

# Trust what the system trusts, as pip and npm do, and never fetch an interpreter.
export UV_NATIVE_TLS=1 UV_PYTHON_DOWNLOADS=never HF_HUB_DISABLE_TELEMETRY=1

# The servers need onnxruntime, which has no build for 3.15, and sqlite-vec, which many pyenv
# builds cannot load.
find_python() {
    local check='import sqlite3, sys
sqlite3.Connection.enable_load_extension
sys.exit(not (3, 11) <= sys.version_info < (3, 15))'
    local python
    for python in ${FORGETWATCH_PEERS_PYTHON:-/usr/bin/python3 python3.14 python3.13}; do
        if "$python" -c "$check" 2>/dev/null; then
            command -v "$python"
            return
        fi
    done
    echo "No Python 3.11 to 3.14 that can load SQLite extensions: set FORGETWATCH_PEERS_PYTHON" >&2
    return 1
}

# once NAME INSTALLER PIN...: runs INSTALLER DIR PIN... unless these pins are already installed.
# The lock lets parallel test workers ask for the same server.
once() (
    local name=$1 installer=$2 dir=$root/$1
    shift 2
    exec 9>"$root/$name.lock"
    flock 9
    if [[ -f $dir/.installed && $(<"$dir/.installed") == "$* $AS_OF" ]]; then
        return
    fi
    echo "Installing $name: $*" >&2
    rm -rf "$dir"
    "$installer" "$dir" "$@"
    echo "$* $AS_OF" >"$dir/.installed"
)

with_npm() {
    command -v npm >/dev/null || { echo "The tests need Node.js 26, with npm" >&2; return 1; }
    mkdir "$1"
    npm install --prefix "$1" --no-audit --no-fund --ignore-scripts --loglevel=error \
        --before "$AS_OF" "${@:2}"
}

with_pip() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet "${@:2}"
}

with_uv() {
    local python
    python=$(find_python)
    once uv with_pip "$UV"
    "$root/uv/bin/uv" venv --quiet --no-project --python "$python" "$1"
    "$root/uv/bin/uv" pip install --quiet --compile-bytecode --python "$1/bin/python" \
        --exclude-newer "$AS_OF" "${@:2}"
}

# Both embedding servers bring huggingface_hub, so the first to be installed fetches the model.
with_hub() {
    "$hub_python" - "$@" <<'PY'
import sys

from huggingface_hub import hf_hub_download

folder, model = sys.argv[1:]
for name in (
    "onnx/model.onnx",
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
):
    hf_hub_download(model, name, local_dir=folder)
PY
}

(($#)) || set -- server-memory chroma mcp-memory-service mem0
for peer; do
    hub_python=$root/$peer/bin/python
    case $peer in
    server-memory)
        once "$peer" with_npm @modelcontextprotocol/server-memory@2026.8.31
        ;;
    chroma | chromadb)
        once chroma with_uv chromadb==1.5.9
        ;;
    mcp-memory-service)
        # With tokenizers 1.x every store fails.
        once "$peer" with_uv 'mcp-memory-service[sqlite]==12.4.0' tokenizers==0.23.3
        once model with_hub "$MODEL"
        ;;
    mem0)
        once "$peer" with_uv mem0ai==2.2.1 fastembed==0.10.1
        once model with_hub "$MODEL"
        ;;
    *)
        echo "Unknown server '$peer': use server-memory, chroma, mcp-memory-service or mem0" >&2
        exit 2
        ;;
    esac
done
