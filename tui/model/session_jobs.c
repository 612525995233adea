#include "tui/model/session_jobs.h"

#include <pthread.h>
#include <stdio.h>

#include "core/session/client.h"
#include "core/session/fork.h"
#include "core/session/gc.h"
#include "core/util/clock.h"
#include "core/util/loop.h"
#include "core/util/progress.h"
#include "core/util/worker.h"

#define THREADS 32

static const char *const titles[] = {
	[JOB_PAUSE] = "Pausing",	   [JOB_UNPAUSE] = "Continuing",
	[JOB_STOP] = "Stopping",	   [JOB_LIST_LOSSES] = "Examining",
	[JOB_DISCARD] = "Discarding",	   [JOB_FORK] = "Forking",
	[JOB_LIST_OVERLAPS] = "Comparing", [JOB_FLAG_OVERLAPS] = "Comparing",
};

static pthread_mutex_t progress_lock = PTHREAD_MUTEX_INITIALIZER;

static void set_progress(void *text, const char *what, uint64_t done, uint64_t total)
{
	pthread_mutex_lock(&progress_lock);
	format_progress(text, what, done, total);
	pthread_mutex_unlock(&progress_lock);
}

static int make_fork(struct session_job *job, const struct session *origin)
{
	const struct fork_spec spec = { .name = job->input.count ? *job->input.items : NULL };
	scoped_fork_result fork = { 0 };

	if (fork_session(&fork, origin, &spec, &job->error) < 0)
		return -1;
	strlist_extend(&job->lines, &fork.notices);
	memcpy(job->fork_id, fork.session->id, sizeof(job->fork_id));
	return 0;
}

void overlap_flags_free(struct overlap_flags *flags)
{
	strlist_free(&flags->merging);
	strlist_free(&flags->conflicting);
}

static void flag_overlaps(struct overlap_flags *flags, const struct strlist *ids)
{
	scoped_overlaps overlaps = { 0 };

	overlaps_find(&overlaps, ids);
	array_foreach(const struct overlap, item, overlaps.items, overlaps.count) {
		struct strlist *list =
			item->kind == OVERLAP_CONFLICTS ? &flags->conflicting : &flags->merging;

		if (!strlist_has(list, item->session))
			strlist_add(list, item->session);
	}
}

static int perform(struct session_job *job, struct session *session)
{
	switch (job->kind) {
	case JOB_PAUSE:
		return client_send(session, REQUEST_PAUSE, NULL, &job->error);
	case JOB_UNPAUSE:
		return client_send(session, REQUEST_UNPAUSE, NULL, &job->error);
	case JOB_STOP:
		return client_stop(session, &job->error);
	case JOB_LIST_LOSSES:
		job->losses_stamp = gc_list_losses(session, &job->lines);
		break;
	case JOB_DISCARD:
		return gc_discard(session, *job->input.items, &job->error);
	case JOB_FORK:
		return make_fork(job, session);
	case JOB_LIST_OVERLAPS:
		overlaps_find_for(&job->overlaps, job->id);
		break;
	case JOB_FLAG_OVERLAPS:
		flag_overlaps(&job->flags, &job->input);
		break;
	}
	return 0;
}

static void run(void *context)
{
	struct session_job *job = context;
	int64_t started_ms = clock_steady_ms();
	scoped_session *session = NULL;

	progress_listen(set_progress, job->progress);
	if (*job->id && session_open(&session, job->id, &job->error) < 0)
		job->result = -1;
	else
		job->result = perform(job, session);
	job->took_ms = clock_steady_ms() - started_ms;
}

static void on_done(void *job)
{
	((struct session_job *)job)->is_done = true;
}

int session_jobs_start(struct session_jobs *self, enum job_kind kind, const char *id,
		       const char *label, const struct strlist *input, struct error *err)
{
	struct session_job **end = &self->first, *job;

	for (; *end; end = &(*end)->next)
		if ((*end)->kind == kind && kind != JOB_FORK && !(*end)->is_unwanted &&
		    text_equal((*end)->id, id))
			return error_set(err, "%s %s is still in progress", titles[kind],
					 label ?: "");
	if (!self->loop && !(self->loop = event_base_new()))
		return error_errno(err, "start an event loop");
	if (!self->workers && workers_new(&self->workers, self->loop, THREADS, err) < 0)
		return -1;
	job = *end = xcalloc(1, sizeof(*job));
	job->kind = kind;
	job->label = xstrdup_or_null(label);
	if (input)
		strlist_extend(&job->input, input);
	snprintf(job->id, sizeof(job->id), "%s", id);
	workers_run(self->workers, run, on_done, job);
	return 0;
}

struct session_job *session_jobs_take_done(struct session_jobs *self)
{
	if (self->first && self->loop)
		event_base_loop(self->loop, EVLOOP_NONBLOCK);
	for (struct session_job **link = &self->first; *link;) {
		struct session_job *job = *link;

		if (!job->is_done) {
			link = &job->next;
			continue;
		}
		*link = job->next;
		if (!job->is_unwanted)
			return job;
		session_job_free(job);
	}
	return NULL;
}

void session_jobs_describe(const struct session_jobs *self, struct buffer *out)
{
	pthread_mutex_lock(&progress_lock);
	for (const struct session_job *job = self->first; job; job = job->next)
		if (!job->is_done && !job->is_unwanted && job->label)
			buffer_printf(out, "%s%s %s...%s%s", out->length ? "  " : "",
				      titles[job->kind], job->label, *job->progress ? " " : "",
				      job->progress);
	pthread_mutex_unlock(&progress_lock);
}

void session_jobs_leave(struct session_jobs *self)
{
	for (struct session_job *job = self->first; job; job = job->next)
		job->is_unwanted = job->kind == JOB_LIST_LOSSES || job->kind == JOB_LIST_OVERLAPS ||
				   job->kind == JOB_FLAG_OVERLAPS;
}

static void discard_job(void *job)
{
	session_job_free(job);
}

void session_jobs_wait(struct session_jobs *self)
{
	for (const struct session_job *job = self->first; job; job = job->next)
		while (!job->is_done && !job->is_unwanted)
			event_base_loop(self->loop, EVLOOP_ONCE);
	for (struct session_job **link = &self->first; *link;) {
		if ((*link)->is_done)
			link = &(*link)->next;
		else
			*link = (*link)->next;
	}
	workers_abandon(self->workers, discard_job);
	if (self->loop)
		event_base_free(self->loop);
	self->workers = NULL;
	self->loop = NULL;
}

void session_job_free(struct session_job *job)
{
	strlist_free(&job->lines);
	free(job->label);
	strlist_free(&job->input);
	overlaps_free(&job->overlaps);
	overlap_flags_free(&job->flags);
	free(job);
}
