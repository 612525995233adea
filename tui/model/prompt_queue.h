/*
 * Every prompt that waits for the user: first those of the session on screen, from its timeline,
 * and then those of the other running sessions, as they arrived. It announces each one once.
 */
#ifndef TUI_MODEL_PROMPT_QUEUE_H
#define TUI_MODEL_PROMPT_QUEUE_H

#include "tui/model/model.h"
#include "tui/model/sessions.h"

/* Names one prompt, and stays safe to use after that has gone. */
struct prompt_ref {
	int64_t id; /* 0 names none. */
	/* The rest is empty for the session on screen. */
	char session[SESSION_ID_LENGTH + 1];
	int64_t run;
	char who[128]; /* "NAME in REPOSITORY". It is not escaped. */
};

/* It is valid until the loop next runs. */
struct queued_prompt {
	struct prompt_ref ref;
	struct journal_event *event;
	char *workspace, *from; /* Only another session's has these. `from` may be NULL. */
	bool is_listed;
};

/* Set `app` and `model`, and leave the rest zero. */
struct prompt_queue {
	struct app *app;
	struct model *model; /* The session on screen, or NULL. */
	struct sessions *sessions;
	struct queued_prompt *others;
	size_t other_count;
	size_t unlisted; /* A session lists only its oldest prompts, and counts the rest. */
	struct event *probe;
	void (*changed)(void *context);
	void *context;
};

/* Adds the other sessions' prompts. Those of a session that hangs are left out until it recovers.
 */
void prompt_queue_watch(struct prompt_queue *, void (*changed)(void *context), void *context);
void prompt_queue_close(struct prompt_queue *);

size_t prompt_queue_own_count(const struct prompt_queue *);
/* The name of the session on screen if its own prompts have to give it, or else NULL. */
const char *prompt_queue_own_name(const struct prompt_queue *);
size_t prompt_queue_count(const struct prompt_queue *);
struct queued_prompt prompt_queue_at(const struct prompt_queue *, size_t index);
/* Returns the prompt's index, or -1 if it no longer waits. */
long prompt_queue_find(const struct prompt_queue *, const struct prompt_ref *);
/* Of the own prompts, of which there must be one, the latest that was put to the user. */
struct queued_prompt prompt_queue_last_asked(const struct prompt_queue *);
/* It is silent while the approver has the prompt. */
void prompt_queue_announce(const struct prompt_queue *, const struct queued_prompt *);
/* `done` is called once, perhaps before this returns, and never after the queue is closed. */
void prompt_queue_answer(const struct prompt_queue *, const struct prompt_ref *, struct ipc_answer,
			 reply_fn *done, void *context);

const char *prompt_first_pattern(const struct queued_prompt *); /* Or "". */
bool prompt_ref_is_other(const struct prompt_ref *);
bool prompt_ref_equal(const struct prompt_ref *, const struct prompt_ref *);

#endif
