#include "core/session/pending.h"

#include <poll.h>

#include "core/event/journal.h"
#include "core/session/client.h"
#include "core/util/clock.h"

/* Returns false if the session has had no such prompt. On failure, the wire stays closed. */
static bool ask(struct wire *wire, const struct session *listed, int64_t id)
{
	scoped_session *session = NULL;
	scoped_event *event = NULL;
	struct error err;

	*wire = (struct wire)WIRE_INIT;
	if (session_open(&session, listed->id, &err) < 0)
		return !id;
	if (id) {
		event = journal_find(session->dir, id, &err);
		if (!event || event->type != EVENT_PROMPT)
			return false;
	}
	if (client_attach(wire, session, &(struct ipc_request){ .type = REQUEST_PENDING }, &err) ==
	    0) {
		wire_flush(wire);
		return true;
	}
	wire_close(wire);
	return !id || err.code != ESRCH;
}

/* Closes the wire once the reply is whole. */
static void receive(struct wire *wire, struct pending_prompts *item)
{
	struct frame frame;
	int more = wire_fill(wire) < 0 ? -1 : wire_next(wire, &frame);

	if (more > 0) {
		scoped_ipc_reply reply = ipc_read_reply(&frame);

		item->prompts = reply.error ? NULL : json_incref(reply.prompts) ?: json_array();
	}
	if (more)
		wire_close(wire);
}

static void await_replies(struct pending_list *list, struct wire *wires)
{
	const int64_t until = clock_steady_ms() + PENDING_WAIT_MS;
	scoped_free struct pollfd *states = xcalloc(list->count + 1, sizeof(*states));

	for (int64_t left; (left = until - clock_steady_ms()) > 0;) {
		bool is_any_open = false;

		for (size_t i = 0; i < list->count; i++) {
			states[i] = (struct pollfd){ wires[i].fd, POLLIN, 0 };
			is_any_open |= wires[i].fd >= 0;
		}
		if (!is_any_open)
			return;
		poll(states, list->count, (int)left);
		for (size_t i = 0; i < list->count; i++)
			if (states[i].revents)
				receive(&wires[i], &list->items[i]);
	}
}

int pending_list_read(struct pending_list *list, int64_t id, struct error *err)
{
	scoped_free struct wire *wires = NULL;

	if (session_list_running(&list->all, err) < 0)
		return -1;
	wires = xcalloc(list->all.count + 1, sizeof(*wires));
	for (size_t i = list->all.count; i--;)
		if (ask(&wires[list->count], list->all.items[i], id))
			array_push(list->items, list->count)->session = list->all.items[i];
	await_replies(list, wires);
	for (size_t i = 0; i < list->count; i++) {
		wire_close(&wires[i]);
		/* A session that has ended meanwhile has no prompts. */
		if (!list->items[i].prompts && !session_is_running(list->items[i].session))
			list->items[i].prompts = json_array();
	}
	return 0;
}

void pending_list_free(struct pending_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		json_decref(list->items[i].prompts);
	free(list->items);
	session_list_free(&list->all);
}
