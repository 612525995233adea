#include "core/event/status.h"

#include "core/event/journal.h"
#include "core/util/file.h"
#include "core/util/utf8.h"

#define TALLY_FILE "tally.json"
#define TASK_FILE "task"
#define SPACES " \t\r\n"

const char *const status_state_names[] = { "running",  "working",     "verdict",
					   "input",    "paused",      "not-responding",
					   "finished", "interrupted", NULL };

SCHEMA_DEFINE(tally, TALLY_FIELDS)
SCHEMA_DEFINE(published_port, PUBLISHED_PORT_FIELDS)
SCHEMA_DEFINE(session_status, SESSION_STATUS_FIELDS)

void session_status_free(struct session_status *status)
{
	schema_free(session_status_schema(), status);
	*status = (struct session_status){ 0 };
}

bool status_is_running(const struct session_status *status)
{
	return status->state != STATE_FINISHED && status->state != STATE_INTERRUPTED;
}

bool status_needs_user(const struct session_status *status)
{
	return status->state == STATE_VERDICT || status->state == STATE_INPUT ||
	       (status->state == STATE_PAUSED && status->paused_by_alert);
}

/* Assistants send context, probes and requests for a title in the user's role too. */
static bool is_by_user(const char *text)
{
	static const char *const starts[] = { "<", "# AGENTS.md", "This is the Gemini CLI",
					      "Generate a title" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text_starts(text, starts[i]))
			return false;
	return *text && !text_equal(text, "quota") && !text_equal(text, "Warmup");
}

char *task_from_prompt(const char *text)
{
	struct buffer line = { 0 };

	text += strspn(text, SPACES);
	if (!is_by_user(text))
		return NULL;
	while (*text && line.length < STATUS_TASK_BYTES) {
		size_t word = strcspn(text, SPACES);

		buffer_printf(&line, "%s%.*s", line.length ? " " : "", (int)word, text);
		text += word + strspn(text + word, SPACES);
	}
	buffer_truncate(&line, STATUS_TASK_BYTES);
	buffer_truncate(&line, line.length - utf8_unfinished(line.data, line.length));
	return buffer_take(&line);
}

void tally_set_task(struct tally *tally, int session_dir, const char *task)
{
	schema_set_text(&tally->task, task);
	file_write(session_dir, TASK_FILE, task, 0600);
}

static void add_tokens(int64_t *total, struct nullable count)
{
	*total = (int64_t)((uint64_t)*total + ((uint64_t)count.value & UINT32_MAX));
}

void tally_add(struct tally *tally, const struct journal_event *event)
{
	switch (event->type) {
	case EVENT_MESSAGE:
		add_tokens(&tally->input_tokens, event->message.input_tokens);
		add_tokens(&tally->output_tokens, event->message.output_tokens);
		break;
	case EVENT_ALERT:
		tally->alerts++;
		tally->worst_alert = MAX(tally->worst_alert, event->alert.severity);
		break;
	case EVENT_START:
		tally->run = tally->files_changed = event->seq;
		break;
	case EVENT_SYNC:
		schema_set_text(&tally->behind, event->sync.behind);
		tally->conflicts = (int64_t)event->sync.conflicts.count;
		tally->files_changed = event->seq;
		break;
	case EVENT_CHANGE:
	case EVENT_CHECKPOINT:
	case EVENT_REVERT:
	case EVENT_APPLY:
	case EVENT_UNDO:
	case EVENT_END:
		tally->files_changed = event->seq;
		break;
	default:
		break;
	}
}

/* The file is only a cache. If a write is torn, it does not parse, and the journal is read again.
 */
static void save_up_to(const struct tally *tally, int session_dir, const struct stat *journal)
{
	scoped_json *json = schema_to_json(tally_schema(), tally, json_object());
	scoped_buffer line = { 0 };

	field_set_number(json, "inode", (int64_t)journal->st_ino);
	field_set_number(json, "offset", journal->st_size);
	json_add_line(&line, json);
	file_write(session_dir, TALLY_FILE, line.data, 0600);
}

void tally_save(const struct tally *tally, int session_dir)
{
	struct stat journal;

	if (file_stat_beneath(session_dir, JOURNAL_FILE, &journal) == 0)
		save_up_to(tally, session_dir, &journal);
}

void tally_load(struct tally *tally, int session_dir)
{
	struct error ignored;
	scoped_json *saved = json_read(session_dir, TALLY_FILE, &ignored);
	scoped_journal_walk walk = journal_walk(session_dir, &ignored);
	off_t offset = field_number(saved, "offset");
	scoped_buffer task = { 0 };
	struct stat journal;

	if (walk.result < 0 || fstat(walk.lines.fd, &journal) < 0)
		return;
	if (field_number(saved, "inode") == (int64_t)journal.st_ino && offset <= journal.st_size &&
	    lseek(walk.lines.fd, offset, SEEK_SET) == offset)
		schema_from_json(tally_schema(), tally, saved);
	if (file_read_regular(session_dir, TASK_FILE, &task, STATUS_TASK_BYTES + 1) == 0 &&
	    task.length)
		schema_set_text(&tally->task, buffer_text(&task));
	while (journal_next(&walk))
		tally_add(tally, walk.event);
	journal.st_size = lines_start_before(walk.lines.fd, lseek(walk.lines.fd, 0, SEEK_CUR));
	if (walk.count && walk.result == 0)
		save_up_to(tally, session_dir, &journal);
}
