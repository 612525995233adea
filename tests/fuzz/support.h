/* What every fuzz target needs. Targets write only beneath $HOME, which tests/fuzz/run provides. */
#ifndef TESTS_FUZZ_SUPPORT_H
#define TESTS_FUZZ_SUPPORT_H

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/param.h>

#include "core/policy/policy.h"
#include "core/store/session.h"
#include "core/util/buffer.h"
#include "core/util/file.h"
#include "core/util/json.h"
#include "core/util/path.h"

#define PART_SEPARATOR "\n~~\n"

struct bytes {
	const char *data;
	size_t length;
};

/* Each target has these two. The first is called once. */
void fuzz_set_up(void);
void fuzz_one(struct bytes input);

extern struct error ignored;

_Noreturn void fail(const char *file, int line, const char *condition);
#define require(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
/* Valid UTF-8, with no control character but those in `allowed`. */
void require_sanitize(const struct buffer *, const char *allowed);

/* These take from the front of the input, and give nothing once it has run out. */
unsigned int take_byte(struct bytes *);
struct bytes take_bytes(struct bytes *, size_t length);
struct bytes take_until(struct bytes *, const char *separator);
#define take_part(input) take_until(input, PART_SEPARATOR)
#define take_line(input) take_until(input, "\n")

char *bytes_copy(struct bytes); /* To free. A NUL follows, and then memory that ASan guards. */
void bytes_save(int dir, const char *name, struct bytes);
int home_directory(const char *path); /* Made if it is missing. */
char *home_path(const char *path);    /* To free. */
void load_policy(struct policy *, const char *command, const char *profile);
struct session *empty_session(void);

#endif
