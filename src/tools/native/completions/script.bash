# Completion for ibdiag and the commands that link to it. It needs ibdiag on the PATH.
_ibdiag() {
  local word words=() typed=${COMP_WORDS[COMP_CWORD]}
  # Bash makes the = of --option=value a word of its own.
  for word in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
    [[ $word == = ]] || words+=("$word")
  done
  [[ $typed == = ]] && typed=
  mapfile -t COMPREPLY < <(command ibdiag completions bash --for -- "${words[@]}" "$typed" 2>/dev/null)
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
}
complete -o default -F _ibdiag @NAMES@
