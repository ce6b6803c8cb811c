# Bash completion for roofline. Commands, flags and their values are read from the program's own --help.
# shellcheck shell=bash

_roofline_names() {
    "$1" list "$2" 2>/dev/null | sed -n 's/^  \([^ ]*\) .*/\1/p'
}

# The words that a command's help lists on the line that starts with $3, as in "a|b" or "a, b or c".
_roofline_values() {
    "$1" "$2" --help 2>/dev/null | grep -e "^ *$3 " | grep -oP '\b[a-z][a-z0-9]*(?=[]|,;]| or |  |$)'
}

_roofline() {
    local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    local command=() choices=
    [[ $COMP_CWORD -eq 1 || ${COMP_WORDS[1]} == -* ]] || command=("${COMP_WORDS[1]}")
    if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        [[ $before != -- ]] || choices=$(compgen -c -- "$word")
    elif [[ $word == -* ]]; then
        choices=$("$program" "${command[@]}" --help 2>/dev/null | sed -n 's/^  \(-[-a-z]*\).*/\1/p')
    else
        case $COMP_CWORD:$before in
        1:*) choices=$("$program" --help | awk '/^  roofline / { print $2 }') ;;
        2:run | 2:timers) choices=$(_roofline_names "$program" workloads) ;;
        2:list) choices=$(_roofline_values "$program" list Usage:) ;;
        2:compare | *:--machine) choices=$(_roofline_names "$program" machines) ;;
        *:--op | *:--dtype | *:--timed) choices=$(_roofline_values "$program" "${COMP_WORDS[1]}" "$before") ;;
        esac
    fi
    COMPREPLY=()
    local choice
    while read -r choice; do
        [[ -z $choice || $choice != "$word"* ]] || COMPREPLY+=("$choice")
    done <<<"${choices// /$'\n'}"
}

complete -o default -F _roofline roofline
