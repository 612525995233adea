#include "core/secrets/leaks.h"

#include <ctype.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "core/secrets/encoding_layer.h"
#include "core/secrets/fingerprints.h"

#define LAYERS_MAX 2
#define PATTERN_LENGTH_MIN 15 /* The shortest match of any shipped pattern. */
#define FINDS_MAX 256
#define REACH_MIN (16 << 10)
#define GROWTH_MAX 36		      /* Two layers of \u00XX. */
#define INFLATED_BYTES_MAX (64 << 20) /* In one search. */
#define INFLATED_STEP (64 << 10)
#define INFLATE_START_COST 1024
#define VALUE_START_MIN 8
#define TOKEN_START_MIN 12
#define PEM_END "-----END"
#define PEM_BODY_BYTES_MAX (16 << 10)
#define PEM_LINE_DIGITS_MIN 16
#define PEM_GAP_BYTES_MAX 160 /* Between two lines: headers, line numbers, or quotes. */
#define PEM_START "-----BEGIN"

static bool is_key_digit(char byte)
{
	return isalnum((unsigned char)byte) || byte == '+' || byte == '/' || byte == '=';
}

/* Moves *at to the next run of digits that are no part of an escape, and returns its length. */
static size_t next_run(const char *text, size_t length, size_t *at)
{
	size_t end;

	while (*at < length && !is_key_digit(text[*at])) {
		char byte = text[(*at)++];

		if (byte == '%')
			for (int i = 0; i < 2 && *at < length; i++)
				*at += isxdigit((unsigned char)text[*at]) != 0;
		else if (byte == '\\' && *at < length && text[*at] != '\\')
			*at += text[*at] == 'u' ? MIN(strlen("u0000"), length - *at) : 1;
	}
	for (end = *at; end < length && is_key_digit(text[end]);)
		end++;
	return end - *at;
}

/*
 * Finds the body of a private key, whose first line is all that the scanner's pattern matches.
 * `text` starts after that line. If `masked` is not NULL, it is a copy of the text in which the
 * key's base64 is overwritten. Returns whether the key could continue after the text.
 *
 * A complete key has only its own text between BEGIN and END. A truncated or quoted key is mixed
 * with other text, so there only long runs of base64 are masked.
 */
static bool pem_mask_body(const char *text, size_t length, char *masked)
{
	size_t body = strnlen(text, MIN(length, PEM_BODY_BYTES_MAX)), line_end = 0, last = 0, run;
	const char *end = memmem(text, body, PEM_END, strlen(PEM_END));
	size_t last_run = 0, at = 0;
	bool is_quoted;

	body = end ? (size_t)(end - text) : body;
	is_quoted = memchr(text, '"', body) != NULL;
	for (; (run = next_run(text, body, &at)) && at - line_end <= PEM_GAP_BYTES_MAX; at += run) {
		last = at;
		last_run = run;
		if (run < PEM_LINE_DIGITS_MIN && (!end || is_quoted))
			continue;
		line_end = at + run;
		if (masked)
			memset(masked + at, 'x', run);
	}
	/* The last line can be short. */
	if (masked && end && line_end && !run)
		memset(masked + last, 'x', last_run);
	return !end && body == length && (!is_quoted || length - line_end <= 2 * PEM_GAP_BYTES_MAX);
}

/* One text that is being scanned: the original, or the decoded form of a part of it. */
struct scan_view {
	struct leak_scan *scan;
	struct leak_text text;
	int layers;
	/* The copy in which to write masks, or NULL when only searching. */
	char *masked;
	/* A copy with the matches so far blanked. It is made at the first match. */
	struct buffer blanked;
	size_t waits_from;
	/* If not NULL, it receives the name of a secret that the text ends inside. */
	const char **unfinished;
};

static size_t scan_text(struct scan_view);

/* A secret has one verdict for the head, and one each for where it can and cannot be masked. */
static char *key_of(const struct leak *leak, bool is_unmaskable)
{
	return xasprintf("%s %s",
			 leak->is_in_head ? "head"
			 : is_unmaskable  ? "unmaskable"
					  : "body",
			 leak->id.hex);
}

/*
 * A secret that cannot be masked somewhere is either allowed or ends the request, so that verdict
 * covers its other occurrences too.
 */
