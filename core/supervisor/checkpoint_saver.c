#include "core/supervisor/checkpoint_saver.h"

#include <event2/event.h>
#include <pthread.h>

#include "core/event/journal.h"
#include "core/store/blob.h"
#include "core/store/parts.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/worker.h"
#include "core/workspace/bases.h"
#include "core/workspace/checkpoint_writer.h"
#include "core/workspace/hidden.h"
#include "core/workspace/sync_state.h"

#define FILES_PER_THREAD 64
#define FLUSH_DELAY_MS 1000

struct flush_batch {
	const struct session *session;
	struct blob_list {
		struct digest *items;
		size_t count;
	} blobs[1 + PARTS_MAX]; /* For each of its directories. */
	bool with_snapshot;
};

struct saver {
	struct saver_spec spec;
	struct workers *thread;
	struct checkpoint_writer writers[1 + PARTS_MAX]; /* Only the thread uses them. */
	pthread_mutex_t lock;				 /* It guards `waiting` and `copying`. */
	struct table waiting; /* The pending_file of each path that is not yet being copied. */
	struct table copying;
	pthread_cond_t copied;
	bool last_failed;

	/* Flushing to the disk has a thread of its own. */
	struct workers *flush_thread;
	struct event *flush_timer;
	struct flush_batch due;
	bool has_checkpoints;
};

struct save_job {
	struct saver *saver;
	struct pending_checkpoint draft;
	struct checkpoint_event event; /* Its id is 0 if no checkpoint was needed. */
	size_t next; /* The lock guards this and the next two while files are copied. */
	int result;
	struct error error;
};

/* Failures are ignored, because crash recovery verifies what reached the disk. */
static void flush_to_disk(void *context)
{
	static const char *const names[] = { BASES_LOG,		  CHECKPOINTS_LOG, JOURNAL_FILE,
					     SESSION_DESCRIPTION, FOLLOWED_RECORD, HIDDEN_LOG,
					     IGNORE_RECORD,	  SETUP_RECORD,	   "" };
	const struct flush_batch *batch = context;
	struct error ignored;

	if (batch->with_snapshot)
		file_sync_system(batch->session->dir, "");
	/* The workspace's log counts the checkpoints, so it comes last. */
	for (size_t index = 1 + batch->session->part_count; index--;) {
		const int dir = session_directory(batch->session, index)->dir;

		blob_sync(dir, batch->blobs[index].items, batch->blobs[index].count, &ignored);
		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			file_sync(dir, names[i]);
	}
}

static void free_batch(void *context)
{
	struct flush_batch *batch = context;

	for (size_t i = 0; i < ARRAY_SIZE(batch->blobs); i++)
		free(batch->blobs[i].items);
	free(batch);
}

static void on_flush_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct saver *saver = context;
	struct flush_batch *batch = xcalloc(1, sizeof(*batch));

	*batch = saver->due;
	saver->due = (struct flush_batch){ .session = batch->session };
	workers_run(saver->flush_thread, flush_to_disk, free_batch, batch);
}

/* Returns the index of the directory that has a file. */
static size_t locate(const struct saver *saver, const struct pending_file *file, const char **inner)
{
	return part_locate(saver->spec.overlays->session, file->path, inner)->index;
}

static void add_blob(struct blob_list *blobs, const struct file_state *state)
{
	if (*state->digest.hex)
		*array_push(blobs->items, blobs->count) = state->digest;
}

/* A new session's snapshot is flushed along with its first checkpoint. */
static void schedule_flush(struct saver *saver, const struct pending_checkpoint *draft)
{
	for (size_t i = 0; i < draft->count; i++) {
		const char *inner;
		struct blob_list *blobs =
			&saver->due.blobs[locate(saver, &draft->files[i], &inner)];

		add_blob(blobs, &draft->files[i].before);
		add_blob(blobs, &draft->files[i].after);
	}
	saver->due.with_snapshot |= saver->spec.is_new && !saver->has_checkpoints;
	saver->has_checkpoints = true;
	loop_soon(saver->flush_timer, FLUSH_DELAY_MS);
}

static int capture(const struct saver *saver, struct pending_file *file, struct error *err)
{
	const char *inner;
	const size_t index = locate(saver, file, &inner);
	struct pending_file copy = { .path = (char *)inner };
	int result = pending_file_capture(&copy, saver->spec.views[index],
					  saver->spec.overlays[index].session->dir,
					  CHECKPOINT_FILE_MAX, err);

	file->after = copy.after;
	file->left_out |= result < 0;
	return result;
}

static bool is_as_last_saved(const struct saver *saver, const struct pending_file *file)
{
	const char *inner;
	const size_t index = locate(saver, file, &inner);
	const struct file_state *last = checkpoint_writer_latest(&saver->writers[index], inner);
	struct file_state now;
	struct error ignored;

	return last && file_state_stat(&now, saver->spec.views[index], inner, &ignored) == 0 &&
	       file_state_untouched(last, &now);
}

/* Returns the next file that saver_copy_now has not taken, or NULL. The caller holds the lock. */
static struct pending_file *take_file(struct save_job *job)
{
	struct saver *saver = job->saver;

	while (job->next < job->draft.count) {
		struct pending_file *file = &job->draft.files[job->next++];

		if (table_get(&saver->waiting, file->path) != file)
			continue;
		table_remove(&saver->waiting, file->path);
		table_put(&saver->copying, file->path, NULL);
		return file;
	}
	return NULL;
}

