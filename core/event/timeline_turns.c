/* The timeline's conversation, with each tool call linked to the command that it became. */
#include "core/event/command_line.h"
#include "core/event/timeline_parts.h"

#define TURN_TEXT_MAX 300
#define UNLINKED_MAX 256

static void wait_for_partner(struct table *table, const char *digest, void *value)
{
	if (table->count >= UNLINKED_MAX)
		table_free(table, NULL);
	table_put(table, digest, value);
}

/*
 * An assistant may start a command before its model's response has ended, so either can come first.
 */
void timeline_link_run(struct timeline *timeline, struct run *run, const struct action *action)
{
	const char *command = action->exec.label ? action->exec.label : command_line_script(action);
	struct digest digest;
	uintptr_t place;

	if (!command || !timeline->turn_count || run->housekeeping || !run->parent ||
	    run->parent->top)
		return;
	digest = command_line_digest(command);
	place = (uintptr_t)table_remove(&timeline->unlinked_calls, digest.hex);
	if (place)
		timeline->turns[place - 1].run = run;
	else
		wait_for_partner(&timeline->unlinked_runs, digest.hex, run);
}

void timeline_add_turn(struct timeline *timeline, const struct journal_event *event)
{
	struct conversation_turn *turn = array_push(timeline->turns, timeline->turn_count);
	const struct message_event *message = &event->message;
	const char *digest = message->digest;

	*turn = (struct conversation_turn){
		timeline->seq,
		timeline->time,
		message->role,
		.text = message->text ? xstrndup(message->text, TURN_TEXT_MAX) : NULL,
		.tool = *message->tool ? xstrdup(message->tool) : NULL,
		.suspicion = *message->suspicion ? xstrdup(message->suspicion) : NULL,
		.length = (uint64_t)message->length,
		.input_tokens = (uint64_t)message->input_tokens.value,
		.output_tokens = (uint64_t)message->output_tokens.value,
		.run = table_remove(&timeline->unlinked_runs, digest),
	};
	if (*digest && !turn->run)
		wait_for_partner(&timeline->unlinked_calls, digest,
				 (void *)(uintptr_t)timeline->turn_count);
	timeline_step(timeline, (struct timeline_step){ .kind = STEP_TURN,
							.sent = turn->input_tokens,
							.received = turn->output_tokens });
}

void timeline_free_turns(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->turn_count; i++) {
		free(timeline->turns[i].text);
		free(timeline->turns[i].tool);
		free(timeline->turns[i].suspicion);
	}
	free(timeline->turns);
	table_free(&timeline->unlinked_calls, NULL);
	table_free(&timeline->unlinked_runs, NULL);
}
