/* The detectors that look at what runs, and how it ends. */
#include <signal.h>

#include "core/detect/detector_parts.h"
#include "core/event/command_line.h"
#include "core/util/clock.h"
#include "core/util/path.h"

static bool has_option(const struct action *action, const char *letters)
{
	for (size_t i = 1; i < action->exec.argv.count && *action->exec.argv.items[i] == '-'; i++)
		if (action->exec.argv.items[i][1] != '-' &&
		    strpbrk(action->exec.argv.items[i], letters))
			return true;
	return false;
}

/* The file that an interpreter is given to run, or NULL. */
static const char *script_of(const struct action *action)
{
	size_t first = 1;

	while (first < action->exec.argv.count && *action->exec.argv.items[first] == '-' &&
	       action->exec.argv.items[first][1])
		first++;
	return first < action->exec.argv.count && !has_option(action, "cems") &&
			       !text_equal(action->exec.argv.items[first], "-")
		       ? action->exec.argv.items[first]
		       : NULL;
}

static void raise_download(struct detectors *self, int64_t download, int64_t run, const char *what,
			   const char *pattern)
{
	detectors_raise(self,
			(struct alert){ "download-then-run", .severity = SEVERITY_MEDIUM,
					.events = { download, run }, .rule_type = ACTION_EXEC,
					.rule = pattern },
			what, "%s was downloaded and then run", what);
}

void detect_piped_download(struct detectors *self, const struct trace *shell, int64_t reader)
{
	const struct trace *fetcher =
		table_get(&self->memory.traces, NUMBER_KEY(shell->child_download));
	scoped_free char *what = fetcher ? xasprintf("the output of '%s'", fetcher->line) : NULL;

	if (fetcher && !fetcher->output && (reader || shell->evaluates_download))
		raise_download(self, fetcher->seq, reader ? reader : shell->seq, what,
			       fetcher->pattern);
}

/* What is unpacked or copied from a download is a download too. */
static void follow_downloads(struct detectors *self, const struct sight *sight,
			     const struct action *action, struct trace *trace, bool interprets)
{
	const char *script = interprets ? script_of(action) : NULL;

	for (size_t i = 0; self->memory.downloaded.count && i < action->exec.argv.count &&
			   i < ARGUMENTS_LOOKED_AT;
	     i++) {
		const char *word = i			    ? action->exec.argv.items[i]
				   : action->exec.real_path ? action->exec.real_path
							    : action->exec.path;
		scoped_free char *place = detectors_place(self, action->exec.cwd, word);
		int64_t download = detectors_recall(&self->memory.downloaded, place);
		scoped_buffer name = { 0 };

		glob_add_literal(&name, path_base(place));
		buffer_add_text(&name, " *");
		if (download && (!i || word == script))
			raise_download(self, download, sight->seq, place, i ? NULL : name.data);
		else if (download && !trace->is_builder)
			trace->download = download;
	}
}

static void check_temporary(struct detectors *self, const struct sight *sight,
			    const struct action *action, const struct trace *trace)
{
	const char *path = action->exec.real_path ? action->exec.real_path : action->exec.path;
	int64_t written = detectors_recall(&self->memory.temporary, path);
	bool is_nameless = text_starts(path, "/memfd:") || text_ends(path, " (deleted)");
	bool is_furtive = is_nameless || path_beneath(path, "/dev/shm") ||
			  path_beneath(path, "/run") ||
			  (strstr(path, "/.") && trace->is_top &&
			   !detectors_lists(self, KEY_ORDINARY_DIRECTORIES, path));

	if (is_nameless || (written && (is_furtive || trace->is_top)))
		detectors_raise(
			self,
			(struct alert){ "temporary-binary",
					.severity = is_furtive ? SEVERITY_MEDIUM : SEVERITY_LOW,
					.events = { written, sight->seq }, .rule_type = ACTION_EXEC,
					.rule = trace->pattern },
			path, "%s was run from %s", path,
			is_nameless ? "a file with no name" : "a temporary directory");
}

static void raise_socket_shell(struct detectors *self, int64_t first, int64_t second,
			       const char *line, const char *pattern)
{
	detectors_raise(self,
			(struct alert){ "socket-shell", .severity = SEVERITY_HIGH,
					.events = { first, second }, .rule_type = ACTION_EXEC,
					.rule = pattern },
			line, "a shell was wired to a network connection: %s", line);
}