static void capture_files(void *context)
{
	struct save_job *job = context;
	struct saver *saver = job->saver;
	struct pending_file *file;
	struct error err;

	pthread_mutex_lock(&saver->lock);
	while ((file = take_file(job))) {
		int result = 0;

		pthread_mutex_unlock(&saver->lock);
		if (file->observed && is_as_last_saved(saver, file))
			file->left_out = true;
		else
			result = capture(saver, file, &err);
		pthread_mutex_lock(&saver->lock);
		if (result < 0) {
			job->result = -1;
			job->error = err;
		}
		table_remove(&saver->copying, file->path);
		pthread_cond_broadcast(&saver->copied);
	}
	pthread_mutex_unlock(&saver->lock);
}

/* Adds one directory's share of the draft, with the id that the earlier directories have used. */
static int save_directory(struct save_job *job, const struct session *directory)
{
	struct saver *saver = job->saver;
	const size_t index = directory->index;
	scoped_free struct pending_file *files = xcalloc(job->draft.count + 1, sizeof(*files));
	struct pending_checkpoint share = { job->draft.time,
					    job->draft.author,
					    files,
					    .ignored = job->draft.ignored,
					    .whole = directory->parent,
					    .id = job->event.id };
	struct checkpoint_event event;
	const char *inner;
	int added;

	array_foreach(const struct pending_file, file, job->draft.files, job->draft.count) {
		if (locate(saver, file, &inner) != index)
			continue;
		files[share.count] = *file;
		files[share.count++].path = (char *)inner;
	}
	added = checkpoint_writer_add(&saver->writers[index], directory->dir,
				      &saver->spec.overlays[index].snapshot, &share, &event,
				      &job->error);
	for (size_t i = 0, next = 0; i < job->draft.count; i++)
		if (locate(saver, &job->draft.files[i], &inner) == index)
			job->draft.files[i].before = files[next++].before;
	if (added <= 0)
		return added;
	event.files += job->event.files;
	event.git |= job->event.git;
	event.too_large += job->event.too_large;
	job->event = event;
	return 0;
}

static void save(void *context)
{
	struct save_job *job = context;
	struct saver *saver = job->saver;
	const struct session *session = saver->spec.overlays->session;
	int result = session_lock(session, SESSION_CHECKPOINTS, true, &job->error);

	session_foreach_directory(each, session)
		if (result == 0)
			result = checkpoint_writer_catch_up(&saver->writers[each->index], each->dir,
							    &job->error);
	workers_spread(job->draft.count, FILES_PER_THREAD, capture_files, job);
	session_foreach_directory(each, session)
		if (result < 0 || save_directory(job, each) < 0)
			job->result = -1;
	session_unlock(session, SESSION_CHECKPOINTS);
}

static void on_saved(void *context)
{
	struct save_job *job = context;
	struct saver *saver = job->saver;

	if (job->event.id)
		recorder_add(saver->spec.recorder,
			     EVENT_OF(EVENT_CHECKPOINT, .checkpoint = job->event));
	schedule_flush(saver, &job->draft);
	if (job->result < 0 && !saver->last_failed) {
		error_wrap(&job->error, "a checkpoint is incomplete");
		alerts_raise(saver->spec.alerts,
			     &ALERT_OF_FAILURE("checkpoint", SEVERITY_MEDIUM, job->error.message));
	}
	saver->last_failed = job->result < 0;
	pending_checkpoint_free(&job->draft);
	free(job);
}

void saver_submit(struct saver *saver, const struct pending_checkpoint *draft)
{
	struct save_job *job = xcalloc(1, sizeof(*job));

	*job = (struct save_job){ .saver = saver, .draft = *draft };
	pthread_mutex_lock(&saver->lock);
	array_foreach(struct pending_file, file, draft->files, draft->count) {
		/* No write was allowed since, so the earlier copy will have the same content. */
		if (table_has(&saver->waiting, file->path))
			file->left_out = true;
		else
			table_put(&saver->waiting, file->path, file);
	}
	pthread_mutex_unlock(&saver->lock);
	workers_run(saver->thread, save, on_saved, job);
}

void saver_copy_now(struct saver *saver, const char *path)
{
	struct pending_file *file;
	struct error ignored;

	pthread_mutex_lock(&saver->lock);
	while (table_has(&saver->copying, path))
		pthread_cond_wait(&saver->copied, &saver->lock);
	file = table_remove(&saver->waiting, path);
	if (file)
		capture(saver, file, &ignored);
	pthread_mutex_unlock(&saver->lock);
}

int saver_open(struct saver **out, struct event_base *loop, struct saver_spec spec,
	       struct error *err)
{
	struct saver *saver = *out = xcalloc(1, sizeof(*saver));

	saver->spec = spec;
	pthread_mutex_init(&saver->lock, NULL);
	pthread_cond_init(&saver->copied, NULL);
	saver->due.session = spec.overlays->session;
	saver->flush_timer = evtimer_new(loop, on_flush_due, saver);
	loop_soon(saver->flush_timer, FLUSH_DELAY_MS);
	if (workers_new(&saver->flush_thread, loop, 1, err) < 0)
		return -1;
	return workers_new(&saver->thread, loop, 1, err);
}

void saver_close(struct saver *saver)
{
	workers_free(saver->thread);
}

void saver_flush(struct saver *saver)
{
	workers_free(saver->flush_thread);
	if (saver->has_checkpoints)
		flush_to_disk(&saver->due);
}
