#!/bin/bash
# Presses Tab in each real shell, and sees what the line becomes.
# packages: zsh fish python3
# shellcheck source=tests/system/lib
source "$(dirname "$0")/lib"
"$ibdiag" install "$scratch/bin" >/dev/null
ln -s "$ibdiag" "$scratch/bin/ibdiag"
PATH=$scratch/bin:$PATH
cd "$scratch"
mkdir functions
ibdiag completions bash >script.bash
ibdiag completions fish >script.fish
ibdiag completions zsh >functions/_ibdiag
touch yesterday.snap
HOME=$scratch python3 "$root/tests/system/support/press_tab.py"
