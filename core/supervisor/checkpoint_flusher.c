#include "core/supervisor/checkpoint_flusher.h"

#include "core/event/journal.h"
#include "core/store/blob.h"
#include "core/util/file.h"
#include "core/util/loop.h"
#include "core/util/worker.h"
#include "core/workspace/bases.h"
#include "core/workspace/hidden.h"
#include "core/workspace/sync_state.h"

#define DELAY_MS 1000

struct flusher {
	int dir;
	struct workers *thread;
	struct event *timer;
	struct flush_batch *due;
	bool has_checkpoints, is_new;
};

struct flush_batch {
	int dir;
	struct digest *blobs;
	size_t count;
	bool with_snapshot;
};

/* Failures are ignored, because crash recovery verifies what reached the disk. */
static void sync_batch(void *context)
{
	static const char *const names[] = { BASES_LOG,		  CHECKPOINTS_LOG, JOURNAL_FILE,
					     SESSION_DESCRIPTION, FOLLOWED_RECORD, HIDDEN_LOG,
					     IGNORE_RECORD,	  SETUP_RECORD,	   "" };
	const struct flush_batch *batch = context;
	struct error ignored;

	if (batch->with_snapshot)
		file_sync_system(batch->dir, "");
	blob_sync(batch->dir, batch->blobs, batch->count, &ignored);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		file_sync(batch->dir, names[i]);
}

static void free_batch(void *context)
{
	struct flush_batch *batch = context;

	free(batch->blobs);
	free(batch);
}

static struct flush_batch *new_batch(int dir)
{
	struct flush_batch *batch = xcalloc(1, sizeof(*batch));

	batch->dir = dir;
	return batch;
}

static void on_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct flusher *flusher = context;

	workers_run(flusher->thread, sync_batch, free_batch, flusher->due);
	flusher->due = new_batch(flusher->dir);
}

int flusher_open(struct flusher **out, struct event_base *loop, int session_dir, bool is_new,
		 struct error *err)
{
	struct flusher *flusher = *out = xcalloc(1, sizeof(*flusher));

	*flusher = (struct flusher){ session_dir, .timer = evtimer_new(loop, on_due, flusher),
				     .due = new_batch(session_dir), .is_new = is_new };
	loop_soon(flusher->timer, DELAY_MS);
	return workers_new(&flusher->thread, loop, 1, err);
}

static void add_blob(struct flush_batch *batch, const struct file_state *state)
{
	if (*state->digest.hex)
		*array_push(batch->blobs, batch->count) = state->digest;
}

void flusher_add(struct flusher *flusher, const struct pending_checkpoint *draft)
{
	for (size_t i = 0; i < draft->count; i++) {
		add_blob(flusher->due, &draft->files[i].before);
		add_blob(flusher->due, &draft->files[i].after);
	}
	flusher->due->with_snapshot |= flusher->is_new && !flusher->has_checkpoints;
	flusher->has_checkpoints = true;
	loop_soon(flusher->timer, DELAY_MS);
}

void flusher_finish(struct flusher *flusher)
{
	workers_free(flusher->thread);
	if (flusher->has_checkpoints)
		sync_batch(flusher->due);
}
