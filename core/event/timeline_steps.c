/* Applies steps to a timeline, seeks among them, and answers queries. */
#include "core/event/timeline_steps.h"

#include <sys/param.h>

static void begin_exec(struct execution *exec)
{
	struct execution *above = exec->above;

	exec->state = exec->state == EXECUTION_DENIED ? EXECUTION_DENIED : EXECUTION_ACTIVE;
	exec->ended = exec->status = 0;
	exec->first_below = exec->last_below = exec->next = NULL;
	exec->descendants = 0;
	exec->notable = exec->asked || exec->state == EXECUTION_DENIED;
	if (!above)
		return;
	*(above->last_below ? &above->last_below->next : &above->first_below) = exec;
	above->last_below = exec;
	for (; above; above = above->above) {
		above->descendants++;
		above->notable |= exec->notable;
	}
}

uint64_t host_activity(const struct contacted_host *host, int64_t slot)
{
	return slot < 0 || slot > host->activity_slot ||
			       slot <= host->activity_slot - ACTIVITY_SLOTS
		       ? 0
		       : host->activity[slot % ACTIVITY_SLOTS];
}

static void add_traffic(struct contacted_host *host, const struct timeline_step *step)
{
	int64_t slot = MAX(step->time / ACTIVITY_SLOT_NS, host->activity_slot);

	for (int64_t stale = MAX(host->activity_slot, slot - ACTIVITY_SLOTS) + 1; stale <= slot;
	     stale++)
		host->activity[stale % ACTIVITY_SLOTS] = 0;
	host->activity_slot = slot;
	host->activity[slot % ACTIVITY_SLOTS] += step->sent + step->received;
	host->sent += step->sent;
	host->received += step->received;
}

/* If steps are kept, they own the prompts' events. */
static void remove_prompt(struct timeline *timeline, size_t place)
{
	struct waiting_prompt *prompt = &timeline->prompts[place];

	if (!timeline->keeps_steps)
		journal_event_free(prompt->event);
	memmove(prompt, prompt + 1, (--timeline->prompt_count - place) * sizeof(*prompt));
}

static void interrupt(struct timeline *timeline, int64_t time)
{
	while (timeline->prompt_count)
		remove_prompt(timeline, timeline->prompt_count - 1);
	timeline->paused = timeline->tightened = timeline->network_closed = false;
	timeline->ended = time;
}

static void apply_alert(struct timeline *timeline, struct raised_alert *alert)
{
	alert->count = 1;
	timeline->tightened |= alert->event->alert.tightened;
	if (text_equal(alert->event->alert.kind, "gateway"))
		timeline->network_closed = alert->severity == SEVERITY_HIGH;
}

static void apply(struct timeline *timeline, const struct timeline_step *step)
{
	switch (step->type) {
	case EVENT_EXEC:
		begin_exec(step->exec);
		break;
	case EVENT_EXIT:
		for (struct execution *exec = step->exec; exec; exec = exec->replaced) {
			exec->state = step->has_status ? EXECUTION_EXITED : EXECUTION_VANISHED;
			exec->status = (int)step->value;
			exec->ended = step->time;
		}
		break;
	case EVENT_WRITE:
		*step->file = (struct touched_file){
			step->file->path, step->author,		 step->op,
			step->denied,	  step->file->first_seq, step->reason
		};
		break;
	case EVENT_CONNECT:
		step->host->reason = step->reason;
		step->host->author = step->author;
		step->host->last_denied = step->denied;
		*(step->denied ? &step->host->denied : &step->host->allowed) += 1;
		break;
	case EVENT_REQUEST:
		step->host->reason = step->reason;
		step->host->requests++;
		step->host->requests_denied += step->denied;
		break;
	case EVENT_TRAFFIC:
		if (step->is_error)
			step->host->reason = step->reason;
		else
			add_traffic(step->host, step);
		break;
	case EVENT_INBOUND:
		step->host->allowed++;
		break;
	case EVENT_PROMPT:
		*array_push(timeline->prompts, timeline->prompt_count) =
			(struct waiting_prompt){ step->seq, step->prompt };
		break;
	case EVENT_ANSWER:
		for (size_t i = timeline->prompt_count; i--;)
			if (timeline->prompts[i].id == step->value)
				remove_prompt(timeline, i);
		break;
	case EVENT_ALERT:
		apply_alert(timeline, &timeline->alerts[step->alert]);
		break;
	case EVENT_REPEAT:
		timeline->alerts[step->alert].count = (uint64_t)step->value;
		break;
	case EVENT_MESSAGE:
		timeline->input_tokens += step->sent;
		timeline->output_tokens += step->received;
		break;
	case EVENT_PAUSE:
	case EVENT_UNPAUSE:
		timeline->paused = step->type == EVENT_PAUSE;
		timeline->running_from = timeline->paused ? timeline->running_from : step->seq;
		break;
	case EVENT_RELAX:
		timeline->tightened = false;
		break;
	case EVENT_CHECKPOINT:
		timeline->checkpoint = step->value;
		break;
	case EVENT_SYNC:
		timeline->behind = step->reason;
		timeline->sync_conflicts = step->conflicts;
		break;
	case EVENT_START:
		timeline->started = step->time;
		timeline->running_from = step->seq;
		timeline->ended = 0;
		timeline->tightened = step->value;
		break;
	case EVENT_END:
		interrupt(timeline, step->time);
		timeline->status = step->has_status ? (int)step->value : timeline->status;
		break;
	default:
		break;
	}
}

