#include "core/pack/review_file.h"

#include "core/review/change.h"
#include "core/util/clock.h"
#include "core/util/file.h"
#include "core/util/path.h"

#define FORMAT_KEY "fumehood_review"
#define FORMAT 1
#define NAMESPACE "fumehood-review"
#define SIGNATURE_BEGIN "-----BEGIN SSH SIGNATURE-----\n"
#define SIGNATURE_END "-----END SSH SIGNATURE-----\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define QUOTE_BYTES_MAX (64 << 10)
#define AS_ATTACHMENT "ask for the file again, as an attachment"

SCHEMA_DEFINE(review_file, REVIEW_FILE_FIELDS)

static bool is_hunk_id(const char *text)
{
	return text && strlen(text) == HUNK_ID_LENGTH && !text[strspn(text, "0123456789abcdef")];
}

static bool is_digest_or_empty(const char *text)
{
	return !*text || hash_is_digest(text);
}

static bool is_path(const char *path)
{
	const char *rest = path;

	if (!path || strlen(path) > QUOTE_BYTES_MAX)
		return false;
	/* A part's file is named by a directory outside the workspace, and a path within that. */
	while (text_starts(rest, "../"))
		rest += strlen("../");
	return path_is_plain(rest) && (rest == path || strchr(rest, '/'));
}

static const char *find_fault(const struct note_event *note, bool is_rejection)
{
	if (!is_rejection && !*note->text)
		return "has no text";
	if (strlen(note->text) > NOTE_BYTES_MAX || strlen(note->quote) > QUOTE_BYTES_MAX ||
	    strlen(note->context) > QUOTE_BYTES_MAX)
		return "is too long";
	if (!is_rejection && note->event > 0 && !note->path && !note->hunk)
		return NULL;
	if (!is_path(note->path) || (*note->from && !is_path(note->from)))
		return "has no path inside the workspace";
	if (note->event || !is_hunk_id(note->hunk) || !is_digest_or_empty(note->base) ||
	    !is_digest_or_empty(note->content) ||
	    (*note->kind && text_index(hunk_kind_names, note->kind) < 0))
		return "does not identify a hunk";
	return NULL;
}

static int check_notes(const struct note_event_list *list, bool are_rejections, struct error *err)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *fault = find_fault(&list->items[i], are_rejections);

		if (fault)
			return error_set(err, "%s %zu %s", are_rejections ? "rejection" : "note",
					 i + 1, fault);
	}
	return 0;
}

static int check_acceptances(json_t *accepted, struct error *err)
{
	const char *id;
	json_t *value;

	json_object_foreach(accepted, id, value) {
		const char *letters = json_string_value(value);

		if (!is_hunk_id(id) || !letters || letters[strspn(letters, "y-")])
			return error_set(err, "'accepted' must map the ids of hunks to marks");
	}
	return 0;
}

/* Checks what a schema would silently read as empty. */
static int check_form(const json_t *json, struct error *err)
{
	const json_t *format = json_object_get(json, FORMAT_KEY);
	size_t count = json_array_size(json_object_get(json, "notes")) +
		       json_array_size(json_object_get(json, "rejected"));

	if (!json_is_integer(format))
		return error_set(err, "it is not a review file; 'fumehood verdict' writes one");
	if (json_integer_value(format) != FORMAT)
		return error_set(err, "it has format %jd, which needs a later release of fumehood",
				 (intmax_t)json_integer_value(format));
	array_foreach(const struct schema_field, field, review_file_schema()->fields,
		      review_file_schema()->count) {
		const json_t *value = json_object_get(json, field->name);
		json_type wanted = field->type == SCHEMA_STRUCTS ? JSON_ARRAY
				   : field->type == SCHEMA_JSON	 ? JSON_OBJECT
								 : JSON_STRING;

		if (value && json_typeof(value) != wanted)
			return error_set(err, "'%s' has the wrong type", field->name);
	}
	if (text_index(review_verdict_names, field_text(json, "verdict")) < 0)
		return error_set(err, "'verdict' must be approve, changes or comment");
	return count > REVIEW_NOTES_MAX
		       ? error_set(err, "it has %zu notes and rejections, and the limit is %d",
				   count, REVIEW_NOTES_MAX)
		       : 0;
}

static int check_values(const struct review_file *file, struct error *err)
{
	if (!hash_is_digest(file->pack))
		return error_set(err, "'pack' must be the SHA-256 of a pack");
	if (!clock_parse(file->time))
		return error_set(err, "'time' must have the form 2030-01-31T12:00:00.000000Z");
	if (!*file->reviewer)
		return error_set(err, "it names no reviewer");
	if (strlen(file->summary) > NOTE_BYTES_MAX)
		return error_set(err, "a summary can have at most %d bytes", NOTE_BYTES_MAX);
	return check_acceptances(file->accepted, err) < 0 ||
			       check_notes(&file->rejected, true, err) < 0
		       ? -1
		       : check_notes(&file->notes, false, err);
}

/*
 * Mail and editors add a byte order mark, blank lines and white space at the ends of lines, and
 * change line endings. None of that means anything in JSON, so a signature does not cover it.
 */
static void normalize(struct buffer *out, const char *text)
{
	if (text_starts(text, BYTE_ORDER_MARK))
		text += strlen(BYTE_ORDER_MARK);
	while (*(text += strspn(text, " \t\r\n"))) {
		size_t length = strcspn(text, "\r\n"), kept = length;

		while (is_one_of(text[kept - 1], " \t"))
			kept--;
		buffer_add(out, text, kept);
		buffer_add_byte(out, '\n');
		text += length;
	}
}

