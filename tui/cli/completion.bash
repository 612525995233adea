# Completion of fumehood for bash, with bash-completion. The program knows the candidates.
# Some are file names that the jail chose, so none is ever expanded, as compgen -W would.
# shellcheck shell=bash

# Hands the line from words[$1] on to that program's own completion.
_fumehood_delegate() {
	local IFS='' index=0 seen='' before
	before=${words[*]:0:$1}
	# COMP_WORDS is also split at = and :, so it counts differently.
	while ((${#seen} < ${#before})); do seen+=${COMP_WORDS[index++]}; done
	IFS=$' \t\n'
	_command_offset "$index"
}

_fumehood() {
	# shellcheck disable=SC2034 # _init_completion sets prev.
	local cur prev words cword word kind skipped lines plain=() begun head
	_init_completion -n =: || return

	for word in "${words[@]:0:cword+1}"; do
		if [[ $word == [\"\']* ]]; then
			word=${word//"${word:0:1}"/}
		else
			# shellcheck disable=SC2162 # It is here to take the backslashes out.
			IFS='' read word <<<"${word/#\~\//$HOME/}"
		fi
		plain+=("$word")
	done
	mapfile -t lines < <("${plain[0]}" completion -- "${plain[@]:1}" 2>/dev/null)
	read -r kind skipped <<<"${lines[0]-}"

	# Readline replaces only what follows the last = or :, and all that follows a quote.
	begun=${plain[cword]}
	head=${begun%"${begun##*[=:]}"}
	[[ $cur != [\"\']* && $COMP_WORDBREAKS == *"${head: -1}"* ]] || head=''

	case $kind in
	command) _fumehood_delegate $((skipped + 1)) ;;
	files | folders)
		cur=${cur:skipped}
		if [[ $kind == files ]]; then _filedir; else _filedir -d; fi
		[[ $head ]] || COMPREPLY=("${COMPREPLY[@]/#/${begun:0:skipped}}")
		;;
	words)
		for word in "${lines[@]:1}"; do
			word=${begun:0:skipped}${word%%$'\t'*}
			[[ $word == "$begun"* ]] || continue
			word=${word#"$head"}
			if [[ $cur == \'* ]]; then
				word=${word//\'/\'\\\'\'}
			elif [[ $cur == \"* ]]; then
				[[ $word != *[\"\$\`\\!]* ]] || continue
			else
				printf -v word %q "$word"
			fi
			COMPREPLY+=("$word")
		done
		;;
	esac
}

if declare -F _init_completion >/dev/null; then
	complete -F _fumehood fumehood
else
	echo 'fumehood: completion needs bash-completion; install it, and load it first' >&2
fi
