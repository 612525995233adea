#include "core/review/patch.h"

#include <fcntl.h>
#include <git2.h>
#include <stdio.h>
#include <zlib.h>

#include "core/store/blob.h"
#include "core/util/path.h"

#define BINARY_LINE_BYTES 52

struct patch_writer {
	const struct change *change;
	const struct overlay *overlay;
	const struct patch_sink *sink;
	const struct side *old, *new; /* A type change is written as a deletion and an addition. */
	char *old_name, *new_name;
};

static const struct side absent;

PRINTF_LIKE(3, 4)
static void emit(const struct patch_writer *writer, enum patch_part part, const char *format, ...)
{
	scoped_free char *line = NULL;
	va_list arguments;

	va_start(arguments, format);
	line = xvasprintf(format, arguments);
	va_end(arguments);

	writer->sink->line(writer->sink->context, part, line, strlen(line));
}

static char *quoted(const char *prefix, const char *path)
{
	scoped_buffer name = { 0 };

	for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
		if (*at == '"' || *at == '\\')
			buffer_printf(&name, "\\%c", *at);
		else if (*at < ' ' || *at >= 0x7f)
			buffer_printf(&name, "\\%03o", *at);
		else
			buffer_add_byte(&name, *at);
	}
	/* With spaces and no quotes, git cannot always tell where the first name ends. */
	if (name.length == strlen(path) && !strchr(path, ' '))
		return xasprintf("%s%s", prefix, path);
	return xasprintf("\"%s%s\"", prefix, buffer_text(&name));
}

static const char *git_mode(const struct side *side)
{
	return side->state.kind == KIND_SYMLINK	     ? "120000"
	       : side->state.kind == KIND_EXECUTABLE ? "100755"
						     : "100644";
}

static void write_header(const struct patch_writer *writer)
{
	const struct change *change = writer->change;

	emit(writer, PATCH_HEADER, "diff --git %s %s\n", writer->old_name, writer->new_name);
	if (writer->old->state.kind == KIND_ABSENT) {
		emit(writer, PATCH_HEADER, "new file mode %s\n", git_mode(writer->new));
	} else if (writer->new->state.kind == KIND_ABSENT) {
		emit(writer, PATCH_HEADER, "deleted file mode %s\n", git_mode(writer->old));
	} else if (writer->old->state.kind != writer->new->state.kind) {
		emit(writer, PATCH_HEADER, "old mode %s\n", git_mode(writer->old));
		emit(writer, PATCH_HEADER, "new mode %s\n", git_mode(writer->new));
	}
	if (change->from) {
		scoped_free char *from = quoted("", change->from);
		scoped_free char *to = quoted("", change->path);

		emit(writer, PATCH_HEADER, "rename from %s\n", from);
		emit(writer, PATCH_HEADER, "rename to %s\n", to);
	}
}

static void write_lines(const struct patch_writer *writer, enum patch_part part,
			const struct text *text, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++) {
		size_t length;
		const char *line = text_lines(text, i, 1, &length);
		bool ended = line[length - 1] == '\n';

		emit(writer, part, "%c%.*s\n",
		     part == PATCH_ADDED     ? '+'
		     : part == PATCH_REMOVED ? '-'
					     : ' ',
		     (int)(length - ended), line);
		if (!ended)
			emit(writer, PATCH_CONTEXT, "\\ No newline at end of file\n");
	}
}

static const char *span(char out[48], size_t start, size_t count)
{
	if (count == 1)
		snprintf(out, 48, "%zu", start + 1);
	else
		snprintf(out, 48, "%zu,%zu", start + (count > 0), count);
	return out;
}

static void write_hunk(const struct patch_writer *writer, struct edit range,
		       const struct edit *edits, size_t count)
{
	const struct text *old = &writer->old->text;
	size_t next = range.old_start;
	char before[48], after[48];

	emit(writer, PATCH_RANGE, "@@ -%s +%s @@\n", span(before, range.old_start, range.old_count),
	     span(after, range.new_start, range.new_count));
	array_foreach(const struct edit, edit, edits, count) {
		write_lines(writer, PATCH_CONTEXT, old, next, edit->old_start - next);
		write_lines(writer, PATCH_REMOVED, old, edit->old_start, edit->old_count);
		write_lines(writer, PATCH_ADDED, &writer->new->text, edit->new_start,
			    edit->new_count);
		next = edit->old_start + edit->old_count;
	}
	write_lines(writer, PATCH_CONTEXT, old, next, range.old_start + range.old_count - next);
}

static void write_text(const struct patch_writer *writer)
{
	const struct change *change = writer->change;
	const struct edit all = { 0, writer->old->text.count, 0, writer->new->text.count };

	if (!all.old_count && !all.new_count)
		return;
	emit(writer, PATCH_HEADER, "--- %s\n",
	     writer->old->state.kind ? writer->old_name : "/dev/null");
	emit(writer, PATCH_HEADER, "+++ %s\n",
	     writer->new->state.kind ? writer->new_name : "/dev/null");
	if (change->whole)
		write_hunk(writer, all, &all, 1);
	array_foreach(const struct hunk, hunk, change->hunks, change->hunk_count)
		if (hunk->kind == HUNK_TEXT)
			write_hunk(writer, hunk_range(change, hunk),
				   change->edits.items + hunk->first_edit, hunk->edit_count);
}

