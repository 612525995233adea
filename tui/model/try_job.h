/* Runs a try without blocking the interface, and collects its output. */
#ifndef TUI_MODEL_TRY_JOB_H
#define TUI_MODEL_TRY_JOB_H

#include <stdatomic.h>

#include "core/session/try.h"
#include "tui/model/model.h"

enum try_phase { TRY_STARTING, TRY_RUNNING, TRY_FINISHING, TRY_OVER };

struct try_job {
	struct model *origin;
	char *command; /* A shell script. */
	enum try_phase phase;
	struct buffer output;	/* Its end, if it is long. */
	uint64_t output_serial; /* It grows with the output. */
	bool has_jail;		/* `jail` is open. */
	struct model jail;	/* The temporary session's events, for its prompts. */
	int64_t announced;	/* The seq at which the user was last told about a prompt. */
	bool has_failed;	/* `error` says why it has no result. */
	struct error error;

	struct try_run run; /* The worker has it while the job is starting or finishing. */
	struct workers *worker;
	struct event *readable;
	atomic_bool is_cancelled;
	bool is_closing;
};

struct try_job *try_job_start(struct model *origin, const char *command, struct error *);
void try_job_stop(struct try_job *);
void try_job_free(struct try_job *); /* Stops it first, and waits. Accepts NULL. */

#endif