static const struct leak *look_up(const struct leak_scan *scan, const struct leak *leak)
{
	scoped_free char *own = key_of(leak, leak->is_unmaskable), *unmaskable = key_of(leak, true);
	void *number = table_get(&scan->seen, own) ?: table_get(&scan->seen, unmaskable);

	return number ? &scan->found[(uintptr_t)number - 1] : NULL;
}

/* Looks the leak up, and adds it if it is new and `may_add`. Returns whether to mask it. */
static bool list_leak(struct leak_scan *scan, struct leak leak, bool may_add)
{
	const struct leak *listed = look_up(scan, &leak);
	scoped_free char *key = NULL;

	/*
	 * Past the limit, all further secrets share one entry, which bounds memory but still needs
	 * a verdict.
	 */
	if (!listed && scan->count >= FINDS_MAX && !leak.is_placeholder) {
		leak.name = "more than 256 secrets";
		leak.id = hash_bytes("", 0);
		listed = look_up(scan, &leak);
	}
	if (listed || !may_add)
		return listed && listed->is_masked;
	key = key_of(&leak, leak.is_unmaskable);
	*array_push(scan->found, scan->count) = leak;
	table_put(&scan->seen, key, (void *)(uintptr_t)scan->count);
	return false;
}

/* Returns whether the secret is to be masked now. */
static bool note_secret(const struct scan_view *view, struct secret secret, bool is_placeholder)
{
	const struct leak leak = { secret.name,
				   hash_bytes(view->text.data + secret.offset, secret.length),
				   is_placeholder,
				   .is_unmaskable = !is_placeholder && view->text.is_unmaskable,
				   .is_in_head = view->text.is_head };

	view->scan->has_encoded |= view->layers && !is_placeholder;
	return list_leak(view->scan, leak, !view->masked) && view->masked;
}

static bool is_escaped(const char *data, size_t at)
{
	size_t start = at;

	while (start && data[start - 1] == '\\')
		start--;
	return (at - start) % 2;
}

static bool is_json_number(const char *data, size_t start, size_t end)
{
	while (end > start && data[end - 1] >= '0' && data[end - 1] <= '9')
		end--;
	if (end > start)
		return false;
	while (start && strchr(" .-0123456789", data[start - 1]))
		start--;
	return start && strchr(":[,", data[start - 1]);
}

/* A mask keeps JSON valid: it covers whole escapes, and replaces a number with a number. */
static void mask(const struct scan_view *view, struct secret secret)
{
	const char *data = view->text.data;
	size_t start = secret.offset, end = start + secret.length;

	start -= is_escaped(data, start);
	/* In decoded JSON, a quote after a backslash may be the end of the string. */
	end += end < view->text.length && is_escaped(data, end) &&
	       (!view->layers || data[end] != '"');
	memset(view->masked + start, is_json_number(data, start, end) ? '9' : 'x', end - start);
}

/* Blanks a match, so that no other pattern reports it again. */
static void blank(struct scan_view *view, struct secret secret, char filler)
{
	if (!view->blanked.length)
		buffer_add(&view->blanked, view->text.data, view->text.length);
	memset(view->blanked.data + secret.offset, filler, secret.length);
}

/* Holds the text back from this offset, including a backslash that a mask would cover. */
static void wait_from(struct scan_view *view, size_t offset)
{
	if (offset < view->waits_from)
		offset -= is_escaped(view->text.data, offset);
	view->waits_from = MIN(view->waits_from, offset);
}

static void find_values(struct scan_view *view, size_t at)
{
	const struct known_values *values = view->scan->values;
	const struct leak_text text = view->text;
	const struct secret_query query = { text.data, text.length, at, .may_go_on = text.is_open };
	struct secret_match weak;

	array_foreach(const struct known_value, known, values->items, values->count) {
		struct secret secret = { known->name, .offset = at };

		if (*known->value != text.data[at] || known->lead ||
		    (secret.length = strlen(known->value)) > text.length - at ||
		    memcmp(text.data + at, known->value, secret.length) != 0)
			continue;
		if (note_secret(view, secret, known->is_placeholder))
			mask(view, secret);
		blank(view, secret, 'x');
	}
	if (!known_values_find_weak(values, &query, &weak))
		return;
	if (weak.is_open)
		wait_from(view, weak.secret.offset);
	else if (note_secret(view, weak.secret, false))
		mask(view, weak.secret);
}

