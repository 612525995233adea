#include "tui/report/facts.h"

#include "core/review/flags.h"
#include "core/util/progress.h"
#include "core/workspace/secret_sources.h"

#define RULINGS_MAX 1000
#define KEPT_TEXT_MAX (SPANS_REACH + 1024)

static char *phrase_of(const struct action *action)
{
	scoped_buffer phrase = { 0 };

	action_add_phrase(&phrase, action);
	return xstrndup(buffer_text(&phrase), KEPT_TEXT_MAX);
}

static const char *why_of(const struct recorded_decision *decision)
{
	return decision->by == BY_USER ? decision->note : decision->why;
}

static void event_list_add(struct event_list *list, const struct journal_event *event)
{
	*array_push(list->items, list->count) = journal_event_copy(event);
}

static void event_list_free(struct event_list *list)
{
	while (list->count)
		journal_event_free(list->items[--list->count]);
	free(list->items);
}

/* Returns NULL once there are more than any report shows. */
static struct ruling *add_ruling(struct rulings *rulings, const char *what,
				 const struct journal_event *event)
{
	const struct recorded_decision *decision =
		event->type == EVENT_ANSWER ? &event->answer.decision : &event->decision;
	struct ruling *ruling;

	if (rulings->count == RULINGS_MAX) {
		rulings->dropped++;
		return NULL;
	}
	ruling = *array_push(rulings->items, rulings->count) = xcalloc(1, sizeof(*ruling));
	*ruling = (struct ruling){
		.seq = event->seq,
		.what = xstrdup(what),
		.rule = xstrndup(decision->rule, KEPT_TEXT_MAX),
		.why = xstrndup(why_of(decision), KEPT_TEXT_MAX),
		.scope = xstrndup(event->type == EVENT_ANSWER ? event->answer.scope : "",
				  KEPT_TEXT_MAX),
		.by = decision->by,
		.masks = decision->verdict == RECORDED_MASK,
		.count = 1,
	};
	return ruling;
}

static void note_denial(struct facts *facts, const struct journal_event *event)
{
	scoped_free char *what = phrase_of(&event->action);
	scoped_free char *key = xasprintf("%d %.200s %.200s %s", event->decision.by,
					  event->decision.rule, why_of(&event->decision), what);
	struct ruling *ruling;

	if ((ruling = table_get(&facts->denial_index, key)))
		ruling->count++;
	else if ((ruling = add_ruling(&facts->denials, what, event)))
		table_put(&facts->denial_index, key, ruling);
}

/* Before the timeline hears of the answer, and forgets the prompt. */
static void note_answer(struct facts *facts, const struct journal_event *event)
{
	const struct waiting_prompt *prompt =
		timeline_prompt(&facts->timeline, event->answer.decision.prompt);
	enum verdict verdict = event->answer.withdrawn				  ? VERDICT_ASK
			       : event->answer.decision.verdict == RECORDED_ALLOW ? VERDICT_ALLOW
										  : VERDICT_DENY;
	scoped_free char *what = prompt ? phrase_of(&prompt->event->action) : NULL;
	struct ruling *ruling;

	if (verdict != VERDICT_ASK && event->answer.decision.by != BY_USER)
		facts->settled_by_policy++;
	else
		++*(event->answer.decision.verdict == RECORDED_MASK ? &facts->masks
								    : &facts->answers[verdict]);
	if ((ruling = add_ruling(&facts->decisions, what ? what : "(no such prompt)", event)))
		ruling->verdict = verdict;
}

static void note_sync(struct facts *facts, const struct journal_event *event, bool is_routine)
{
	if (is_routine)
		facts->sync_state_saves++;
	else if (facts->syncs.count < RULINGS_MAX)
		event_list_add(&facts->syncs, event);
	else
		facts->syncs_dropped++;
}

static void add_event(struct facts *facts, const struct journal_event *event)
{
	size_t denials = facts->timeline.denials, moments = facts->timeline.moment_count;

	if (event->type == EVENT_START) {
		journal_event_free(facts->start);
		facts->start = journal_event_copy(event);
		facts->starts++;
	} else if (event->type == EVENT_ANSWER) {
		note_answer(facts, event);
	} else if (event->type == EVENT_ALERT && event->alert.tightened) {
		facts->tightening = event->seq;
	} else if (event->type == EVENT_RELAX && facts->timeline.tightened) {
		table_put(&facts->relaxed, NUMBER_KEY(facts->tightening),
			  (void *)(intptr_t)event->seq);
	} else if (event->type == EVENT_APPLY) {
		facts->exports += !*event->export.branch && !*event->export.pack;
	} else if (event->type == EVENT_UNDO) {
		facts->exports -=
			facts->exports > 0 && !*event->export.branch && !*event->export.pack;
	} else if (journal_event_is_action(event) && event->decision.by == BY_UNATTENDED &&
		   journal_event_is_allowed(event) && !journal_event_http(event)->masked.count) {
		facts->allowed_unattended++;
	}
	if ((event->type == EVENT_APPLY || event->type == EVENT_UNDO) &&
	    facts->receipts.count < RULINGS_MAX)
		event_list_add(&facts->receipts, event);
	timeline_add(&facts->timeline, event);
	if (facts->timeline.denials > denials)
		note_denial(facts, event);
	if (event->type == EVENT_SYNC && facts->timeline.moment_count > moments)
		note_sync(facts, event, facts->timeline.moments[moments].is_routine);
}