static void write_base85(const struct patch_writer *writer, const unsigned char *bytes,
			 size_t length)
{
	static const char digits[] =
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
		"!#$%&()*+-;<=>?@^_`{|}~";
	char line[BINARY_LINE_BYTES / 4 * 5 + 2], *at = line;

	*at++ = (char)(length <= 26 ? 'A' + length - 1 : 'a' + length - 27);
	for (size_t i = 0; i < length; i += 4, at += 5) {
		uint32_t group = 0;

		for (size_t j = i; j < i + 4; j++)
			group = group << 8 | (j < length ? bytes[j] : 0);
		for (int digit = 4; digit >= 0; digit--, group /= 85)
			at[digit] = digits[group % 85];
	}
	*at++ = '\n';
	writer->sink->line(writer->sink->context, PATCH_BINARY, line, (size_t)(at - line));
}

static int write_literal(const struct patch_writer *writer, int fd, off_t size, struct error *err)
{
	unsigned char input[65536], output[BINARY_LINE_BYTES * 1024];
	z_stream stream = { .next_out = output, .avail_out = sizeof(output) };
	int state = deflateInit(&stream, Z_BEST_SPEED);
	off_t offset = 0;

	emit(writer, PATCH_BINARY, "literal %jd\n", (intmax_t)size);
	while (state == Z_OK) {
		if (!stream.avail_in && offset < size) {
			ssize_t length = pread(fd, input, sizeof(input), offset);

			if (length <= 0)
				break;
			stream.next_in = input;
			stream.avail_in = (uInt)length;
			offset += length;
		}
		state = deflate(&stream, offset < size ? Z_NO_FLUSH : Z_FINISH);
		if (stream.avail_out && state != Z_STREAM_END)
			continue;
		for (const unsigned char *at = output; at < stream.next_out;
		     at += BINARY_LINE_BYTES)
			write_base85(writer, at,
				     MIN((size_t)(stream.next_out - at), BINARY_LINE_BYTES));
		stream.next_out = output;
		stream.avail_out = sizeof(output);
	}
	deflateEnd(&stream);
	emit(writer, PATCH_BINARY, "\n");
	return state == Z_STREAM_END ? 0 : error_set(err, "compress %s", writer->change->path);
}

/* Opens a private copy, since the patch reads it twice and the jail may write in between. */
static int open_private_copy(const struct patch_writer *writer, const struct side *given,
			     const char *path, int *out, git_oid *id, struct error *err)
{
	struct side side = *given;
	scoped_fd int fd = -1;

	*id = (git_oid){ 0 };
	if (given->state.kind == KIND_ABSENT)
		return 0;
	if (side_open(&side, &fd, writer->overlay, path, err) < 0)
		return -1;
	*out = side.source == IN_BLOBS ? take_fd(&fd)
				       : openat(writer->overlay->session->dir, ".",
						O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (*out < 0 ||
	    (fd >= 0 && blob_stream(fd, *out, &side.state.digest, &side.state.size) < 0))
		return error_errno(err, "copy %s", path);
	if (!file_state_same(&side.state, &given->state))
		return error_set(err, "%s changed while it was being read; try again", path);
	libgit2_start();
	return git_odb_hashfile(id, FD_PATH(*out), GIT_OBJECT_BLOB) < 0 ? error_libgit2(err, path)
									: 0;
}

static int write_binary(const struct patch_writer *writer, struct error *err)
{
	scoped_fd int old = -1;
	scoped_fd int new = -1;
	char before[GIT_OID_HEXSZ + 1], after[GIT_OID_HEXSZ + 1];
	git_oid old_id, new_id;

	if (writer->sink->skip_binary) {
		emit(writer, PATCH_HEADER, "Binary files %s and %s differ\n", writer->old_name,
		     writer->new_name);
		return 0;
	}
	if (open_private_copy(writer, writer->old, change_old_path(writer->change), &old, &old_id,
			      err) < 0 ||
	    open_private_copy(writer, writer->new, writer->change->path, &new, &new_id, err) < 0)
		return -1;
	emit(writer, PATCH_HEADER, "index %s..%s\n", git_oid_tostr(before, sizeof(before), &old_id),
	     git_oid_tostr(after, sizeof(after), &new_id));
	emit(writer, PATCH_HEADER, "GIT binary patch\n");
	if (write_literal(writer, new, writer->new->state.size, err) < 0)
		return -1;
	return write_literal(writer, old, writer->old->state.size, err);
}

static int write_sides(struct patch_writer *writer, const struct side *old, const struct side *new,
		       struct error *err)
{
	writer->old = old;
	writer->new = new;
	write_header(writer);
	if (text_equal(old->state.digest.hex, new->state.digest.hex))
		return 0;
	if ((old->state.kind && !old->text.starts) || (new->state.kind && !new->text.starts))
		return write_binary(writer, err);
	write_text(writer);
	return 0;
}

int patch_write(const struct change *change, const struct overlay *overlay,
		const struct patch_sink *sink, struct error *err)
{
	scoped_free char *old_name = quoted("a/", change_old_path(change));
	scoped_free char *new_name = quoted("b/", change->path);
	struct patch_writer writer = { change, overlay, sink, .old_name = old_name,
				       .new_name = new_name };

	if (!change->hunk_count)
		return 0;
	if (change_status(change) != CHANGE_TYPECHANGE)
		return write_sides(&writer, &change->old, &change->new, err);
	if (write_sides(&writer, &change->old, &absent, err) < 0)
		return -1;
	return write_sides(&writer, &absent, &change->new, err);
}
