/* The timeline's conversation, with each tool call linked to the command that it became. */
#include "core/journal/command_line.h"
#include "core/journal/timeline_parts.h"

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
	const char *command = action->label ? action->label : command_line_script(action);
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

void timeline_add_turn(struct timeline *timeline, const json_t *event)
{
	struct said_turn *turn = array_push(timeline->turns, timeline->turn_count);
	const char *digest = field_text(event, "digest");
	int role = text_index(turn_role_names, field_text(event, "role"));

	*turn = (struct said_turn){
		timeline->seq,
		timeline->time,
		role < 0 ? TURN_REPLY : (enum turn_role)role,
		.text = json_object_get(event, "text")
				? xstrndup(field_text(event, "text"), TURN_TEXT_MAX)
				: NULL,
		.tool = field_bytes(event, "tool"),
		.suspicion = field_bytes(event, "suspicion"),
		.length = (uint64_t)field_number(event, "length"),
		.input_tokens = (uint64_t)field_number(event, "input_tokens"),
		.output_tokens = (uint64_t)field_number(event, "output_tokens"),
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
