# shellcheck shell=bash
# Sourced by the install scripts.

# internal/testserver looks in the same place.
tool_cache=${XDG_CACHE_HOME:-$HOME/.cache}/dray

say() { echo "${0##*/}: $*" >&2; }

have() { command -v "$1" >/dev/null; }

# unavailable reports something that tests can do without, except in CI.
unavailable() {
	say "$*"
	[[ ${CI:-} != true ]] || exit 1
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_once NAME COMMAND... runs COMMAND... DIR to fill $tool_cache/NAME,
# unless an earlier run finished doing so.
install_once() (
	dir=$tool_cache/$1
	shift
	[[ ! -e $dir/.complete ]] || exit 0
	mkdir -p "$tool_cache"
	if have flock; then
		exec 9>"$dir.lock"
		flock 9
		[[ ! -e $dir/.complete ]] || exit 0
	fi
	say "installing $dir"
	rm -rf "$dir"
	"$@" "$dir" || {
		rm -rf "$dir"
		exit 1
	}
	touch "$dir/.complete"
)

# from_conda_forge PACKAGE... DIR
from_conda_forge() {
	micromamba create --quiet --yes --prefix "${!#}" --override-channels --channel conda-forge "${@:1:$#-1}" >&2
}