static void take_secret(struct scan_view *view, struct secret secret)
{
	const struct leak_text text = view->text;
	size_t end = secret.offset + secret.length;
	bool is_masked = note_secret(view, secret, false);

	if (secret.length > strlen(PEM_START) &&
	    text_starts(text.data + secret.offset, PEM_START)) {
		if (pem_mask_body(text.data + end, text.length - end,
				  is_masked ? view->masked + end : NULL) &&
		    text.is_open)
			wait_from(view, secret.offset);
	} else if (is_masked) {
		mask(view, secret);
	}
}

/*
 * Whether the text ends in an incomplete token. Any JSON in base64 starts like a JWT, so a JWT
 * counts only from its first dot.
 */
static bool is_token_start(const struct scan_view *view, struct secret_query query)
{
	struct secret_match whole[SECRET_MATCHES_MAX];
	const char *start = query.data + query.at;
	size_t length = query.length - query.at;

	query.may_go_on = false;
	return query.kinds == SECRET_TOKEN && length >= TOKEN_START_MIN && *start != '-' &&
	       (!text_starts(start, "eyJ") || memchr(start, '.', length)) &&
	       !secrets_match(view->scan->scanner, &query, whole);
}

/* Of the rules that match at one place, the first counts. */
static void try_rules(struct scan_view *view, size_t at, enum secret_kind kind)
{
	const struct secret_query query = { view->blanked.data ?: view->text.data,
					    view->text.length, at, kind, view->text.is_open };
	struct secret_match matches[SECRET_MATCHES_MAX];

	if (!secrets_match(view->scan->scanner, &query, matches))
		return;
	if (matches->is_open) {
		wait_from(view, query.at);
		if (view->unfinished && is_token_start(view, query))
			*view->unfinished = matches->secret.name;
	} else {
		take_secret(view, matches->secret);
		blank(view, matches->secret, ' ');
	}
}

/* Known values come first and then tokens, so that `token=ghp_...` gets the most exact name. */
static void scan_secrets(struct scan_view *view)
{
	const struct leak_scan *scan = view->scan;
	struct secret_starts starts = { 0 };
	bool has_short_value = false;

	array_foreach(const struct known_value, known, scan->values->items, scan->values->count)
		if (strnlen(known->value, SECRET_START_LENGTH) == SECRET_START_LENGTH)
			secrets_watch(scan->scanner, known->value);
		else
			has_short_value = true;
	for (size_t at = 0; has_short_value && at < view->text.length; at++)
		find_values(view, at);
	secrets_locate(scan->scanner, view->text.data, view->text.length, secret_starts_add,
		       &starts);
	for (size_t i = 0; i < starts.count; i++)
		find_values(view, starts.offsets[i]);
	for (size_t i = 0; i < starts.count; i++)
		try_rules(view, starts.offsets[i], SECRET_TOKEN);
	for (size_t i = 0; i < starts.count; i++)
		try_rules(view, starts.offsets[i], SECRET_NAMED);
	free(starts.offsets);
	buffer_free(&view->blanked);
}

static void hold_unfinished(struct scan_view *view)
{
	const struct known_values *values = view->scan->values;
	const struct leak_text text = view->text;
	size_t length = 0;

	/* The last few bytes are too short for the patterns to decide on. */
	while (length < MIN(text.length, SECRET_START_LENGTH - 1) &&
	       !strchr(" \t\r\n\"'&<>,;}]", text.data[text.length - length - 1]))
		length++;
	wait_from(view, text.length - length);
	for (size_t i = 0; i < values->count; i++) {
		length = text_unfinished(text.data, text.length, values->items[i].value);
		wait_from(view, text.length - length);
		if (view->unfinished && length >= VALUE_START_MIN + (size_t)values->items[i].lead &&
		    !values->items[i].is_placeholder)
			*view->unfinished = values->items[i].name;
	}
}

