# shellcheck shell=bash
# Commands and options come from the program's --help. Anything else completes as a file name.
_epidwatch() {
  local word=${COMP_WORDS[COMP_CWORD]} choices='' command=()
  ((COMP_CWORD == 1)) || command=("${COMP_WORDS[1]}")
  if [[ $word == -* ]]; then
    choices=$("$1" "${command[@]}" --help 2>/dev/null | sed -En '/^Options:/,/^$/s/^  (-.,)?(--[a-z0-9-]+).*/\2/p')
  elif ((COMP_CWORD == 1)); then
    choices=$("$1" --help 2>/dev/null | sed -En '/^Subcommands:/,/^$/s/^  ([a-z-]+).*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _epidwatch epidwatch
