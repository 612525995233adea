#include "core/session/try.h"

#include "core/event/describe.h"
#include "core/event/recording.h"
#include "core/event/timeline.h"
#include "core/session/client.h"
#include "core/session/try_files.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

/* In the temporary session: the start of the event, and the id of the session that gets it. */
#define TRY_RECORD "try.json"
#define OUTPUT_BYTES_MAX (16 << 10)
#define RECORDING_TAIL_BYTES (1 << 20)
#define INCIDENTS_MAX 20
#define INCIDENT_BYTES_MAX 300

int try_check(const struct session *origin, struct error *err)
{
	if (origin->is_temporary)
		return error_set(err, "session %s is itself a try; leave out -s", origin->id);
	if (origin->pack)
		return error_set(err, "a pack has no jail to copy; apply its hunks in a clone, and "
				      "test them there with 'fumehood run --rm CMD'");
	return 0;
}

static int save_record(const struct try_run *self, const struct session *origin, struct error *err)
{
	scoped_json *record = journal_event_fields(self->result);

	field_set_text(record, "origin", origin->id);
	return json_save(self->session->dir, TRY_RECORD, record, err);
}

static int launch(struct try_run *self, const struct try_spec *spec, struct error *err)
{
	const struct launch message = { .resume = self->session->id,
					.origin_argv = spec->origin->argv,
					.workspace = spec->origin->workspace,
					.cwd = spec->cwd,
					.argv = *spec->argv,
					.profiles = spec->origin->profiles,
					.solo = spec->origin->is_solo ? SOLO_AS_BEFORE
								      : SOLO_BY_PROFILE,
					.ask = spec->ask };
	scoped_ipc_notice attached = { 0 };

	session_unlock(self->session, SESSION_RUNNING);
	return client_launch(&message, &self->wire, err) < 0
		       ? -1
		       : client_await_attached(&self->wire, &attached, err);
}

int try_start(struct try_run *self, const struct try_spec *spec, struct error *err)
{
	const struct session *origin = spec->origin;
	const struct journal_event empty = { .type = EVENT_TRY };
	struct error later;

	if (try_check(origin, err) < 0 ||
	    session_create(&self->session, origin->workspace, NULL, err) < 0)
		return -1;
	self->result = journal_event_copy(&empty);
	self->session->is_temporary = true;
	strlist_add(&self->session->argv, "try");
	if (session_lock(self->session, SESSION_OWNER, false, err) == 0 &&
	    parts_add_all(self->session, origin, err) == 0 && save_record(self, origin, err) == 0 &&
	    session_save(self->session, err) == 0 &&
	    try_files_build(&self->files, origin, self->session, &self->result->try, err) == 0 &&
	    save_record(self, origin, err) == 0 && launch(self, spec, err) == 0)
		return 0;
	wire_close(&self->wire);
	session_remove(self->session, &later);
	return -1;
}

static void add_incident(struct try_event *try, const struct journal_event *event)
{
	scoped_buffer text = { 0 };

	if (try->incidents.count == INCIDENTS_MAX)
		return;
	buffer_printf(&text, "%s ", journal_event_name(event));
	event_describe(&text, event);
	strlist_adopt(&try->incidents, text_shorten(text.data, INCIDENT_BYTES_MAX));
}

/* The journal is already redacted, so the command is taken from there too. */
static void read_journal(struct try_event *try, const struct session *session)
{
	struct error ignored;
	scoped_journal_walk walk = journal_walk(session->dir, &ignored);
	scoped_timeline timeline = { 0 };

	while (journal_next(&walk)) {
		const struct journal_event *event = walk.event;
		size_t denials = timeline.denials;

		timeline_add(&timeline, event);
		if (event->type == EVENT_START && !try->argv.count)
			strlist_extend(&try->argv, &event->start.argv);
		if (event->type == EVENT_END)
			try->status = (struct nullable){ true, event->end.status };
		if (event->type == EVENT_ALERT || timeline.denials > denials)
			add_incident(try, event);
	}
	try->duration_ms = (timeline.time - timeline.started) / NS_PER_MS;
	try->denials = (int64_t)timeline.denials;
	try->alerts = (int64_t)timeline.alert_count;
}

