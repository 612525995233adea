#include "core/review/rewrite.h"

#include "core/base/clock.h"
#include "core/review/merge.h"
#include "core/review/resolutions.h"
#include "core/store/blob.h"
#include "core/workspace/checkpoint_writer.h"

struct job {
	const struct rewriter *rewriter;
	struct checkpoints checkpoints;
	struct checkpoint_writer writer;
	struct transaction transaction;
	struct review *review;
};

static void add_file(struct checkpoint_draft *draft, const char *path,
		     const struct file_state *before)
{
	*array_push(draft->files, draft->count) =
		(struct draft_file){ .path = xstrdup(path), .before = *before };
}

static int add_checkpoint(struct job *job, struct checkpoint_draft *draft, const char *label,
			  struct error *err)
{
	const struct rewriter *rewriter = job->rewriter;
	scoped_json *event = json_object();
	int added;

	draft->time = clock_now();
	draft->author.line = xstrdup(label);
	for (size_t i = 0; i < draft->count; i++)
		if (draft_file_capture(&draft->files[i], rewriter->view, rewriter->session->dir,
				       err) < 0)
			return -1;
	added = checkpoint_writer_add(&job->writer, rewriter->session->dir, draft, event, err);
	if (added > 0 && checkpoints_read(&job->checkpoints, rewriter->session, err) < 0)
		return -1;
	return added <= 0 ? added : rewriter->recorder(rewriter->session, "checkpoint", event, err);
}

/* The latest writes may have no checkpoint yet, and never get one if the supervisor was killed. */
static int save_present(struct job *job, struct error *err)
{
	scoped_checkpoint_draft draft = { 0 };
	const struct table *latest = &job->checkpoints.latest;
	const struct file_state nothing = { 0 };

	table_foreach(entry, latest)
		add_file(&draft, entry->key, &nothing);
	for (size_t i = 0; i < job->review->count; i++) {
		const struct change *change = &job->review->changes[i];

		if (!change->ignored && !table_has(latest, change_old_path(change)))
			add_file(&draft, change_old_path(change), &change->old.state);
		if (change->from && !table_has(latest, change->path))
			add_file(&draft, change->path, &nothing);
	}
	return add_checkpoint(job, &draft, "(latest changes)", err);
}

static int job_begin(struct job *job, const struct rewriter *rewriter, struct error *err)
{
	*job = (struct job){ .rewriter = rewriter };
	transaction_init(&job->transaction, rewriter->view, rewriter->session->dir);
	if (session_lock(rewriter->session, SESSION_CHECKPOINTS, true, err) < 0 ||
	    checkpoints_read(&job->checkpoints, rewriter->session, err) < 0 ||
	    review_open(&job->review, rewriter->session, err) < 0)
		return -1;
	return save_present(job, err);
}

static void job_end(struct job *job)
{
	if (job->rewriter)
		session_unlock(job->rewriter->session, SESSION_CHECKPOINTS);
	checkpoints_free(&job->checkpoints);
	checkpoint_writer_free(&job->writer);
	transaction_free(&job->transaction);
	review_free(job->review);
}

#define scoped_job scoped(job_end) struct job

static int job_commit(struct job *job, const char *label, struct error *err)
{
	struct transaction *transaction = &job->transaction;
	scoped_checkpoint_draft draft = { 0 };
	struct error later;

	for (size_t i = 0; i < transaction->count; i++)
		add_file(&draft, transaction->steps[i]->path, &transaction->steps[i]->before);
	if (transaction_prepare(transaction, job->review->overlay.workspace, err) < 0)
		return -1;
	if (transaction_run(transaction, err) < 0) {
		transaction_roll_back(transaction, &later);
		return -1;
	}
	return transaction_clean_up(transaction, err) < 0 ? -1
							  : add_checkpoint(job, &draft, label, err);
}

static const struct file_state *file_state_at(const struct saved_file *file, int64_t checkpoint)
{
	while (file->checkpoint > checkpoint && file->previous)
		file = file->previous;
	return file->checkpoint > checkpoint ? &file->before : &file->after;
}

int rewrite_rewind(const struct rewriter *rewriter, int64_t checkpoint,
		   struct rewind_result *result, struct error *err)
{
	scoped_free char *label = xasprintf("(rewind to %jd)", (intmax_t)checkpoint);
	scoped_job job = { 0 };

