#include "tui/model/prompt_queue.h"

#include <stdio.h>

#include "core/event/command_line.h"
#include "core/session/client.h"
#include "core/util/clock.h"
#include "core/util/loop.h"
#include "core/util/path.h"

#define ANNOUNCE_GAP_MS 2000
#define PROBE_MS 2000
#define ANCESTORS_MAX 16

/* What the user has been told about a session. */
struct told {
	int64_t prompt, prompt_ms;
	bool is_paused;
};

/* By session id. It outlasts the screens, so that changing to another rings no bell again. */
static struct table told_by_session;

static struct told *told_about(const char *id)
{
	if (!table_has(&told_by_session, id))
		table_put(&told_by_session, id, xcalloc(1, sizeof(struct told)));
	return table_get(&told_by_session, id);
}

const char *prompt_first_pattern(const struct queued_prompt *prompt)
{
	const struct strlist *patterns = &prompt->event->prompt.patterns;

	return patterns->count ? patterns->items[0] : "";
}

bool prompt_ref_is_other(const struct prompt_ref *ref)
{
	return *ref->session;
}

bool prompt_ref_equal(const struct prompt_ref *a, const struct prompt_ref *b)
{
	return a->id == b->id && a->run == b->run && text_equal(a->session, b->session);
}

size_t prompt_queue_own_count(const struct prompt_queue *self)
{
	return self->model ? self->model->timeline.prompt_count : 0;
}

const char *prompt_queue_own_name(const struct prompt_queue *self)
{
	if (!self->model || !self->model->is_compared)
		return NULL;
	return self->model->session->name ?: self->model->session->id;
}

struct queued_prompt prompt_queue_last_asked(const struct prompt_queue *self)
{
	struct queued_prompt last = prompt_queue_at(self, 0);

	for (size_t i = 1; i < prompt_queue_own_count(self); i++)
		if (journal_event_asked_at(prompt_queue_at(self, i).event) >
		    journal_event_asked_at(last.event))
			last = prompt_queue_at(self, i);
	return last;
}

size_t prompt_queue_count(const struct prompt_queue *self)
{
	return prompt_queue_own_count(self) + self->other_count;
}

struct queued_prompt prompt_queue_at(const struct prompt_queue *self, size_t index)
{
	const size_t own = prompt_queue_own_count(self);

	if (index >= own)
		return self->others[index - own];
	return (struct queued_prompt){ .ref.id = self->model->timeline.prompts[index].id,
				       .event = self->model->timeline.prompts[index].event };
}

long prompt_queue_find(const struct prompt_queue *self, const struct prompt_ref *ref)
{
	const size_t own = prompt_queue_own_count(self);

	for (size_t i = 0; !prompt_ref_is_other(ref) && i < own; i++)
		if (self->model->timeline.prompts[i].id == ref->id)
			return (long)i;
	for (size_t i = 0; i < self->other_count; i++)
		if (prompt_ref_equal(&self->others[i].ref, ref))
			return (long)(own + i);
	return -1;
}

/* A status notice has the real text. The journal's copy is redacted. Returns NULL on failure. */
static struct journal_event *read_redacted(const struct prompt_ref *ref)
{
	scoped_session *session = NULL;
	struct error ignored;

	return session_open(&session, ref->session, &ignored) < 0
		       ? NULL
		       : journal_find(session->dir, ref->id, &ignored);
}

void prompt_queue_announce(const struct prompt_queue *self, const struct queued_prompt *prompt)
{
	const bool is_other = prompt_ref_is_other(&prompt->ref);
	struct told *told = told_about(is_other ? prompt->ref.session : self->model->session->id);
	const struct journal_event *shown = prompt->event;
	scoped_event *redacted = NULL;
	scoped_buffer phrase = { 0 };

	if (journal_event_asked_at(shown) <= told->prompt)
		return;
	told->prompt = journal_event_asked_at(shown);
	if (clock_steady_ms() - told->prompt_ms < ANNOUNCE_GAP_MS)
		return;
	told->prompt_ms = clock_steady_ms();
	if (is_other) {
		redacted = read_redacted(&prompt->ref);
		shown = redacted;
		buffer_printf(&phrase, "session %s is ", prompt->ref.who);
	}
	if (shown && shown->type == EVENT_PROMPT) {
		buffer_add_text(&phrase, "waiting to ");
		action_add_phrase(&phrase, &shown->action);
	} else {
		buffer_add_text(&phrase, "waiting for an answer");
	}
	app_notify(self->app, phrase.data);
}

/* Returns the command line that the action comes from, to free, or NULL. */
static char *read_origin(const char *id, const struct journal_event *prompt)
{
	int64_t seq = prompt->prompt.line ?: prompt->action.command;
	scoped_session *session = NULL;
	scoped_buffer subject = { 0 };
	struct error ignored;

	if (!seq || session_open(&session, id, &ignored) < 0)
		return NULL;
	action_add_subject(&subject, &prompt->action);
	for (int depth = 1;; depth++) {
		scoped_event *exec = journal_find(session->dir, seq, &ignored);
		scoped_buffer line = { 0 };

		if (!exec || exec->type != EVENT_EXEC)
			return NULL;
		command_line_add(&line, &exec->action);
		seq = exec->action.command;
		if (!seq || depth == ANCESTORS_MAX || !text_equal(line.data, subject.data))
			return buffer_take(&line);
	}
}

static struct prompt_ref ref_to_session(const struct live_session *live)
{
	const struct session *session = live->session;
	struct prompt_ref ref = { .run = live->status.tally.run };

	snprintf(ref.session, sizeof(ref.session), "%s", session->id);
	snprintf(ref.who, sizeof(ref.who), "%s in %.40s", session->name ?: session->id,
		 path_base(session->workspace));
	return ref;
}

