#compdef @NAMES@
# Completion for ibdiag and the commands that link to it. It needs ibdiag on the PATH.
_ibdiag() {
  local -a found
  found=(${(f)"$(command ibdiag completions zsh --for -- "${(@)words[1,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  if (( $#found )); then
    found=("${(@)${(@)found%$'\t'}/$'\t'/:}")
    _describe ibdiag found -M 'm:{a-zA-Z}={A-Za-z}'
  else
    compset -P '--[^=]#='
    _files
  fi
}
# Loaded from $fpath, this file is the function's first call.
if [[ $funcstack[1] == _ibdiag ]]; then
  _ibdiag "$@"
else
  compdef _ibdiag @NAMES@
fi
