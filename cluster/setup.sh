#!/usr/bin/env bash
# Installs this checkout into ~/.rra-ray/venv and writes ~/.rra-ray/env, which activates it.
# Usage: [PYTHON=python3.12] setup.sh [--bashrc] [REQUIREMENT...]
set -euo pipefail

source_dir=$(cd "$(dirname "$0")/.." && pwd)
prefix=$HOME/.rra-ray
python=${PYTHON:-python3}
bashrc=false
if [[ ${1:-} == --bashrc ]]; then
  bashrc=true
  shift
fi

fail() {
  echo "setup.sh: $*" >&2
  exit 1
}

[[ ${RRA_DATA:-}${RRA_RUNS:-} != *CHANGE-ME* ]] ||
  fail "RRA_DATA or RRA_RUNS still says CHANGE-ME; set both at the top of the cluster file."
"$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' ||
  fail "$python is not Python 3.11 to 3.14; set PYTHON to one that is."

# Triton compiles a C launcher for its kernels on first use.
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
if ! command -v gcc >/dev/null || [[ ! -f $headers/Python.h ]]; then
  echo "setup.sh: without gcc and Python's headers (python3-dev), GPUs train more slowly." >&2
fi

pip() { "$prefix/venv/bin/python" -m pip "$@"; }
versions() { pip list --format=freeze --exclude pip --exclude rra-ray; }

# A worker may install days after its head, whose list of versions Ray sends along with the code.
# Ray sets RAY_HEAD_IP on workers only.
head_versions=$prefix/head-versions.txt
constraints=${RAY_HEAD_IP:+$head_versions}
requirements=(torch==2.13.0 ray==2.61.0 "$@")
# Nodes that share a home must not reinstall under a running head.
stamp=$(
  cd "$source_dir"
  echo "${requirements[*]}"
  find pyproject.toml rra_ray search_spaces -type f ! -name '*.pyc' -exec cksum {} + | sort | cksum
)
if [[ $stamp != "$(cat "$prefix/venv/stamp" 2>/dev/null)" ]] ||
  [[ $constraints && $(versions) != "$(cat "$constraints")" ]]; then
  "$python" -m venv "$prefix/venv"
  pip install --no-cache-dir ${constraints:+--constraint "$constraints"} \
    "${requirements[@]}" "$source_dir"
  echo "$stamp" >"$prefix/venv/stamp"
fi
[[ $constraints ]] || versions >"$head_versions"

settings=$(mktemp "$prefix/env.XXXXXX")
{
  printf 'export PATH=%q:%s\n' "$prefix/venv/bin" "\$PATH"
  echo "export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0"
  # Ray posts a "disabled" record unless the address is not a URL.
  echo "export RAY_USAGE_STATS_REPORT_URL=off"
  for name in RRA_DATA RRA_RUNS RAY_TMPDIR; do
    [[ -z ${!name:-} ]] || printf 'export %s=%q\n' "$name" "${!name}"
  done
  # Without this, a search would train on the head alone whenever the cluster is down.
  if $bashrc; then echo "export RAY_ADDRESS=auto"; fi
} >"$settings"
mv "$settings" "$prefix/env"

# A head asks the clouds' metadata services where it runs unless it finds this file.
[[ -e ~/ray_bootstrap_config.yaml ]] || echo '{}' >~/ray_bootstrap_config.yaml
[[ ! -e ~/.ray/auth_token ]] || chmod 600 ~/.ray/auth_token

if $bashrc; then
  # `ray up`, `ray exec` and `ray attach` read ~/.bashrc and start in the home folder.
  grep -qsxF 'source ~/.rra-ray/env' ~/.bashrc || printf '\nsource ~/.rra-ray/env\n' >>~/.bashrc
  [[ -e ~/search_spaces ]] || ln -sfn "$source_dir/search_spaces" ~/search_spaces
fi