void try_add_output(struct buffer *out, const char *data, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (data[i])
			buffer_add_byte(out, data[i]);
		else
			buffer_add_text(out, "\\x00");
	}
}

/* The recording is redacted as a stream, so cutting it cannot expose the end of a secret. */
static void read_output(struct try_event *try, const struct session *session)
{
	scoped_fd int fd = file_open_regular(session->dir, RECORDING_FILE);
	off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	scoped_buffer file = { 0 }, text = { 0 }, all = { 0 };
	scoped_strlist lines = { 0 };
	scoped_free char *tail = NULL;
	struct cast_event event;
	const char *start;

	if (size <= 0 || lseek(fd, MAX(size - RECORDING_TAIL_BYTES, 0), SEEK_SET) < 0 ||
	    file_read_all(fd, &file, RECORDING_TAIL_BYTES + 1) < 0)
		return;
	strlist_split(&lines, buffer_text(&file), "\n");
	for (size_t i = 0; i < lines.count; i++)
		if (cast_parse(&event, &text, lines.items[i], strlen(lines.items[i])) &&
		    event.code == 'o')
			try_add_output(&all, event.text, event.length);
	start = buffer_text(&all);
	if (all.length > OUTPUT_BYTES_MAX) {
		const char *line;

		start += all.length - OUTPUT_BYTES_MAX;
		line = strchr(start, '\n');
		start = line && line[1] ? line + 1 : start;
	}
	tail = xstrdup(start);
	text_replace(&tail, "\r\n", "\n");
	schema_set_text(&try->output, tail);
}

/* Nothing is recorded if no command started, or if the origin has been discarded. */
static int record_and_remove(struct session *session, struct journal_event **result,
			     struct error *err)
{
	scoped_json *record = json_read(session->dir, TRY_RECORD, err);
	scoped_session *origin = NULL;
	struct error other;
	int recorded = 0;

	journal_event_free(*result);
	*result = journal_event_from_json(event_kinds[EVENT_TRY].name, record);
	json_decref((*result)->json);
	(*result)->json = NULL;
	read_journal(&(*result)->try, session);
	read_output(&(*result)->try, session);
	if ((*result)->try.argv.count && session_is_id(field_text(record, "origin")) &&
	    session_open(&origin, field_text(record, "origin"), &other) == 0)
		recorded = client_record(origin, *result, err);
	if (recorded < 0)
		return error_wrap(err, "record the result of the try");
	return session_remove(session, err);
}

int try_finish(struct try_run *self, struct error *err)
{
	/* A session without a terminal stops when its client leaves. */
	wire_close(&self->wire);
	if (session_lock(self->session, SESSION_RUNNING, true, err) < 0 ||
	    record_and_remove(self->session, &self->result, err) < 0)
		return -1;
	derive_free(&self->files);
	return 0;
}

void try_free(struct try_run *self)
{
	wire_close(&self->wire);
	derive_free(&self->files);
	journal_event_free(self->result);
	session_free(self->session);
}

int try_collect(int sessions, const char *id, struct error *err)
{
	scoped_free char *path = path_join(id, TRY_RECORD);
	scoped_session *session = NULL;
	scoped_event *result = NULL;

	if (!file_exists(sessions, path) ||
	    (session_open(&session, id, err) < 0 && !session_open_damaged(&session, id)) ||
	    session_lock(session, SESSION_OWNER, false, err) < 0 ||
	    session_lock(session, SESSION_RUNNING, false, err) < 0)
		return 0;
	/* Its owner may have removed it, and exited, since the first check. */
	return file_exists(sessions, path) ? record_and_remove(session, &result, err) : 0;
}