int review_file_parse(struct review_file *file, struct buffer *covered, struct buffer *signature,
		      const struct buffer *text, struct error *err)
{
	const char *start = buffer_text(text), *armor, *end;
	scoped_json *json = NULL;
	json_error_t problem;

	if (text_starts(start, "\x1f\x8b"))
		return error_set(err, "it is compressed, and may be the pack itself; give the file "
				      "that 'fumehood verdict' wrote");
	if (strlen(start) < text->length)
		return error_set(err,
				 "it has NUL bytes; if it was saved as UTF-16, save it as UTF-8");
	normalize(covered, start);
	if ((armor = strstr(buffer_text(covered), "\n" SIGNATURE_BEGIN))) {
		buffer_add_text(signature, ++armor);
		buffer_truncate(covered, (size_t)(armor - covered->data));
		if (!(end = strstr(signature->data, SIGNATURE_END)) || end[strlen(SIGNATURE_END)])
			return error_set(err, "%s; " AS_ATTACHMENT,
					 end ? "text follows its signature"
					     : "its signature is cut off");
	}
	if (!strstr(buffer_text(covered), "\"" FORMAT_KEY "\""))
		return error_set(err, "it is not a review file; 'fumehood verdict' writes one");
	json = json_loadb(buffer_text(covered), covered->length, JSON_REJECT_DUPLICATES, &problem);
	if (!json)
		return error_set(err, "it is damaged at line %d: %s; " AS_ATTACHMENT, problem.line,
				 problem.text);
	if (check_form(json, err) < 0)
		return -1;
	schema_from_json(review_file_schema(), file, json);
	return check_values(file, err);
}

static int check_signature(struct signature *result, const struct buffer *covered,
			   const struct buffer *armor, const char *signers, struct error *err)
{
	scoped_fd int content = file_from_bytes(covered->data, covered->length);
	scoped_fd int fd = file_from_bytes(armor->data, armor->length);
	scoped_free char *usual = signature_default_signers();
	const struct signed_file file = { content, NAMESPACE };

	if (content < 0 || fd < 0)
		return error_errno(err, "prepare to check the signature");
	if (signature_check(result, fd, &file, signers ?: usual, err) < 0)
		return -1;
	return result->state == SIGNING_BROKEN
		       ? error_set(err, "its signature is invalid, so it was changed after "
					"signing; " AS_ATTACHMENT)
		       : 0;
}

static int require_trust(const struct signature *signature, const char *signers, struct error *err)
{
	if (signature->state == SIGNING_NONE)
		return error_set(err, "it is not signed");
	if (signature->state == SIGNING_UNCHECKED)
		return error_set(err, "its signature is unchecked, since ssh-keygen does not run "
				      "here; --signers needs OpenSSH's client, 8.2 or later");
	return signature->state == SIGNING_TRUSTED
		       ? 0
		       : error_set(err, "it is signed with the %s, which %s does not allow",
				   signature->key, signers);
}

int review_file_read(struct received_review *review, const char *path, const char *signers,
		     struct error *err)
{
	scoped_fd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	scoped_buffer text = { 0 }, covered = { 0 }, armor = { 0 };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "open it");
	if (!S_ISREG(status.st_mode))
		return error_set(err, "it is not a regular file");
	if (file_read_all(fd, &text, REVIEW_FILE_BYTES_MAX) < 0)
		return errno == EFBIG ? error_set(err, "a review file has at most %d MiB",
						  REVIEW_FILE_BYTES_MAX >> 20)
				      : error_errno(err, "read it");
	if (review_file_parse(&review->file, &covered, &armor, &text, err) < 0 ||
	    (armor.length &&
	     check_signature(&review->signature, &covered, &armor, signers, err) < 0))
		return -1;
	review->digest = hash_bytes(covered.data, covered.length);
	return signers ? require_trust(&review->signature, signers, err) : 0;
}

static int add_signature(struct buffer *text, const struct buffer *covered, const char *key,
			 struct error *err)
{
	scoped_fd int fd = file_from_bytes(covered->data, covered->length);
	const struct signed_file file = { fd, NAMESPACE };
	scoped_buffer armor = { 0 };

	if (signature_make(&armor, &file, key, err) < 0)
		return -1;
	buffer_add(text, armor.data, armor.length);
	return 0;
}

int review_file_write(const struct review_file *file, const char *path, const char *key,
		      struct error *err)
{
	scoped_json *json =
		schema_to_json(review_file_schema(), file, json_pack("{si}", FORMAT_KEY, FORMAT));
	/* ASCII survives any change of encoding on the way. */
	scoped_free char *dumped = json_dumps(json, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	scoped_free char *directory = xstrndup(path, (size_t)(path_base(path) - path));
	scoped_fd int dir = open(*directory ? directory : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	scoped_buffer text = { 0 }, covered = { 0 }, none = { 0 };
	scoped_review_file read_back = { 0 };

	if (dir < 0)
		return error_errno(err, "open the directory of %s", path);
	buffer_printf(&text, "%s\n", dumped ?: "");
	if (review_file_parse(&read_back, &covered, &none, &text, err) < 0)
		return error_wrap(err, "the review was not written");
	if (key && add_signature(&text, &covered, key, err) < 0)
		return -1;
	if (text.length > REVIEW_FILE_BYTES_MAX)
		return error_set(err, "the review would exceed %d MiB; clear some of its marks",
				 REVIEW_FILE_BYTES_MAX >> 20);
	return file_replace(dir, path_base(path), text.data, text.length, err);
}

void review_file_free(struct review_file *file)
{
	schema_free(review_file_schema(), file);
}
