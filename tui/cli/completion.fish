# Completion of fumehood for fish. The program knows the candidates.

function __fumehood_complete
    set -l words (commandline -opc | string replace -r '^~/' -- $HOME/)
    set -l typed (commandline -ct)
    set -l begun (string unescape -- "$typed")
    set -l lines ($words[1] completion -- $words[2..] "$begun" 2>/dev/null)
    echo "$lines[1]" | read -l kind skipped

    if test "$kind" = command
        set -e words[1..(math $skipped + 1)]
        complete -C (string join ' ' -- (string escape -- $words) "$typed")
        return
    end

    test -n "$kind"; or return
    set -l option (string sub -l $skipped -- "$begun")
    set -l value (string sub -s (math $skipped + 1) -- "$typed")
    set -l found $lines[2..]
    switch $kind
        case files
            set found (__fish_complete_path "$value")
        case folders
            set found (__fish_complete_directories "$value")
    end
    string join \n -- "$option"$found
end

complete -c fumehood -f -a '(__fumehood_complete)'