	if (checkpoints_read(&job.checkpoints, rewriter->session, err) < 0)
		return -1;
	if (checkpoint > (int64_t)job.checkpoints.count)
		return error_set(err,
				 "there is no checkpoint %jd; 'fumehood checkpoints' lists them",
				 (intmax_t)checkpoint);
	checkpoints_free(&job.checkpoints);
	if (job_begin(&job, rewriter, err) < 0)
		return -1;
	result->way_back = (int64_t)job.checkpoints.count;
	table_foreach(entry, &job.checkpoints.latest) {
		const struct saved_file *file = entry->value;
		const struct file_state *wanted = file_state_at(file, checkpoint);

		if (wanted == &file->after || file_state_same(wanted, &file->after))
			continue;
		if (file_state_is_saved(wanted) && file_state_is_saved(&file->after))
			transaction_add(&job.transaction, file->path, &file->after, wanted);
		else
			strlist_add(&result->skipped, file->path);
	}
	strlist_sort(&result->skipped);
	result->changed = job.transaction.count;
	if (resolutions_follow(&job.review->overlay.bases, &job.transaction, err) < 0)
		return -1;
	return job_commit(&job, label, err);
}

static int replace_side(const struct rewriter *rewriter, const struct change *change,
			const struct file_state *wanted, const char *label, struct error *err)
{
	scoped_job job = { 0 };

	if (file_state_same(&change->new.state, wanted))
		return 0;
	if (job_begin(&job, rewriter, err) < 0)
		return -1;
	transaction_add(&job.transaction, change->path, &change->new.state, wanted);
	return job_commit(&job, label, err);
}

static int store_bytes(struct file_state *state, int session_dir, const struct buffer *bytes,
		       struct error *err)
{
	state->size = (off_t)bytes->length;
	return blob_store(session_dir, buffer_text(bytes), bytes->length, &state->digest, err);
}

int rewrite_file(const struct rewriter *rewriter, const struct change *change,
		 const struct buffer *bytes, struct error *err)
{
	struct file_state wanted = change->new.state;

	if (store_bytes(&wanted, rewriter->session->dir, bytes, err) < 0)
		return -1;
	return replace_side(rewriter, change, &wanted, "(your edit in review)", err);
}

static int add_workspace_base(json_t *records, struct base *base, const struct overlay *overlay,
			      const char *path, struct error *err)
{
	const struct base_history *known = bases_get(&overlay->bases, path);

	*base = (struct base){ .exported = known && known->now.exported };
	if (file_state_store(&base->state, overlay->workspace, path, overlay->session->dir, err) <
	    0)
		return -1;
	if (!file_state_has_content(&base->state))
		base->state = (struct file_state){ 0 };
	json_array_append_new(records, base_to_json(path, base));
	return 0;
}

int rewrite_resolve(const struct rewriter *rewriter, const struct overlay *overlay,
		    const struct change *change, enum favour favour, const struct buffer *bytes,
		    struct error *err)
{
	scoped_json *records = json_array();
	scoped_merge merge = { 0 };
	struct file_state wanted = change->new.state;
	struct resolution resolution = { .path = change->path };
	struct base base;

	if (merge_change(&merge, change, overlay, true, favour, err) < 0 ||
	    (change->from && add_workspace_base(records, &base, overlay, change->from, err) < 0) ||
	    add_workspace_base(records, &base, overlay, change->path, err) < 0)
		return -1;
	if (!bytes && !merge.conflict && merge.result.in_memory &&
	    file_state_is_file(&merge.result.state))
		bytes = &merge.result.bytes;
	if (bytes && store_bytes(&wanted, rewriter->session->dir, bytes, err) < 0)
		return -1;
	if (!bytes && favour == FAVOUR_OURS)
		wanted = base.state;
	if (!change->from)
		resolution.before = change->base;
	if (!change->from && !change->guessed)
		resolution.before.state = change->old.state;
	resolution.after = base;
	resolution.outcome = wanted;
	if (resolutions_add(rewriter->session->dir, &resolution, err) < 0 ||
	    replace_side(rewriter, change, &wanted, "(your resolution of a conflict)", err) < 0)
		return -1;
	return bases_advance(rewriter->session->dir, records, err);
}