void timeline_step(struct timeline *timeline, struct timeline_step step)
{
	step.seq = (uint32_t)timeline->seq;
	step.time = timeline->time;
	apply(timeline, &step);
	if (timeline->keeps_steps) {
		*array_push(timeline->steps, timeline->step_count) = step;
		timeline->steps_taken = timeline->step_count;
	}
}

struct execution *timeline_execution(const struct timeline *timeline, int64_t seq)
{
	size_t count = COUNT_UP_TO(timeline->execution_count, timeline->executions[item]->seq, seq);

	return count && timeline->executions[count - 1]->seq == seq
		       ? timeline->executions[count - 1]
		       : NULL;
}

const struct waiting_prompt *timeline_prompt(const struct timeline *timeline, int64_t id)
{
	for (size_t i = 0; i < timeline->prompt_count; i++)
		if (timeline->prompts[i].id == id)
			return &timeline->prompts[i];
	return NULL;
}

const struct raised_alert *timeline_alert_on(const struct timeline *timeline, int64_t seq)
{
	uintptr_t place = (uintptr_t)table_get(&timeline->alerted, NUMBER_KEY(seq));

	return place ? &timeline->alerts[place - 1] : NULL;
}

const struct raised_alert *timeline_pausing_alert(const struct timeline *timeline, size_t *count)
{
	const struct raised_alert *most_severe = NULL;

	*count = 0;
	for (size_t i = timeline->paused ? timeline->alert_count : 0;
	     i-- && timeline->alerts[i].seq > timeline->running_from;) {
		const struct raised_alert *alert = &timeline->alerts[i];

		if (alert->event->alert.response != RESPONSE_PAUSE)
			continue;
		++*count;
		most_severe = most_severe && most_severe->severity > alert->severity ? most_severe
										     : alert;
	}
	return most_severe;
}

bool timeline_can_relax(const struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->prompt_count; i++)
		if (timeline->prompts[i].event->decision.after_alert)
			return true;
	return timeline->tightened;
}

static size_t steps_up_to(const struct timeline *timeline, int64_t seq)
{
	return COUNT_UP_TO(timeline->step_count, timeline->steps[item].seq, seq);
}

static void return_to_start(struct timeline *timeline)
{
	const struct timeline_totals *totals = &timeline->totals;

	for (size_t i = 0; i < totals->files; i++) {
		struct touched_file *file = timeline->files[i];

		*file = (struct touched_file){ .path = file->path, .first_seq = file->first_seq };
	}
	for (size_t i = 0; i < totals->hosts; i++) {
		struct contacted_host *host = timeline->hosts[i];

		*host = (struct contacted_host){ .name = host->name,
						 .kind = host->kind,
						 .first_seq = host->first_seq };
	}
	interrupt(timeline, 0);
	timeline->started = timeline->checkpoint = timeline->running_from = 0;
	timeline->input_tokens = timeline->output_tokens = 0;
	timeline->steps_taken = timeline->moment_count = timeline->denials = 0;
	timeline->behind = NULL;
	timeline->sync_conflicts = 0;
	timeline->rewinds++;
}