/* Returns the shortest run of printable characters that any secret is sure to have. */
static size_t shortest_secret(const struct leak_scan *scan)
{
	size_t shortest = PATTERN_LENGTH_MIN;

	for (size_t i = 0; i < scan->values->count; i++) {
		size_t length = 0, longest = 0;

		for (const char *at = scan->values->items[i].value; *at && longest < shortest;
		     at++) {
			length = *at >= ' ' && *at <= '~' ? length + 1 : 0;
			longest = MAX(longest, length);
		}
		shortest = longest;
	}
	return shortest;
}

/*
 * Scans a segment of decoded text, and returns the offset from which it has to wait. `masked` is a
 * copy of all the decoded text, or NULL.
 */
static size_t scan_decoded(const struct scan_view *outer, const struct buffer *decoded,
			   char *masked, struct decoded_segment part, bool is_open)
{
	struct scan_view view = { outer->scan, outer->text, .layers = outer->layers + 1,
				  .unfinished = is_open ? outer->unfinished : NULL };

	view.text.data = decoded->data + part.offset;
	view.text.length = part.length;
	view.text.is_open = is_open;
	view.masked = masked ? masked + part.offset : NULL;
	return scan_text(view);
}

static void scan_layer(struct scan_view *view, enum layer_kind kind)
{
	scoped(layer_free) struct layer layer = { kind, view->text.data,
						  .length = view->text.length };
	scoped_buffer masked = { 0 };
	size_t closed;

	layer_decode(&layer, view->text.is_open, shortest_secret(view->scan));
	if (view->text.is_open && view->text.is_eager)
		wait_from(view, layer_last_run(&layer, leak_scan_reach(view->scan)));
	closed = layer.text.length;
	if (view->masked && closed)
		buffer_add(&masked, layer.text.data, closed);
	/*
	 * A segment at the end of the data may continue, so it is scanned by itself. The others are
	 * complete, and are scanned together.
	 */
	for (size_t i = layer.count;
	     view->text.is_open && i && layer.segments[i - 1].end == layer.length; i--) {
		const struct decoded_segment *open = &layer.segments[i - 1];
		size_t offset = scan_decoded(view, &layer.text, masked.data, *open, true);

		if (offset < open->length)
			wait_from(view, layer_origin(&layer, open, offset));
		closed = open->offset;
	}
	if (closed)
		scan_decoded(view, &layer.text, masked.data,
			     (struct decoded_segment){ .length = closed }, false);
	if (masked.length)
		layer_write_back(&layer, masked.data, view->masked);
}

/* memmem is slow with so short a needle. */
static const char *find_gzip(const char *at, const char *end)
{
	while ((at = memchr(at, *GZIP_MAGIC, (size_t)(end - at))) &&
	       (end - at < 3 || memcmp(at, GZIP_MAGIC, 3) != 0))
		at++;
	return at;
}

/* Returns zlib's status, which is Z_BUF_ERROR where the input ends before the stream does. */
static int inflate_within_limit(struct leak_scan *scan, z_stream *stream, struct buffer *out)
{
	int status = Z_OK;

	if (inflateInit2(stream, GZIP_OR_ZLIB) != Z_OK)
		abort();
	while (status == Z_OK && scan->inflated_bytes + out->length <= INFLATED_BYTES_MAX) {
		stream->next_out = (Bytef *)buffer_reserve(out, INFLATED_STEP);
		stream->avail_out = INFLATED_STEP;
		status = inflate(stream, Z_SYNC_FLUSH);
		buffer_commit(out, INFLATED_STEP - stream->avail_out);
	}
	inflateEnd(stream);
	scan->inflated_bytes += MAX(out->length, stream->total_in) + INFLATE_START_COST;
	return status;
}

/* Scans the text as it is and under each encoding. Returns the offset from which it has to wait. */
static size_t scan_encodings(struct scan_view view)
{
	view.waits_from = view.text.length;
	if (!view.text.length)
		return 0;
	fingerprints_recover(view.scan->values, view.text.data, view.text.length);
	scan_secrets(&view);
	if (view.text.is_open && view.text.is_eager)
		hold_unfinished(&view);
	for (enum layer_kind kind = 0; view.layers < LAYERS_MAX && kind < LAYER_KINDS; kind++)
		scan_layer(&view, kind);
	return view.waits_from;
}