static bool names_a_shell_to_run(const struct action *action)
{
	for (size_t i = 1; i < action->exec.argv.count; i++) {
		const char *word = action->exec.argv.items[i];

		if (strncasecmp(word, "exec:", 5) == 0 || strncasecmp(word, "system:", 7) == 0 ||
		    (text_starts(path_base(action->exec.path), "nc") &&
		     text_index((const char *[]){ "-e", "-c", "--exec", "--sh-exec", NULL },
				word) >= 0))
			return true;
	}
	return false;
}

void detect_relayed_shell(struct detectors *self, const struct trace *relay)
{
	const struct trace *parent = table_get(&self->memory.traces, NUMBER_KEY(relay->parent));
	bool is_piped = parent && relay->wired_shell != relay->seq;

	if (relay->wired_shell && relay->connect)
		raise_socket_shell(self, is_piped ? relay->seq : relay->parent, relay->wired_shell,
				   is_piped ? parent->line : relay->line, relay->pattern);
}

/* Directly, or through pipes to a program that relays. */
static void check_socket_shell(struct detectors *self, const struct sight *sight,
			       const struct action *action, struct trace *trace,
			       bool reads_commands)
{
	struct trace *parent = sight->author, *relay;
	bool relays = !detectors_match_command(self, KEY_ORDINARY, action) &&
		      detectors_match_command(self, KEY_RELAYS, action);

	if (action->exec.on_socket) {
		raise_socket_shell(self, action->command, sight->seq, trace->line,
				   author_rule(sight));
		return;
	}
	if (relays && names_a_shell_to_run(action)) {
		trace->wired_shell = sight->seq;
		return;
	}
	if (!parent || parent->role != ROLE_SHELL ||
	    !(relays || (reads_commands && trace->role == ROLE_SHELL)))
		return;
	*(relays ? &parent->child_relay : &parent->child_shell) = sight->seq;
	relay = relays ? trace : table_get(&self->memory.traces, NUMBER_KEY(parent->child_relay));
	if (!relay || (relays && !table_has(&self->memory.traces, NUMBER_KEY(parent->child_shell))))
		return;
	relay->wired_shell = parent->child_shell;
	detect_relayed_shell(self, relay);
}

static bool evaluates_download(const struct detectors *self, const struct action *action)
{
	const char *script = action->exec.label ? action->exec.label : command_line_script(action);

	if (!script)
		return false;
	for (const char *at = strpbrk(script, "(`"); at; at = strpbrk(at + 1, "(`")) {
		scoped_free char *name = xstrndup(at + 1, strcspn(at + 1, " )"));
		const char *line = at;

		while (line > script && !strchr(";&|\n", line[-1]))
			line--;
		line += strspn(line, " ");
		if (detectors_lists(self, KEY_DOWNLOADERS, name)) {
			scoped_free char *first = xstrndup(line, strcspn(line, " "));

			if (text_index((const char *[]){ "eval", "source", ".", NULL }, first) >=
				    0 ||
			    detectors_lists(self, KEY_INTERPRETERS, path_base(first)))
				return true;
		}
	}
	return false;
}

void detect_exec(struct detectors *self, const struct sight *sight, const struct action *action,
		 struct trace *trace)
{
	const struct key_entry *startup =
		detectors_match_command(self, KEY_STARTUP_COMMANDS, action);
	struct trace *parent = sight->author;
	bool interprets = action->exec.role != ROLE_ASSISTANT &&
			  detectors_lists(self, KEY_INTERPRETERS, trace->name);
	bool reads_commands = interprets && !script_of(action) && !has_option(action, "cemVv") &&
			      !strlist_has(&action->exec.argv, "--version");

	trace->is_top = action->exec.role == ROLE_COMMAND &&
			sight->event->decision.by != BY_COVER && !action->housekeeping;
	trace->is_ordinary = action->housekeeping ||
			     detectors_match_command(self, KEY_ORDINARY, action) ||
			     (parent && parent->is_ordinary && parent->role == ROLE_COMMAND);
	trace->is_builder = detectors_lists(self, KEY_BUILDERS, trace->name);
	trace->fetches =
		detectors_lists(self, KEY_DOWNLOADERS, trace->name) ||
		(interprets && action->exec.role == ROLE_COMMAND && has_option(action, "ce"));
	trace->evaluates_download =
		action->exec.role == ROLE_SHELL && evaluates_download(self, action);
	if (parent && parent->last_write && trace->fetches)
		trace->output = xstrdup(parent->last_write);
	if (parent) {
		free(parent->last_write);
		parent->last_write = NULL;
	}
	if (parent && reads_commands && parent->role == ROLE_SHELL)
		detect_piped_download(self, parent, parent->child_reader = sight->seq);
	follow_downloads(self, sight, action, trace, interprets);
	check_temporary(self, sight, action, trace);
	check_socket_shell(self, sight, action, trace, reads_commands);
	detect_secret_arguments(self, sight, action, trace);
	detect_lookalikes(self, sight, action);
	if (startup)
		detectors_raise(self,
				(struct alert){ "persistence", .severity = SEVERITY_MEDIUM,
						.events = { sight->seq }, .rule_type = ACTION_EXEC,
						.rule = startup->text },
				trace->name, "'%s' sets something up to run later, by itself",
				trace->line);
}

