#include "core/supervisor/offers.h"

#include <stdio.h>

#include "core/event/command_line.h"
#include "core/sandbox/missing_paths.h"
#include "core/store/grant_log.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/path.h"
#include "core/util/worker.h"
#include "core/workspace/hidden.h"

#define OFFERS_MAX 20 /* For each run. */
#define BATCH_MS 250
#define BATCH_MAX 512
#define SCRIPT_BYTES_MAX 4096
#define SOCKET_TABLE_BYTES_MAX (64 << 20)

struct offers {
	struct offers_spec spec;
	struct session_grant_list known; /* The session's grants and offers. */
	size_t count;			 /* Of this run's offers. */
	struct table listened;		 /* The ports on which the jail has had a server. */
	struct table pending;		 /* Absolute paths and port numbers, for the next batch. */
	struct event *timer;
	bool is_busy, is_closing;
};

struct batch {
	struct offers *owner;
	struct table candidates;
	struct session_grant_list found;
};

static void offer(struct offers *self, enum grant_kind kind, const char *what)
{
	const struct session_grant grant = { kind, what, .is_offer = true };
	struct error err;

	if (self->count > OFFERS_MAX || grant_list_find(&self->known, kind, what))
		return;
	if (self->count++ == OFFERS_MAX) {
		recorder_notice(self->spec.recorder,
				"the jail has asked for many things that it lacks, so no more are "
				"offered; 'fumehood grant' lists the first, and takes any other");
		return;
	}
	grant_list_put(&self->known, &grant);
	if (grant_log_add(self->spec.overlays->session, &grant, &err) < 0)
		recorder_notice(self->spec.recorder, "%s", err.message);
	else
		recorder_add(self->spec.recorder,
			     EVENT_OF(EVENT_OFFER, .grant = { grant_kind_names[kind], what }));
}

/* Adds the ports that a forwarded connection would reach. The kernel's list needs no connection. */
static void list_host_ports(struct table *ports)
{
	static const char *const files[] = { "/proc/net/tcp", "/proc/net/tcp6" };
	/* The unspecified and loopback addresses, as a little-endian machine prints them. */
	static const char *const reached[] = { "00000000",
					       "0100007F",
					       "00000000000000000000000000000000",
					       "00000000000000000000000001000000",
					       "0000000000000000FFFF00000100007F",
					       NULL };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		scoped_buffer text = { 0 };
		scoped_strlist lines = { 0 };

		file_read(AT_FDCWD, files[i], &text, SOCKET_TABLE_BYTES_MAX);
		strlist_split(&lines, buffer_text(&text), "\n");
		for (size_t j = 0; j < lines.count; j++) {
			char address[33], port[5], state[3], number[8];

			if (sscanf(lines.items[j], "%*s %32[0-9A-F]:%4s %*s %2s", address, port,
				   state) != 3 ||
			    !text_equal(state, "0A") || text_index(reached, address) < 0)
				continue;
			snprintf(number, sizeof(number), "%d", (uint16_t)strtol(port, NULL, 16));
			table_put(ports, number, NULL);
		}
	}
}

/* The user's dotfiles are never offered, since that is where keys and tokens are. */
static void examine_path(struct batch *batch, const char *path)
{
	const struct offers_spec *spec = &batch->owner->spec;
	scoped_free char *missing = missing_path_find(spec->plan, spec->root, path);
	const struct mount_step *step = missing ? plan_step_at(spec->plan, missing) : NULL;
	struct error ignored;

	if (missing && !(step && step->source) &&
	    !path_is_private(missing, spec->plan->places.home) &&
	    plan_check_read(spec->plan, missing, &ignored) == 0)
		grant_list_put(&batch->found, &(struct session_grant){ GRANT_READ, missing, true });
}

static void examine(void *context)
{
	struct batch *batch = context;
	scoped_table ports = { 0 };
	bool has_ports = false;

	table_foreach(entry, &batch->candidates) {
		if (*entry->key == '/') {
			examine_path(batch, entry->key);
			continue;
		}
		if (!has_ports)
			list_host_ports(&ports);
		has_ports = true;
		if (table_has(&ports, entry->key))
			grant_list_put(&batch->found,
				       &(struct session_grant){ GRANT_FORWARD, entry->key, true });
	}
}

