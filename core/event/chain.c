#include "core/event/chain.h"

#include <stdio.h>
#include <sys/param.h>

#include "core/util/progress.h"

struct chain_link {
	int64_t seq; /* 0 if the line is not an event. */
	struct digest prev, hash;
	enum event_type type;
};

static struct chain_link link_of(const char *line, size_t length)
{
	struct chain_link link = { .hash = hash_bytes(line, length) };
	scoped_json *event = json_parse_line(line, length);

	if (event) {
		link.seq = field_number(event, "seq");
		link.type = event_type_named(field_text(event, "type"));
		snprintf(link.prev.hex, sizeof(link.prev.hex), "%s", field_text(event, "prev"));
	}
	return link;
}

static void set_problem(struct chain *chain, int64_t seq, const char *how)
{
	chain->first_bad = seq;
	chain->problem = xasprintf("event %jd %s", (intmax_t)seq, how);
}

/*
 * Works out how the chain was broken. The following lines distinguish a moved event from a dropped
 * one, and an edited `prev` from an edit of the previous event.
 */
static void diagnose(struct chain *chain, const struct chain_link *link, struct lines *rest)
{
	int64_t expected = chain->events + 1;
	const char *line;
	size_t length;
	bool more = lines_next(rest, &line, &length) > 0;
	struct chain_link next = more ? link_of(line, length) : (struct chain_link){ 0 };

	if (link->seq == expected) {
		bool itself = expected == 1 || (more && !text_equal(next.prev.hex, link->hash.hex));

		set_problem(chain, expected - !itself, "was edited");
	} else if (next.seq == expected && text_equal(next.prev.hex, chain->head.hex) &&
		   link->seq < expected) {
		set_problem(chain, expected, "has a line before it that was put in");
	} else if (link->seq <= 0 || text_equal(link->prev.hex, chain->head.hex)) {
		set_problem(chain, expected, "was edited");
	} else {
		while (next.seq != expected && lines_next(rest, &line, &length) > 0)
			next = link_of(line, length);
		set_problem(chain, expected,
			    next.seq == expected ? "was moved: the events are out of order"
						 : "was dropped");
	}
}

static void note_policy(struct chain *chain, json_t *policy)
{
	scoped_buffer text = { 0 };
	struct digest digest;

	json_add_line(&text, policy ? policy : json_null());
	digest = hash_bytes(text.data, text.length - 1);
	json_array_append_new(chain->policies,
			      json_pack("{sI ss sO?}", "seq", (json_int_t)chain->events, "sha256",
					digest.hex, "policy", policy));
}

static void accept_event(struct chain *chain, const struct chain_link *link, const char *line,
			 size_t length)
{
	bool is_wanted = link->type == EVENT_START || link->type == EVENT_END ||
			 link->type == EVENT_REDACT || link->type == EVENT_NOTICE;
	scoped_event *event = is_wanted ? journal_event_parse(line, length) : NULL;

	chain->events++;
	chain->head = link->hash;
	if (text_equal(chain->sought, link->hash.hex))
		chain->found = link->seq;
	chain->checkpoints += link->type == EVENT_CHECKPOINT;
	if (!event)
		return;
	if (event->type == EVENT_START) {
		chain->runs++;
		chain->unfinished_runs++;
		chain->ends_in_run = true;
		note_policy(chain, event->start.policy);
	} else if (event->type == EVENT_END) {
		chain->unfinished_runs -= chain->ends_in_run;
		chain->ends_in_run = false;
		for (size_t i = 0; i < event->end.sealed.count; i++)
			schema_copy(seal_schema(),
				    array_push(chain->seals.items, chain->seals.count),
				    &event->end.sealed.items[i]);
	} else if (event->type == EVENT_NOTICE && event->notice.power_cut) {
		chain->was_recovered = true;
		chain->unfinished_runs += !chain->ends_in_run;
		seals_free(&chain->seals);
	} else if (event->type == EVENT_REDACT) {
		free(chain->redaction);
		chain->redaction = xstrdup(event->redact.original);
	}
}

/* A power cut can leave zeros where the last writes were meant to go. */
static void check_tail(struct chain *chain, int fd)
{
	char tail[32] = "", start[32];
	ssize_t got = read(fd, tail, sizeof(tail) - 1);

	snprintf(start, sizeof(start), "{\"seq\":%jd,", (intmax_t)chain->events + 1);
	if (chain->events < chain->saved)
		set_problem(chain, chain->events + 1, "was cut off, with any that followed");
	else if (got > 0 && strncmp(tail, start, MIN(strlen(tail), strlen(start))) != 0)
		set_problem(chain, chain->events + 1,
			    "is not an event: something was added at the end");
	else
		chain->torn = got > 0;
}

int chain_follow(struct chain *chain, int session_dir, struct error *err)
{
	scoped_json *saved = json_read(session_dir, JOURNAL_HEAD_FILE, err);
	scoped_journal_walk walk = journal_walk(session_dir, err);
	const char *line;
	size_t length;
	int more = 0;

	*chain = (struct chain){ .sought = chain->sought,
				 .saved = field_number(saved, "seq"),
				 .policies = json_array() };
	memset(chain->head.hex, '0', HASH_LENGTH);
	if (walk.result < 0)
		return -1;
	while (!chain->problem && (more = lines_next(&walk.lines, &line, &length)) > 0) {
		const struct chain_link link = link_of(line, length);

		progress_report("following the journal", (uint64_t)chain->events, 0);
		if (link.seq != chain->events + 1 || !text_equal(link.prev.hex, chain->head.hex))
			diagnose(chain, &link, &walk.lines);
		else if (link.seq == chain->saved && !field_is(saved, "hash", link.hash.hex))
			set_problem(chain, link.seq,
				    "does not have the hash that was saved: it was edited");
		else if (chain->saved && link.seq > chain->saved && !chain->ends_in_run &&
			 link.type != EVENT_START && link.type != EVENT_REDACT &&
			 !event_kinds[link.type].by_client)
			set_problem(chain, link.seq, "was added after the session had ended");
		else
			accept_event(chain, &link, line, length);
	}
	if (more < 0 && errno != EFBIG)
		return error_errno(err, "read " JOURNAL_FILE);
	if (more < 0)
		set_problem(chain, chain->events + 1, "is longer than any event can be");
	else if (!chain->problem)
		check_tail(chain, walk.lines.fd);
	return 0;
}

void chain_free(struct chain *chain)
{
	free(chain->problem);
	json_decref(chain->policies);
	seals_free(&chain->seals);
	free(chain->redaction);
	*chain = (struct chain){ 0 };
}
