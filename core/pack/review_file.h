/*
 * The text file in which a reviewer returns a verdict, marks and notes on a pack: a JSON object,
 * and then any SSH signature. fumehood-pack(5) describes it.
 */
#ifndef CORE_PACK_REVIEW_FILE_H
#define CORE_PACK_REVIEW_FILE_H

#include "core/event/event.h"
#include "core/pack/signature.h"
#include "core/util/hash.h"

#define REVIEW_FILE_BYTES_MAX (16 << 20)
#define REVIEW_NOTES_MAX 10000

/* clang-format off */
#define REVIEW_FILE_FIELDS(F) \
	F(TEXT, pack) \
	F(TEXT, session) \
	F(TEXT, time) \
	F(TEXT, reviewer) \
	F(ENUM(review_verdict, review_verdict_names), verdict, .always = true) \
	F(TEXT, summary) \
	F(JSON, accepted) /* Maps a hunk's id to its marks, as in struct hunk. */ \
	F(STRUCTS(note_event), rejected) /* Like notes, but without text. */ \
	F(STRUCTS(note_event), notes)
/* clang-format on */

SCHEMA_STRUCT(review_file, REVIEW_FILE_FIELDS);

/* A file that has been read. Its text is hostile, and is not escaped. */
struct received_review {
	struct review_file file;
	struct digest digest; /* Of the text that a signature covers. */
	struct signature signature;
};

/* Replaces `path` atomically. If `key` is the path of an SSH key, the file is signed. */
int review_file_write(const struct review_file *, const char *path, const char *key,
		      struct error *);
void review_file_free(struct review_file *);

/* Does not check the signature, but appends it, and the text that it covers, to the buffers. */
int review_file_parse(struct review_file *, struct buffer *covered, struct buffer *signature,
		      const struct buffer *text, struct error *);
/*
 * Refuses an invalid signature. With `signers`, the path of a list, it requires a signature by one
 * of them. Always free the result.
 */
int review_file_read(struct received_review *, const char *path, const char *signers,
		     struct error *);

static inline void received_review_free(struct received_review *review)
{
	review_file_free(&review->file);
}

#define scoped_review_file scoped(review_file_free) struct review_file
#define scoped_received_review scoped(received_review_free) struct received_review

#endif
