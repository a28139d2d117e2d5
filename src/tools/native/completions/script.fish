# Completion for ibdiag and the commands that link to it. It needs ibdiag on the PATH.
function __ibdiag_complete
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l before (commandline --current-process --tokenize --cut-at-cursor)
    set -l found (command ibdiag completions fish --for -- $before "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        set -l parts (string match --regex -- '^(--[^=]*=|)(.*)' "$typed")
        printf '%s\n' $parts[2](__fish_complete_path $parts[3])
    end
end
for name in @NAMES@
    complete --command $name --erase
    complete --command $name --no-files --arguments '(__ibdiag_complete)'
end
