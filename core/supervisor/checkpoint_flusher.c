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
	struct batch *due;
	bool has_checkpoints, is_new;
};

struct batch {
	int dir;
	struct digest *blobs;
	size_t count;
	bool with_snapshot;
};

/* A failure here loses nothing yet, and recovery checks what really arrived. */
static void sync_batch(void *context)
{
	static const char *const names[] = { BASES_LOG,		  CHECKPOINTS_LOG, JOURNAL_FILE,
					     SESSION_DESCRIPTION, FOLLOWED_RECORD, HIDDEN_LOG,
					     IGNORE_RECORD,	  SETUP_RECORD,	   "" };
	const struct batch *batch = context;
	struct error ignored;

	if (batch->with_snapshot)
		file_sync_system(batch->dir, "");
	blob_sync(batch->dir, batch->blobs, batch->count, &ignored);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		file_sync(batch->dir, names[i]);
}

static void free_batch(void *context)
{
	struct batch *batch = context;

	free(batch->blobs);
	free(batch);
}

static struct batch *new_batch(int dir)
{
	struct batch *batch = xcalloc(1, sizeof(*batch));

	batch->dir = dir;
	return batch;
}

static void on_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct flusher *self = context;

	workers_run(self->thread, sync_batch, free_batch, self->due);
	self->due = new_batch(self->dir);
}

struct flusher *flusher_new(struct event_base *loop, int session_dir, bool is_new,
			    struct error *err)
{
	struct workers *thread;
	struct flusher *self;

	if (workers_new(&thread, loop, 1, err) < 0)
		return NULL;
	self = xcalloc(1, sizeof(*self));
	*self = (struct flusher){
		session_dir, thread, evtimer_new(loop, on_due, self), new_batch(session_dir),
		false,	     is_new
	};
	loop_soon(self->timer, DELAY_MS);
	return self;
}

static void add_blob(struct batch *batch, const struct file_state *state)
{
	if (*state->digest.hex)
		*array_push(batch->blobs, batch->count) = state->digest;
}

void flusher_add(struct flusher *self, const struct pending_checkpoint *draft)
{
	for (size_t i = 0; i < draft->count; i++) {
		add_blob(self->due, &draft->files[i].before);
		add_blob(self->due, &draft->files[i].after);
	}
	self->due->with_snapshot |= self->is_new && !self->has_checkpoints;
	self->has_checkpoints = true;
	loop_soon(self->timer, DELAY_MS);
}

void flusher_finish(struct flusher *self)
{
	workers_free(self->thread);
	if (self->has_checkpoints)
		sync_batch(self->due);
}
