#!/bin/sh
# A scripted stand-in for an AI assistant. It has no model, and does the same every time.
# fumehood appends a lesson's steps, as calls of these functions. Each argument is a line to show.

paint() {
	if [ -t 1 ]; then printf '\033[%sm%s\033[m' "$1" "$2"; else printf %s "$2"; fi
}

step_tell() {
	[ -z "${started:-}" ] || echo
	started=yes
	printf '%s\n' "$@"
}

step_say() {
	started=yes
	echo
	paint 36 '*'
	printf ' %s\n' "$1"
	shift
	[ $# = 0 ] || printf '  %s\n' "$@"
}

step_hint() {
	[ ! -t 0 ] || printf '  \033[2m%s\033[m\n' "$@"
}

# Uses only builtins, because a program would appear among the assistant's commands and could be denied.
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

step_wait() {
	[ -t 0 ] || return 0
	drop_typed_lines
	printf '\n\033[33m%s\033[m ' "$@"
	read -r _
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
			sh -c "$command" 2>&1 3>&- 4>&-
			echo $? >&4
		} | while IFS= read -r line || [ -n "$line" ]; do printf '    %s\n' "$line"; done >&3; } 4>&1)
	} 3>&1
	[ "$status" = 0 ]
}