static struct scan_view part_of(struct scan_view view, const char *start, const char *end)
{
	size_t offset = (size_t)(start - view.text.data);

	view.masked = view.masked ? view.masked + offset : NULL;
	view.text.is_open &= end == view.text.data + view.text.length;
	view.text.data = start;
	view.text.length = (size_t)(end - start);
	return view;
}

/*
 * Scans the gzip streams inside the text apart from the bytes between them. Nothing in a stream can
 * be masked: even in a block that is stored uncompressed, a mask would break the checksum. Returns
 * the offset from which the text has to wait.
 */
static size_t scan_text(struct scan_view view)
{
	const char *plain = view.text.data, *at = plain, *end = plain + view.text.length;
	struct scan_view unmaskable = view;

	unmaskable.text.is_unmaskable = true;
	while (at < end && view.layers < LAYERS_MAX && !view.unfinished &&
	       (at = find_gzip(at, end))) {
		z_stream stream = { .next_in = (Bytef *)at, .avail_in = (uInt)(end - at) };
		scoped_buffer inflated = { 0 };
		int status = inflate_within_limit(view.scan, &stream, &inflated);
		bool is_unfinished = status == Z_BUF_ERROR && view.text.is_open;

		if (is_unfinished || status == Z_STREAM_END) {
			scan_encodings(part_of(view, plain, at));
			plain = is_unfinished ? end : at + stream.total_in;
			if (!view.masked)
				scan_encodings(part_of(unmaskable, at, plain));
		}
		if (is_unfinished)
			return (size_t)(at - view.text.data);
		if (!view.masked)
			scan_decoded(&unmaskable, &inflated, NULL,
				     (struct decoded_segment){ .length = inflated.length }, false);
		if (status == Z_OK && !view.masked)
			leak_scan_add_unreadable(view.scan, LEAK_TOO_LARGE);
		at = status == Z_OK ? end : MAX(at + 1, plain);
	}
	return (size_t)(plain - view.text.data) + scan_encodings(part_of(view, plain, end));
}

size_t leak_scan_search(struct leak_scan *scan, struct leak_text text)
{
	scan->inflated_bytes = 0;
	return scan_text((struct scan_view){ scan, .text = text });
}

void leak_scan_search_end(struct leak_scan *scan, const char *data, size_t length)
{
	scoped(leak_scan_free) struct leak_scan ignored = { scan->scanner, .values = scan->values };
	const char *name = NULL;

	scan_text((struct scan_view){ &ignored,
				      { data, length, .is_open = true, .is_eager = true },
				      .unfinished = &name });
	if (name)
		leak_scan_add_unreadable(scan, name);
}

void leak_scan_mask(struct leak_scan *scan, struct leak_text text, char *copy)
{
	scan->inflated_bytes = 0;
	scan_text((struct scan_view){ scan, text, .masked = copy });
}

size_t leak_scan_reach(const struct leak_scan *scan)
{
	size_t reach = REACH_MIN;

	for (size_t i = 0; i < scan->values->count; i++)
		reach = MAX(reach, GROWTH_MAX * strlen(scan->values->items[i].value));
	return reach;
}

bool leak_scan_has_masks(const struct leak_scan *scan)
{
	for (size_t i = 0; i < scan->count; i++)
		if (scan->found[i].is_masked)
			return true;
	return false;
}

void leak_scan_withdraw_masks(struct leak_scan *scan)
{
	for (size_t i = 0; i < scan->count; i++) {
		const struct leak leak = scan->found[i];

		scan->found[i].is_masked = false;
		if (leak.is_masked)
			list_leak(scan, (struct leak){ leak.name, leak.id, .is_unmaskable = true },
				  true);
	}
}

void leak_scan_add_unreadable(struct leak_scan *scan, const char *name)
{
	list_leak(scan,
		  (struct leak){ name, hash_bytes(name, strlen(name)), .is_unmaskable = true },
		  true);
}

void leak_scan_free(struct leak_scan *scan)
{
	free(scan->found);
	table_free(&scan->seen, NULL);
	*scan = (struct leak_scan){ .scanner = scan->scanner, .values = scan->values };
}