/* Each list is ordered by the event that created its items, so seeking only shortens it. */
static void cut_lists(struct timeline *timeline, int64_t seq)
{
	const struct timeline_totals *totals = &timeline->totals;

	for (; timeline->moment_count < totals->moments &&
	       timeline->moments[timeline->moment_count].seq <= seq;
	     timeline->moment_count++)
		timeline->denials += timeline->moments[timeline->moment_count].denied;
	timeline->execution_count =
		COUNT_UP_TO(totals->executions, timeline->executions[item]->seq, seq);
	timeline->file_count = COUNT_UP_TO(totals->files, timeline->files[item]->first_seq, seq);
	timeline->host_count = COUNT_UP_TO(totals->hosts, timeline->hosts[item]->first_seq, seq);
	timeline->alert_count = COUNT_UP_TO(totals->alerts, timeline->alerts[item].seq, seq);
	timeline->turn_count = COUNT_UP_TO(totals->turns, timeline->turns[item].seq, seq);
}

struct timeline_totals timeline_totals(const struct timeline *timeline)
{
	if (timeline->steps_taken < timeline->step_count)
		return timeline->totals;
	return (struct timeline_totals){ timeline->seq,		 timeline->execution_count,
					 timeline->file_count,	 timeline->host_count,
					 timeline->moment_count, timeline->alert_count,
					 timeline->turn_count };
}

void timeline_seek(struct timeline *timeline, int64_t seq)
{
	size_t target = steps_up_to(timeline, seq);

	if (target == timeline->steps_taken)
		return;
	timeline->totals = timeline_totals(timeline);
	if (target < timeline->steps_taken)
		return_to_start(timeline);
	while (timeline->steps_taken < target)
		apply(timeline, &timeline->steps[timeline->steps_taken++]);
	timeline->seq = target ? timeline->steps[target - 1].seq : 0;
	timeline->time = target ? timeline->steps[target - 1].time : 0;
	cut_lists(timeline, seq);
}

int64_t timeline_seq_at(const struct timeline *timeline, int64_t time)
{
	size_t count = COUNT_UP_TO(timeline->step_count, timeline->steps[item].time, time);

	return count ? timeline->steps[count - 1].seq : 0;
}

int64_t timeline_time_of(const struct timeline *timeline, int64_t seq)
{
	size_t count = steps_up_to(timeline, seq);

	return timeline->step_count ? timeline->steps[count - !!count].time : 0;
}

int64_t timeline_next_change(const struct timeline *timeline)
{
	for (size_t i = timeline->steps_taken; i < timeline->step_count; i++)
		if (timeline->steps[i].type != EVENT_UNKNOWN)
			return timeline->steps[i].time;
	return INT64_MAX;
}

int64_t timeline_next_alert_or_denial(const struct timeline *timeline, bool forward)
{
	size_t total = timeline_totals(timeline).moments;

	for (size_t i = timeline->moment_count - !forward; i < total; i = forward ? i + 1 : i - 1) {
		const struct moment *moment = &timeline->moments[i];

		if ((moment->denied || moment->type == EVENT_ALERT) && moment->seq != timeline->seq)
			return moment->seq;
	}
	return 0;
}

int64_t timeline_last_write(const struct timeline *timeline, const char *path, int64_t checkpoint)
{
	const struct touched_file *file = table_get(&timeline->file_index, path);
	int64_t seq = 0;

	array_foreach(const struct timeline_step, step, timeline->steps, timeline->step_count) {
		if (step->type == EVENT_CHECKPOINT && step->value >= checkpoint)
			return seq ? seq : step->seq;
		if (step->type == EVENT_WRITE && step->file == file && !step->denied)
			seq = step->seq;
	}
	return seq;
}

int64_t timeline_saved_ahead(const struct timeline *timeline, struct table *paths)
{
	const struct timeline_step *steps = timeline->steps;
	size_t next = timeline->steps_taken;

	for (size_t i = next; i-- && steps[i].type != EVENT_CHECKPOINT;)
		if (steps[i].type == EVENT_WRITE && !steps[i].denied && *steps[i].file->path != '/')
			table_put(paths, steps[i].file->path, NULL);
	for (; paths->count && next < timeline->step_count; next++) {
		if (steps[next].type == EVENT_CHECKPOINT)
			return steps[next].value;
		if (steps[next].type == EVENT_WRITE && !steps[next].denied)
			table_remove(paths, steps[next].file->path);
	}
	return 0;
}

void timeline_free_steps(struct timeline *timeline)
{
	interrupt(timeline, 0);
	for (size_t i = 0; i < timeline->step_count; i++)
		if (timeline->steps[i].type == EVENT_PROMPT)
			journal_event_free(timeline->steps[i].prompt);
	free(timeline->steps);
	free(timeline->prompts);
}