static int read_journal(struct facts *facts, struct error *err)
{
	scoped_journal_walk walk = journal_walk(facts->session->dir, err);
	scoped_buffer last = { 0 };

	for (; journal_step(&walk); facts->events++) {
		buffer_truncate(&last, 0);
		buffer_add_text(&last, walk.line);
		add_event(facts, walk.event);
	}
	facts->last_hash = hash_bytes(buffer_text(&last), last.length);
	for (size_t i = 0; i < facts->timeline.alert_count; i++)
		facts->alerts[facts->timeline.alerts[i].severity]++;
	return walk.result;
}

/* The rating's own text is cut short, and the start of a secret would escape the mask. */
static char *describe_riskiest(const struct facts *facts)
{
	struct error ignored;
	scoped_event *event =
		journal_find(facts->session->dir, facts->capabilities.riskiest->seq, &ignored);

	if (event && journal_event_is_action(event))
		return phrase_of(&event->action);
	return xstrndup(event && event->type == EVENT_ALERT ? event->alert.message : "",
			KEPT_TEXT_MAX);
}

static int concern(const struct change *change)
{
	return change->flags & FLAGS_HELD ? 2 : change->flags != 0;
}

static int by_concern(const void *left, const void *right)
{
	const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;

	return concern(a) != concern(b) ? concern(b) - concern(a) : strcmp(a->path, b->path);
}

static int inspect(struct facts *facts, struct change *change, struct hasher *hasher,
		   struct error *err)
{
	int result = review_inspect(facts->review, change, err) < 0
			     ? -1
			     : marks_attach(&facts->marks, change, err);

	change_close(change);
	if (result < 0 || !change->hunk_count)
		return result;
	review_digest_add(hasher, change);
	*array_push(facts->changes, facts->change_count) = change;
	facts->held += (change->flags & FLAGS_HELD) != 0;
	facts->rejected += change_has_rejection(change);
	facts->added += change->added;
	facts->removed += change->removed;
	return 0;
}

static int read_changes(struct facts *facts, struct error *err)
{
	struct hasher *hasher = hasher_new();
	int result = review_open(&facts->review, facts->session, err) < 0
			     ? -1
			     : marks_open(&facts->marks, facts->review, err);

	for (size_t i = 0; result == 0 && i < facts->review->count; i++) {
		progress_report("comparing files", i, facts->review->count);
		if (facts->review->changes[i].ignored)
			facts->ignored++;
		else
			result = inspect(facts, &facts->review->changes[i], hasher, err);
	}
	facts->digest = hasher_finish(hasher);
	array_sort(facts->changes, facts->change_count, sizeof(struct change *), by_concern);
	if (result == 0)
		work_open(&facts->work, facts->review);
	return result;
}

int facts_gather(struct facts *facts, const struct session *session, struct error *err)
{
	*facts = (struct facts){ .session = session };
	if (secret_sources_new_redactor(&facts->redactor, session, err) < 0 ||
	    verify_session(&facts->verification, session, err) < 0 ||
	    read_journal(facts, err) < 0 ||
	    capabilities_read(&facts->capabilities, session->dir, &facts->timeline, NULL, NULL,
			      err) < 0)
		return -1;
	if (facts->capabilities.riskiest_count)
		facts->riskiest = describe_riskiest(facts);
	return read_changes(facts, err);
}

bool facts_have_alert(const struct facts *facts, enum severity at_least)
{
	for (enum severity severity = at_least; severity <= SEVERITY_HIGH; severity++)
		if (facts->alerts[severity])
			return true;
	return false;
}

static void rulings_free(struct rulings *rulings)
{
	for (size_t i = 0; i < rulings->count; i++) {
		free(rulings->items[i]->what);
		free(rulings->items[i]->rule);
		free(rulings->items[i]->why);
		free(rulings->items[i]->scope);
		free(rulings->items[i]);
	}
	free(rulings->items);
}

void facts_free(struct facts *facts)
{
	redactor_free(facts->redactor);
	timeline_free(&facts->timeline);
	capabilities_free(&facts->capabilities);
	journal_event_free(facts->start);
	event_list_free(&facts->receipts);
	verification_free(&facts->verification);
	free(facts->riskiest);
	rulings_free(&facts->denials);
	rulings_free(&facts->decisions);
	table_free(&facts->denial_index, NULL);
	table_free(&facts->relaxed, NULL);
	event_list_free(&facts->syncs);
	work_close(&facts->work);
	marks_free(&facts->marks);
	review_free(facts->review);
	free(facts->changes);
}