/* Marks a prompt as listed, and adds it if it is new. */
static void list_prompt(struct prompt_queue *self, const struct live_session *live,
			const json_t *item)
{
	struct queued_prompt prompt = { ref_to_session(live), .is_listed = true };

	prompt.ref.id = field_number(item, "id");
	array_foreach(struct queued_prompt, known, self->others, self->other_count) {
		if (prompt_ref_equal(&known->ref, &prompt.ref)) {
			known->is_listed = true;
			known->event->prompt.escalated = field_number(item, "escalated");
			prompt_queue_announce(self, known);
			return;
		}
	}
	prompt.event = journal_event_from_pending(item);
	if (prompt.event->type != EVENT_PROMPT) {
		journal_event_free(prompt.event);
		return;
	}
	prompt.workspace = xstrdup(live->session->workspace);
	prompt.from = read_origin(prompt.ref.session, prompt.event);
	*array_push(self->others, self->other_count) = prompt;
	prompt_queue_announce(self, &prompt);
}

static void tell_pause(const struct prompt_queue *self, const struct live_session *live)
{
	struct told *told = told_about(live->session->id);
	const struct prompt_ref ref = ref_to_session(live);

	if (live->status.paused_by_alert && !told->is_paused) {
		app_message(self->app, LOOK_WARNING, "An alert has paused the other session %s",
			    ref.who);
		app_notify(self->app, self->app->message);
	}
	told->is_paused = live->status.paused_by_alert;
}

/* Drops the prompts that were not listed, and clears the marks. */
static void sweep(struct prompt_queue *self)
{
	const size_t before = self->other_count;

	self->other_count = 0;
	array_foreach(struct queued_prompt, prompt, self->others, before) {
		if (prompt->is_listed) {
			prompt->is_listed = false;
			self->others[self->other_count++] = *prompt;
			continue;
		}
		journal_event_free(prompt->event);
		free(prompt->workspace);
		free(prompt->from);
	}
}

static const struct queued_prompt *first_of(const struct prompt_queue *self, const char *id)
{
	array_foreach(const struct queued_prompt, prompt, self->others, self->other_count)
		if (text_equal(prompt->ref.session, id))
			return prompt;
	return NULL;
}

/* A pack may have the id of a session that is running here. */
static bool is_own(const struct prompt_queue *self, const char *id)
{
	return self->model && !self->model->session->pack &&
	       text_equal(self->model->session->id, id);
}

static void on_sessions_changed(void *context)
{
	struct prompt_queue *self = context;

	self->unlisted = 0;
	for (size_t i = sessions_count(self->sessions); i--;) {
		const struct live_session *live = sessions_at(self->sessions, i);
		const size_t count = json_array_size(live->status.prompts);
		const struct queued_prompt *queued = first_of(self, live->session->id);

		if (queued && live->status.state == STATE_NOT_RESPONDING)
			app_message(self->app, LOOK_WARNING,
				    "The other session %s does not respond; its prompts wait",
				    queued->ref.who);
		/* A session that has yet to report has no run. */
		if (is_own(self, live->session->id) || !live->status.tally.run ||
		    live->status.state == STATE_NOT_RESPONDING)
			continue;
		tell_pause(self, live);
		for (size_t at = 0; at < count; at++)
			list_prompt(self, live, json_array_get(live->status.prompts, at));
		self->unlisted += (size_t)MAX(live->status.waiting - (int64_t)count, 0);
	}
	sweep(self);
	if (self->other_count)
		loop_soon(self->probe, PROBE_MS);
	self->changed(self->context);
}

/* A session that waits says nothing, and nor does one that hangs, so each is asked for a reply. */
static void on_probe(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct prompt_queue *self = context;
	const struct ipc_request request = { .type = REQUEST_SUBSCRIBE };
	struct error ignored;

	array_foreach(const struct queued_prompt, prompt, self->others, self->other_count) {
		if (prompt == first_of(self, prompt->ref.session))
			sessions_request(self->sessions, prompt->ref.session, 0, &request, NULL,
					 NULL, &ignored);
		loop_soon(self->probe, PROBE_MS);
	}
}

void prompt_queue_watch(struct prompt_queue *self, void (*changed)(void *context), void *context)
{
	struct error err;

	self->changed = changed;
	self->context = context;
	self->probe = evtimer_new(self->app->loop, on_probe, self);
	if (sessions_open(&self->sessions, self->app->loop, SESSIONS_RUNNING, on_sessions_changed,
			  self, &err) < 0)
		app_message(self->app, LOOK_WARNING, "Other sessions' prompts cannot be shown: %s",
			    err.message);
}

void prompt_queue_close(struct prompt_queue *self)
{
	sessions_close(self->sessions);
	loop_drop(&self->probe);
	sweep(self);
	free(self->others);
}

void prompt_queue_answer(const struct prompt_queue *self, const struct prompt_ref *ref,
			 struct ipc_answer answer, reply_fn *done, void *context)
{
	const bool is_other = prompt_ref_is_other(ref);
	const char *id = is_other ? ref->session : self->model->session->id;
	struct ipc_request request = { REQUEST_ANSWER, .answer = answer };
	struct ipc_reply reply = { 0 };
	struct error err;

	request.answer.prompt = ref->id;
	if (self->sessions && (is_other || is_own(self, id)) &&
	    sessions_request(self->sessions, id, ref->run, &request, done, context, &err) == 0)
		return;
	/* The list has neither a try nor a lesson, and may not have a session that just started. */
	if (is_other || client_request(self->model->session, &request, NULL, &err) < 0)
		reply.error = err.message;
	done(context, &reply);
}
