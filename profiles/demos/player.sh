#!/bin/sh
# A scripted stand-in for an AI assistant. It has no model, and does the same every time.
# fumehood appends `steps`, `columns`, `rehearsed` and a lesson's steps, as calls of these functions.
# Except for stty, the functions use builtins, because a program would appear among the assistant's commands.
# shellcheck disable=SC2154

escape=$(printf '\033')
newline='
'
exec 5<&0 # Inside a pipeline, this is still the terminal.

paint() {
	if [ -t 1 ]; then printf '\033[%sm%s\033[m' "$1" "$2"; else printf %s "$2"; fi
}

# sh has no non-blocking read, so a child process reads the lines and is killed once it blocks.
drop_typed_lines() {
	{ reader=$(
		{
			exec <&3 >&-
			while read -r _; do :; done
		} &
		echo $!
	); } 3<&0
	while read -r _ _ state _ <"/proc/$reader/stat" && [ "$state" != S ] && [ "$state" != Z ]; do :; done
	kill "$reader"
	# Wait for the child to exit, or it could consume the next Enter.
	while read -r _ _ state _ <"/proc/$reader/stat" && [ "$state" != Z ]; do :; done
} 2>&-

# Tells the workbench why the script stops: the kind of stop, the number of the next step, the rows
# that it will print, and a reminder to show in review. The workbench answers with an end of file.
cue() {
	printf '\033]7770;%s;%s;%s;%s;%s\007' "$1" "$2" "$steps" "$3" "$4"
}

# The arguments are the first three of a cue.
await_turn() {
	[ -t 0 ] || return 0
	drop_typed_lines
	cue "$1" "$2" "$3" ''
	read -r _
}

# From here on, the last arguments of a step are the lines to show.
step_tell() {
	[ -z "${started:-}" ] || echo
	started=yes
	printf '%s\n' "$@"
}

step_say() {
	started=yes
	echo
	paint 1 '*'
	printf ' %s\n' "$1"
	shift
	[ $# = 0 ] || printf '  %s\n' "$@"
}

step_hint() {
	[ ! -t 0 ] || printf '\033[1m> %s\033[m\n' "$@"
}

# The first argument is the reminder.
step_wait() {
	[ -t 0 ] || return 0
	reminder=$1
	shift
	drop_typed_lines
	cue wait 0 0 "$reminder"
	printf '\n\033[7m %s \033[m' "$@"
	read -r _ || echo
}

# A step starts with room for three rows of output. Each further row asks for room, and for a wait's.
print_row() {
	printed=$((printed + 1))
	[ $printed -le 3 ] || await_turn more 0 3 <&5
	printf '    %s\n' "$1"
}

# Indents its input, and breaks it between words.
indent() {
	printed=0
	while IFS= read -r rest || [ -n "$rest" ]; do
		row=
		while [ -t 1 ] && [ $((${#row} + ${#rest} + 4)) -gt "$columns" ] && [ "${rest#* }" != "$rest" ]; do
			word=${rest%% *}
			if [ -n "$row" ] && [ $((${#row} + ${#word} + 4)) -gt "$columns" ]; then
				print_row "${row% }"
				row=
			else
				row="$row$word "
				rest=${rest#* }
			fi
		done
		if [ -n "$row" ] && [ $((${#row} + ${#rest} + 4)) -gt "$columns" ]; then
			print_row "${row% }"
			row=
		fi
		print_row "$row$rest"
	done
}

# Like a real assistant, it takes a bracketed paste as text, and only Enter sends the message.
# It fails if the message is empty. The first argument is the reminder.
step_listen() {
	if [ ! -t 0 ]; then
		heard=$rehearsed
		[ -n "$heard" ]
		return
	fi
	heard=
	reminder=$1
	shift
	stty -echo -icanon min 1
	drop_typed_lines
	printf '\033[?2004h'
	cue listen 0 0 "$reminder"
	printf '\n\033[7m %s \033[m' "$@"
	echo
	in_paste=
	while IFS= read -r line; do
		case $line in *"${escape}[200~"*)
			in_paste=yes
			line=${line%%"${escape}[200~"*}${line#*"${escape}[200~"}
			printf '\n\033[7m %s \033[m\n' 'Your message is pasted. Press Enter to send it.'
			;;
		esac
		case $line in *"${escape}[201~"*)
			in_paste=
			line=${line%%"${escape}[201~"*}${line#*"${escape}[201~"}
			;;
		esac
		heard=$heard${heard:+$newline}$line
		[ -n "$in_paste" ] || break
	done
	printf '\033[?2004l'
	stty echo icanon
	[ -n "$heard" ]
}

# Quotes the lines of the last message that match a glob, and fails if there is none.
step_heard() {
	quoted=$(printf '%s\n' "$heard" | while IFS= read -r line; do
		# shellcheck disable=SC2254 # It is a glob on purpose.
		case $line in $1) printf '| %s\n' "$line" ;; esac
	done)
	[ -n "$heard" ] && [ -n "$quoted" ] && printf '%s\n' "$quoted" | indent
}

# The first argument is the command to run. Descriptor 4 carries its exit status out of the pipeline.
step_run() {
	command=$1
	printf '  '
	paint 1 "\$ $2"
	shift 2
	for line; do
		printf '\n    '
		paint 1 "$line"
	done
	echo
	{
		status=$({ {
			sh -c "$command" 2>&1 3>&- 4>&- 5<&-
			echo $? >&4
		} | indent >&3; } 4>&1)
	} 3>&1
	[ "$status" = 0 ]
}
