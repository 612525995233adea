#compdef fumehood
# Completion of fumehood for zsh. The program knows the candidates.

local -a plain lines described
local kind skipped line

plain=("${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}")
plain=("${(@)plain/#\~\//$HOME/}")
lines=("${(@f)$("$plain[1]" completion -- "${(@)plain[2,-1]}" 2>/dev/null)}")
read -r kind skipped <<<"$lines[1]"

if [[ $kind == command ]]; then
	shift $((skipped + 1)) words
	((CURRENT -= skipped + 1))
	_normal
	return
fi

((skipped)) && compset -p $skipped
case $kind in
files) _files ;;
folders) _files -/ ;;
words)
	for line in "${(@)lines[2,-1]}"; do
		described+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}")
	done
	_describe fumehood described
	;;
*) return 1 ;;
esac