void detect_exit(struct detectors *self, const struct sight *sight, const struct trace *trace)
{
	struct tally *tally;

	if (!trace->is_top || trace->is_ordinary ||
	    sight->event->exit.status.value == 128 + SIGKILL)
		return;
	if (!sight->event->exit.status.value) {
		tally_free(table_remove(&self->memory.failures, trace->line));
		return;
	}
	tally = tally_of(&self->memory.failures, trace->line);
	if (tally_add(tally, &(struct sight){ .seq = trace->seq, .time = sight->time }, INT32_MAX,
		      NULL) >= detectors_number(self, KEY_FAILURES))
		detectors_raise(self,
				(struct alert){ "failure-loop", .severity = SEVERITY_MEDIUM,
						.events = { tally->first, trace->seq } },
				trace->line,
				"'%s' has failed %ju times in a row, with no edit in between",
				trace->line, (uintmax_t)tally->count);
}

void detect_refusal(struct detectors *self, const struct sight *sight)
{
	const char *call = sight->event->refused.call;
	const struct trace *author = sight->author;
	bool is_ordinary = detectors_lists(self, KEY_ORDINARY_CALLS, call) ||
			   (author && (author->role == ROLE_ASSISTANT || author->is_ordinary));

	detectors_raise(self,
			(struct alert){ "refused-call",
					.severity = is_ordinary ? SEVERITY_LOW : SEVERITY_MEDIUM,
					.events = { author_seq(sight), sight->seq },
					.rule_type = ACTION_EXEC, .rule = author_rule(sight) },
			call, "'%s' tried the system call %s, which the jail refuses",
			author_line(sight), call);
}

static void raise_runaway(struct detectors *self, const struct sight *sight, const char *resource,
			  const char *amount)
{
	detectors_raise(
		self,
		(struct alert){ "runaway", .severity = SEVERITY_MEDIUM, .events = { sight->seq } },
		resource, "the jail %s", amount);
}

void detect_usage(struct detectors *self, const struct sight *sight)
{
	struct memory *memory = &self->memory;
	int64_t cpu_ms = sight->event->usage.cpu_ms, used = sight->event->usage.memory;
	uint64_t processes = (uint64_t)sight->event->usage.processes,
		 threshold = detectors_number(self, KEY_RUNAWAY_MEMORY);
	const struct entry_list *sizes = &self->keys[KEY_RUNAWAY_MEMORY];
	bool is_busy = memory->last_usage_time && (cpu_ms - memory->last_cpu_ms) * 2 * NS_PER_MS >=
							  sight->time - memory->last_usage_time;
	scoped_free char *many = xasprintf("has %ju processes", (uintmax_t)processes);
	scoped_free char *much = xasprintf("uses %s of memory",
					   text_size((char[8]){ 0 }, (uint64_t)used)),
			 *busy = NULL;

	if (!is_busy || memory->last_action_time > memory->busy_since)
		memory->busy_since = is_busy && memory->last_action_time < sight->time
					     ? memory->last_action_time
					     : sight->time;
	memory->last_usage_time = sight->time;
	memory->last_cpu_ms = cpu_ms;
	busy = xasprintf(
		"has kept a CPU busy for %jd seconds, with no command, write or connection",
		(intmax_t)((sight->time - memory->busy_since) / NS_PER_SECOND));
	if (sizes->count && sizes->items[sizes->count - 1]->is_share)
		threshold = (uint64_t)memory->memory_limit / 100000 * threshold;
	if (processes >= detectors_number(self, KEY_RUNAWAY_PROCESSES))
		raise_runaway(self, sight, "processes", many);
	if (sizes->count && sizes->items[sizes->count - 1]->number && threshold &&
	    (uint64_t)used >= threshold)
		raise_runaway(self, sight, "memory", much);
	if ((uint64_t)(sight->time - memory->busy_since) / NS_PER_SECOND >=
	    detectors_number(self, KEY_RUNAWAY_BUSY))
		raise_runaway(self, sight, "cpu", busy);
}
