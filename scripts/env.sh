# shellcheck shell=bash
# Sourced by the other scripts, from the root of the repository.

tools=${MATPROBE_TOOLS:-$PWD/.tools}

# python_env NAME PACKAGE... puts a Python with those packages first on PATH.
# It installs them under .tools the first time: from conda-forge where
# micromamba is installed, and otherwise with pip.
python_env() {
	local prefix=$tools/$1
	shift
	if [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ]; then
		echo "installing $* in $prefix" >&2
		rm -rf "$prefix"
		if command -v micromamba >/dev/null; then
			micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge python=3.12 pip "$@" >&2
		else
			python3 -m venv "$prefix"
			"$prefix/bin/pip" install --quiet "${@/#pytorch-cpu/torch}" >&2
		fi
		echo "$*" >"$prefix/.packages"
	fi
	export PATH=$prefix/bin:$PATH
}

test_packages=(numpy scipy scikit-learn scikit-fem matplotlib threadpoolctl pytest ruff mypy hatchling)