static void on_examined(void *context)
{
	struct batch *batch = context;
	struct offers *self = batch->owner;

	array_foreach(const struct session_grant, grant, batch->found.items, batch->found.count)
		if (!table_has(&self->listened, grant->what))
			offer(self, grant->kind, grant->what);
	grant_list_free(&batch->found);
	table_free(&batch->candidates, NULL);
	free(batch);
	self->is_busy = false;
	if (self->pending.count && !self->is_closing)
		loop_soon(self->timer, BATCH_MS);
}

/* Only one batch runs at a time, so a host's file system that hangs holds up only one thread. */
static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct offers *self = context;
	struct batch *batch;

	if (!self->pending.count || (self->is_busy && !self->is_closing))
		return;
	batch = xcalloc(1, sizeof(*batch));
	*batch = (struct batch){ self, .candidates = self->pending };
	self->pending = (struct table){ 0 };
	self->is_busy = true;
	workers_run(self->spec.workers, examine, on_examined, batch);
}

static void consider(struct offers *self, const char *candidate)
{
	if (self->count > OFFERS_MAX || self->pending.count >= BATCH_MAX || self->is_closing)
		return;
	table_put(&self->pending, candidate, NULL);
	loop_soon(self->timer, BATCH_MS);
}

/* A shell's `cd`, and a program that is missing, make no exec of their own. */
static void add_script_paths(const struct action *action, const char *script, struct strlist *paths)
{
	scoped_free char *start = xstrndup(script, strnlen(script, SCRIPT_BYTES_MAX));
	scoped_strlist commands = { 0 };

	strlist_split(&commands, start, ";&|(\n");
	for (size_t i = 0; i < MIN(commands.count, FILE_ARGUMENTS_MAX); i++) {
		scoped_strlist words = { 0 };

		strlist_split(&words, commands.items[i], " \t'\")");
		if (words.count > 1 && text_equal(words.items[0], "cd"))
			strlist_adopt(paths, command_line_path(action, words.items[1]));
		else if (words.count && strchr(words.items[0], '/'))
			strlist_adopt(paths, command_line_path(action, words.items[0]));
	}
}

/* Returns the hidden path that covers an absolute one, as users name it, to free, or NULL. */
static char *find_hidden(const struct overlay *overlays, const char *path)
{
	session_foreach_directory(each, overlays->session) {
		const char *inside = path_beneath(path, each->workspace);
		scoped_free char *hidden =
			inside ? hidden_find(&overlays[each->index].hidden, inside) : NULL;

		if (hidden)
			return part_path(each, hidden);
	}
	return NULL;
}

void offers_note_exec(struct offers *self, const struct action *action)
{
	/* These do not need what they name to exist. */
	static const char *const indifferent[] = { "rm", "rmdir", "mkdir", "touch", "mv", NULL };
	const char *script = action->exec.label ?: command_line_script(action);
	scoped_strlist paths = { 0 };

	if (action->housekeeping)
		return;
	if (script)
		add_script_paths(action, script, &paths);
	else
		command_line_files(action, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		scoped_free char *hidden = find_hidden(self->spec.overlays, paths.items[i]);

		if (hidden)
			offer(self, GRANT_REVEAL, hidden);
		else if (text_index(indifferent, path_base(action->exec.path)) < 0 &&
			 !strlist_has(&action->exec.absent, paths.items[i]))
			consider(self, paths.items[i]);
	}
}

void offers_note_connect(struct offers *self, int port)
{
	scoped_free char *number = xasprintf("%d", port);

	if (!table_has(&self->listened, number) &&
	    !grant_list_find(&self->known, GRANT_FORWARD, number))
		consider(self, number);
}

void offers_note_listen(struct offers *self, int port)
{
	scoped_free char *number = xasprintf("%d", port);

	table_put(&self->listened, number, NULL);
}

int offers_open(struct offers **out, struct offers_spec spec, struct error *err)
{
	struct offers *self = *out = xcalloc(1, sizeof(*self));

	self->spec = spec;
	self->timer = evtimer_new(spec.loop, on_timer, self);
	return grant_log_read(&self->known, spec.overlays->session, err);
}

void offers_close(struct offers *self)
{
	self->is_closing = true;
	on_timer(-1, 0, self);
	loop_drop(&self->timer);
}
