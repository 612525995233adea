#include "core/util/worker.h"

#include <event2/event.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "core/util/memory.h"

#define SPREAD_MAX 4

struct worker_job {
	TAILQ_ENTRY(worker_job) link;
	void (*work)(void *);
	void (*done)(void *);
	void *context;
	int report; /* The pipe to the loop, or -1. */
	pthread_t thread;
	bool has_thread;
};

/* Only the loop's thread touches this. A finished thread writes its job's address to the pipe. */
struct workers {
	TAILQ_HEAD(, worker_job) waiting;
	int running, threads;
	int pipe[2];
	struct event *finished;
	void (*discard)(void *); /* Set once they are abandoned. */
};

static atomic_int abandoned_count;

static void *run_job(void *context)
{
	struct worker_job *job = context;

	job->work(job->context);
	if (job->report >= 0 && write(job->report, &context, sizeof(context)) != sizeof(context))
		abort();
	return NULL;
}

static bool start_without_signals(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, old;
	bool started;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	started = pthread_create(thread, NULL, run, context) == 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return started;
}

static bool start_thread(struct worker_job *job)
{
	return start_without_signals(&job->thread, run_job, job);
}

static void start_waiting(struct workers *workers)
{
	struct worker_job *job;

	while (workers->running < workers->threads && (job = TAILQ_FIRST(&workers->waiting))) {
		TAILQ_REMOVE(&workers->waiting, job, link);
		workers->running++;
		job->has_thread = start_thread(job);
		if (!job->has_thread)
			run_job(job);
	}
}

static void on_finished(evutil_socket_t fd, short what UNUSED, void *context)
{
	struct workers *workers = context;
	struct worker_job *job;
	void *address;

	if (TEMP_FAILURE_RETRY(read(fd, &address, sizeof(address))) != sizeof(address))
		abort();
	job = address;
	if (job->has_thread)
		pthread_join(job->thread, NULL);
	workers->running--;
	(workers->discard ?: job->done)(job->context);
	free(job);
	start_waiting(workers);
}

int workers_new(struct workers **out, struct event_base *loop, int threads, struct error *err)
{
	struct workers *workers = xcalloc(1, sizeof(*workers));

	if (pipe2(workers->pipe, O_CLOEXEC) < 0) {
		free(workers);
		return error_errno(err, "make a pipe for background work");
	}
	TAILQ_INIT(&workers->waiting);
	workers->threads = threads;
	workers->finished =
		event_new(loop, workers->pipe[0], EV_READ | EV_PERSIST, on_finished, workers);
	event_add(workers->finished, NULL);
	*out = workers;
	return 0;
}

void workers_run(struct workers *workers, void (*work)(void *), void (*done)(void *), void *context)
{
	struct worker_job *job = xcalloc(1, sizeof(*job));

	*job = (struct worker_job){
		.work = work, .done = done, .context = context, .report = workers->pipe[1]
	};
	TAILQ_INSERT_TAIL(&workers->waiting, job, link);
	start_waiting(workers);
}

void workers_free(struct workers *workers)
{
	if (!workers)
		return;
	while (workers->running)
		on_finished(workers->pipe[0], EV_READ, workers);
	if (workers->finished)
		event_free(workers->finished);
	close(workers->pipe[0]);
	close(workers->pipe[1]);
	free(workers);
}

static void *reap(void *workers)
{
	workers_free(workers);
	abandoned_count--;
	return NULL;
}

void workers_abandon(struct workers *workers, void (*discard)(void *))
{
	struct worker_job *job;
	pthread_t reaper;

	if (!workers)
		return;
	while ((job = TAILQ_FIRST(&workers->waiting))) {
		TAILQ_REMOVE(&workers->waiting, job, link);
		discard(job->context);
		free(job);
	}
	event_free(workers->finished);
	workers->finished = NULL;
	workers->discard = discard;
	abandoned_count++;
	if (workers->running && start_without_signals(&reaper, reap, workers))
		pthread_detach(reaper);
	else
		reap(workers);
}

bool workers_abandoned_job_runs(void)
{
	return abandoned_count > 0;
}

void workers_spread(size_t count, size_t share, void (*work)(void *), void *context)
{
	struct worker_job others[SPREAD_MAX - 1];
	size_t started = 0, wanted = MIN(count / share, SPREAD_MAX);
	cpu_set_t cpus;

	if (wanted > 1 && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		wanted = MIN(wanted, (size_t)CPU_COUNT(&cpus));
	for (; started + 1 < wanted; started++) {
		others[started] =
			(struct worker_job){ .work = work, .context = context, .report = -1 };
		if (!start_thread(&others[started]))
			break;
	}
	work(context);
	while (started)
		pthread_join(others[--started].thread, NULL);
}
